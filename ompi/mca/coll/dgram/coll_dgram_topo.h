/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Given an info object, Open MPI 4.1's distributed graph constructors duplicate their new
 * communicator, and carry on with MPI_COMM_NULL if that fails. This puts a topo component in front
 * of the others, whose modules take that step themselves.
 */
#ifndef MCA_COLL_DGRAM_TOPO_H
#define MCA_COLL_DGRAM_TOPO_H

int coll_dgram_topo_open(void);

#endif
