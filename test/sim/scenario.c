/* SPDX-License-Identifier: BSD-3-Clause */

/* Seeds run in a child process, so that whatever ends one, its number can be told. */
#include "test/sim/scenario.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define SECONDS_PER_SEED_MAX 120
#define FAILURES_SHOWN_MAX 3
#define BULK_MESSAGE_BYTES 65536
#define SETTLE_TIME_MAX (120 * DGRAM_SECOND)

typedef struct options {
    const char *program;
    const char *word;
    uint64_t first_seed;
    uint64_t seeds; /* 0 for each scenario's own number */
    bool traced;
} options_t;

static options_t options = {.word = ""};
static volatile uint64_t *current_seed; /* shared with the child */

bool sim_first_seed(void)
{
    return *current_seed == options.first_seed;
}

dgram_time_t sim_deliver(dgram_time_t limit)
{
    return sim_run_until(sim_traffic_done, limit);
}

void sim_settle(dgram_time_t limit)
{
    sim_deliver(limit);
    sim_run_until(sim_at_rest, SETTLE_TIME_MAX);
    for (unsigned i = 0; i < sim_host_count(); i++) {
        const dgram_node_t *node = &sim_host(i)->node;
        SIM_AT_MOST(node->receive_pool.used_bytes, 0);
        SIM_AT_MOST(node->send_pool.used_bytes, 0);
    }
}

void sim_hosts_behind_port(unsigned count, uint32_t megabits, size_t buffer_bytes)
{
    sim_host_config_t config = sim_host_defaults();
    sim_hosts_add(count, &config);
    sim_host(0)->config.card[0].megabits = megabits;
    sim_host(0)->config.card[0].buffer_bytes = buffer_bytes;
}

void sim_connect(unsigned first, unsigned second)
{
    sim_flow_config_t flow = {
        .from = first, .to = second, .stream = DGRAM_STREAM_ONE_SIDED, .messages = 1};
    sim_flow(&flow);
    flow.from = second;
    flow.to = first;
    sim_flow(&flow);
    sim_settle(DGRAM_SECOND);
}

sim_flow_t *sim_bulk(unsigned from, unsigned to, uint64_t bytes)
{
    return sim_flow(&(sim_flow_config_t){.from = from,
                                         .to = to,
                                         .messages = (uint32_t)(bytes / BULK_MESSAGE_BYTES),
                                         .bytes = BULK_MESSAGE_BYTES,
                                         .window = 64});
}

sim_flow_t *sim_small(unsigned from, unsigned to, uint32_t messages)
{
    return sim_flow(&(sim_flow_config_t){.from = from, .to = to, .messages = messages, .bytes = 8});
}

bool sim_everything(const sim_packet_t *packet)
{
    (void)packet;
    return true;
}

bool sim_first_rail(const sim_packet_t *packet)
{
    return packet->from.lane.rail == 0;
}

bool sim_towards_first_host(const sim_packet_t *packet)
{
    return packet->to.host->index == 0;
}

bool sim_priority_channel(const sim_packet_t *packet)
{
    return packet->from.lane.channel == DGRAM_PRIORITY_CHANNEL;
}

static void begin(void)
{
    sim_network = (sim_network_t){.delay = 10 * DGRAM_US, .traced = options.traced};
    sim_world_open(*current_seed);
}

static void end(void)
{
    for (unsigned i = 0; i < sim_host_count(); i++) {
        sim_host_exit(sim_host(i));
    }
    sim_network.traced = false;
    sim_world_close();
    sim_traffic_free();
    sim_hosts_free();
}

void sim_start_over(void)
{
    end();
    begin();
}

/* Plays from the current seed on. On failure, that is the seed which failed. */
static bool play_in_child(const sim_scenario_t *scenario, uint64_t last_seed)
{
    pid_t child = fork();
    if (child == 0) {
        for (;; ++*current_seed) {
            alarm(SECONDS_PER_SEED_MAX);
            begin();
            scenario->play();
            end();
            if (*current_seed == last_seed) {
                exit(EXIT_SUCCESS);
            }
        }
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

static bool play(const sim_scenario_t *scenario)
{
    uint64_t seeds = options.seeds != 0 ? options.seeds : scenario->seeds;
    uint64_t last_seed = options.first_seed + seeds - 1;
    unsigned failures = 0;
    *current_seed = options.first_seed;
    while (*current_seed <= last_seed && failures < FAILURES_SHOWN_MAX &&
           !play_in_child(scenario, last_seed)) {
        printf("# Seed %" PRIu64 " failed. Replay it with: %s --trace %s %" PRIu64 "\n",
               *current_seed, options.program, scenario->name, *current_seed);
        failures++;
        ++*current_seed;
    }
    printf("%s - %s, %" PRIu64 " seeds\n", failures == 0 ? "ok" : "not ok", scenario->name, seeds);
    return failures == 0;
}

static bool read_number(const char *text, uint64_t *number)
{
    char *end = NULL;
    *number = strtoull(text, &end, 10);
    return end != text && *end == '\0';
}

static bool read_options(int argc, char **argv)
{
    options.program = argv[0];
    options.traced = argc > 1 && strcmp(argv[1], "--trace") == 0;
    char **words = argv + 1 + options.traced;
    int count = argc - 1 - options.traced;
    options.word = count > 0 ? words[0] : "";
    options.seeds = count > 1;
    return count <= 3 && (count < 2 || read_number(words[1], &options.first_seed)) &&
           (count < 3 || read_number(words[2], &options.seeds));
}

int sim_main(int argc, char **argv, const sim_scenario_t *const *lists)
{
    (void)setvbuf(stdout, NULL, _IOLBF, 0);
    current_seed =
        mmap(NULL, sizeof *current_seed, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    SIM_CHECK(current_seed != MAP_FAILED);
    unsigned played = 0;
    bool passed = true;
    for (bool understood = read_options(argc, argv); understood && *lists != NULL; lists++) {
        for (const sim_scenario_t *scenario = *lists; scenario->name != NULL; scenario++) {
            if (strstr(scenario->name, options.word) != NULL) {
                passed &= play(scenario);
                played++;
            }
        }
    }
    if (played == 0) {
        printf("Usage: %s [--trace] [PART_OF_A_SCENARIO_NAME [FIRST_SEED [SEEDS]]]\n", argv[0]);
    }
    return passed && played > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
