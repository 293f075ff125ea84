/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * osc/dgram moves the data of the windows that osc/rdma runs on dgram's module, and leaves their
 * memory, epochs and locks to osc/rdma. By itself, osc/rdma takes a remote lock for each accumulate
 * and waits for it; here the target does the arithmetic, and small operations travel in batches.
 *
 * It is not a component that could be deselected, since without it osc/rdma 4.1 gives wrong
 * results on any BTL with atomics. It puts itself in front of osc/rdma's functions instead.
 */
#ifndef MCA_OSC_DGRAM_H
#define MCA_OSC_DGRAM_H

/* Call it before any window is made, in each process that offers the module to itself. */
void osc_dgram_interpose(void);

#endif
