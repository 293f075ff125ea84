/* SPDX-License-Identifier: BSD-3-Clause */

/* Scenarios, and the program that runs each of them under many seeds. */
#ifndef SIM_SCENARIO_H
#define SIM_SCENARIO_H

#include "test/sim/traffic.h"

typedef struct sim_scenario {
    const char *name;
    void (*play)(void); /* in an empty world, with a clean network */
    unsigned seeds;
} sim_scenario_t;

#define SIM_SCENARIO(function, seed_count)                           \
    {                                                                \
        .name = #function, .play = (function), .seeds = (seed_count) \
    }

/* Each list of scenarios ends with an empty one, and `lists` with NULL. */
int sim_main(int argc, char **argv, const sim_scenario_t *const *lists);

/* Prints a measurement, under the first seed only. */
#define SIM_REPORT(...) (sim_first_seed() ? sim_note(__VA_ARGS__) : (void)0)
bool sim_first_seed(void);

/* Runs until the traffic is done, and returns how long that took. */
dgram_time_t sim_deliver(dgram_time_t limit);

/* The same, and then checks that all falls silent, with every pool whole. */
void sim_settle(dgram_time_t limit);

/* Adds default hosts, and narrows the port towards the first. */
void sim_hosts_behind_port(unsigned count, uint32_t megabits, size_t buffer_bytes);

/* Sends one small message each way, so that the two have a path, and settles. */
void sim_connect(unsigned first, unsigned second);

/* Starts a flow of 64 KiB messages, `bytes` in all. */
sim_flow_t *sim_bulk(unsigned from, unsigned to, uint64_t bytes);

/* Starts a flow of 8-byte messages. */
sim_flow_t *sim_small(unsigned from, unsigned to, uint32_t messages);

/* Cuts, for sim_network.cut. */
bool sim_everything(const sim_packet_t *packet);
bool sim_first_rail(const sim_packet_t *packet);
bool sim_towards_first_host(const sim_packet_t *packet);
bool sim_priority_channel(const sim_packet_t *packet);

/* Ends this world and begins another, for a comparison. */
void sim_start_over(void);

#endif
