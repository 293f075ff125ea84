/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * An exact account of the heap. Linking heap.c puts it in front of glibc's allocator for the whole
 * process. mallinfo2() cannot serve: it counts rounding and cached blocks, which come and go.
 */
#ifndef DGRAM_TEST_MPI_HEAP_H
#define DGRAM_TEST_MPI_HEAP_H

#include <stddef.h>

/* The bytes that were asked for and not yet freed. */
size_t heap_bytes(void);

/* Prints each place in the code that holds more, or less, than it did at heap_mark(). */
void heap_mark(void);
void heap_print_changes(void);

#endif
