dnl SPDX-License-Identifier: BSD-3-Clause
AC_PREREQ([2.69])
AC_INIT([dgram], m4_esyscmd_s([cat VERSION]))
AC_CONFIG_AUX_DIR([config/aux])
AC_CONFIG_MACRO_DIRS([config])
AM_INIT_AUTOMAKE([foreign subdir-objects no-define tar-ustar -Wall])
AM_SILENT_RULES([yes])
AC_SUBST([CONFIGURE_DEPENDENCIES], ['$(top_srcdir)/VERSION'])

AC_ARG_ENABLE([debug],
    [AS_HELP_STRING([--enable-debug], [check invariants with assertions, and optimise less])])
AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [make every warning an error])])

dgram_user_cflags=${CFLAGS+yes}
AC_PROG_CC
AM_PROG_AR
LT_INIT([disable-static])
PKG_PROG_PKG_CONFIG

DGRAM_CPPFLAGS=-D_GNU_SOURCE
DGRAM_CFLAGS="-std=gnu11 -pthread -fvisibility=hidden -Wall -Wextra -Wconversion"
dnl Open MPI's lock-free lists are inline functions that use a 16-byte compare-and-swap.
DGRAM_ADD_FLAG_IF_ACCEPTED([DGRAM_CFLAGS], [-mcx16])
AS_IF([test "$enable_debug" = yes], [
    test -n "$dgram_user_cflags" || CFLAGS="-g -Og"
], [
    DGRAM_CPPFLAGS="$DGRAM_CPPFLAGS -DNDEBUG"
    dnl A message crosses every layer, so inlining across files is worth its build time.
    AS_IF([test -z "$dgram_user_cflags"], [DGRAM_ADD_FLAG_IF_ACCEPTED([CFLAGS], [-flto=auto])])
])
AS_IF([test "$enable_werror" = yes], [DGRAM_CFLAGS="$DGRAM_CFLAGS -Werror"])
AC_SUBST([DGRAM_CPPFLAGS])
AC_SUBST([DGRAM_CFLAGS])

DGRAM_REQUIRE([FABRIC], [libfabric >= 1.17], [libfabric-dev])
DGRAM_REQUIRE([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
DGRAM_REQUIRE([EVENT], [libevent_core libevent_pthreads], [libevent-dev])
DGRAM_REQUIRE([PMIX], [pmix], [libpmix-dev])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
    [AC_MSG_WARN([cmocka was not found; "make check" needs it (on Debian: libcmocka-dev)])])
DGRAM_FIND_OMPI

dnl With no --prefix, the plug-ins go where Open MPI and libfabric already look.
AS_IF([test "$prefix" = NONE], [
    componentdir=$ompi_component_dir
    providerdir=`$PKG_CONFIG --variable=libdir libfabric`/libfabric
], [
    componentdir='${libdir}/openmpi'
    providerdir='${libdir}/libfabric'
])
AC_SUBST([ompi_component_dir])
AC_SUBST([componentdir])
AC_SUBST([providerdir])
AC_SUBST([helpdir], ['${pkgdatadir}'])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
