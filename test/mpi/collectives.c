/* SPDX-License-Identifier: BSD-3-Clause */

#include "test/mpi/support.h"

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"barrier", barrier}};
    return run_scenarios(argc, argv, scenarios, COUNT_OF(scenarios));
}
