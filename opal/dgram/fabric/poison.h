/* SPDX-License-Identifier: BSD-3-Clause */

/* Lets AddressSanitizer catch the use of a buffer that is back in its pool. */
#ifndef DGRAM_FABRIC_POISON_H
#define DGRAM_FABRIC_POISON_H

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
#endif

#endif
