/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * ompi/op/op.h includes this header, which Open MPI does not install, for the sake of an inline
 * function that coll/dgram never calls. This stand-in is searched last.
 */
#ifndef OMPI_INT_2_FINT
#define OMPI_INT_2_FINT(value) ((MPI_Fint)(value))
#endif
