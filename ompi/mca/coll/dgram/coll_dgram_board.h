/* SPDX-License-Identifier: BSD-3-Clause */

/* The runtime's board of published data, which is reached over mpirun's own links. */
#ifndef MCA_COLL_DGRAM_BOARD_H
#define MCA_COLL_DGRAM_BOARD_H

#include "opal/dgram/util/clock.h"

#include <stdbool.h>
#include <stddef.h>

/* It stays until the job ends. */
bool coll_dgram_board_post(const char *key, const void *data, size_t bytes);

/* Fills the buffer if data of that size has been posted. False may be worth another try. */
bool coll_dgram_board_read(const char *key, void *buffer, size_t bytes, dgram_time_t patience);

#endif
