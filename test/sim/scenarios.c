/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/sim/scenarios.h"

int main(int argc, char **argv)
{
    const sim_scenario_t *lists[] = {sim_silence_scenarios, sim_path_scenarios,
                                     sim_speed_scenarios,   sim_sharing_scenarios,
                                     sim_buffer_scenarios,  NULL};
    return sim_main(argc, argv, lists);
}
