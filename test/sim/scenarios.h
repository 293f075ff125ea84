/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef SIM_SCENARIOS_H
#define SIM_SCENARIOS_H

#include "test/sim/scenario.h"

extern const sim_scenario_t sim_silence_scenarios[];
extern const sim_scenario_t sim_path_scenarios[];
extern const sim_scenario_t sim_speed_scenarios[];
extern const sim_scenario_t sim_sharing_scenarios[];
extern const sim_scenario_t sim_buffer_scenarios[];

#endif
