#!/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
#
# for_rank.sh RANK NAME=VALUE PROGRAM... sets a variable for one rank. mpirun's own "A : B" would
# do, but Open MPI 5's crashes when it deals such a job out to hosts in turn.
[ "$OMPI_COMM_WORLD_RANK" != "$1" ] || export "${2?}"
shift 2
exec "$@"
