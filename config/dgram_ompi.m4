dnl SPDX-License-Identifier: BSD-3-Clause

dnl Finds the Open MPI behind mpicc. Sets OMPI_CPPFLAGS, OMPI_LIBS (for components), MPI_LIBS (for
dnl programs) and ompi_component_dir. Its headers are system headers, so their warnings are not ours.
AC_DEFUN([DGRAM_FIND_OMPI], [
    AC_ARG_VAR([MPICC], [the mpicc of the Open MPI to build for])
    AC_ARG_WITH([ompi-source],
        [AS_HELP_STRING([--with-ompi-source=DIR],
            [take the internal headers that Open MPI did not install from its source in DIR])])

    AC_PATH_PROG([MPICC], [mpicc])
    AS_IF([! "$MPICC" --showme:version >/dev/null 2>&1],
        [AC_MSG_ERROR([Open MPI's mpicc was not found; install it (on Debian: libopenmpi-dev) or set MPICC])])
    AC_PATH_PROG([OMPI_INFO], [ompi_info], [], [`AS_DIRNAME(["$MPICC"])`$PATH_SEPARATOR$PATH])
    AS_IF([test -z "$OMPI_INFO"],
        [AC_MSG_ERROR([ompi_info was not found; install it (on Debian: openmpi-bin)])])
    ompi_component_dir=`"$OMPI_INFO" --parsable --path pkglibdir | sed -n 's/^path:pkglibdir://p'`

    OMPI_CPPFLAGS=
    for dgram_dir in `"$MPICC" --showme:incdirs`; do
        OMPI_CPPFLAGS="$OMPI_CPPFLAGS -isystem $dgram_dir"
    done
    for dgram_flag in $PMIX_CFLAGS; do
        OMPI_CPPFLAGS="$OMPI_CPPFLAGS `echo "$dgram_flag" | sed 's/^-I/-isystem /'`"
    done
    AS_IF([test -n "$with_ompi_source" && test "$with_ompi_source" != no], [
        AS_IF([test ! -f "$with_ompi_source/opal/mca/btl/btl.h"],
            [AC_MSG_ERROR([--with-ompi-source: $with_ompi_source is not Open MPI's source])])
        with_ompi_source=`cd "$with_ompi_source" && pwd`
        dnl Searched last, so that every header that was installed wins.
        OMPI_CPPFLAGS="$OMPI_CPPFLAGS -idirafter $with_ompi_source"
    ])
    MPI_LIBS=`"$MPICC" --showme:link`
    OMPI_LIBS="$MPI_LIBS -lopen-pal $PMIX_LIBS"

    DGRAM_CHECK_OMPI_HEADERS
    AC_SUBST([OMPI_CPPFLAGS])
    AC_SUBST([OMPI_CONFIGURE_FLAGS], ["MPICC=$MPICC --with-ompi-source=$with_ompi_source"])
    AC_SUBST([OMPI_LIBS])
    AC_SUBST([MPI_LIBS])
])

AC_DEFUN([DGRAM_CHECK_OMPI_HEADERS], [
    dgram_saved_CPPFLAGS=$CPPFLAGS
    CPPFLAGS="$CPPFLAGS $OMPI_CPPFLAGS"
    AC_CHECK_HEADER([opal_config.h], [],
        [AC_MSG_ERROR([this Open MPI has no internal headers; use one configured --with-devel-headers (on Debian: libopenmpi-dev)])],
        [/* alone */])
    AC_CHECK_HEADER([opal/mca/btl/btl.h], [],
        [AC_MSG_ERROR([this Open MPI's internal headers are incomplete; unpack its source (on Debian: apt-get source openmpi) and pass --with-ompi-source=DIR])],
        [#include "opal_config.h"])
    CPPFLAGS=$dgram_saved_CPPFLAGS
])
