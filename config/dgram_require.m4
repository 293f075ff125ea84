dnl SPDX-License-Identifier: BSD-3-Clause

dnl DGRAM_REQUIRE(VARIABLE-PREFIX, PKG-CONFIG-MODULES, DEBIAN-PACKAGE)
AC_DEFUN([DGRAM_REQUIRE], [
    PKG_CHECK_MODULES([$1], [$2], [],
        [AC_MSG_ERROR([$2 was not found; install it (on Debian: $3) or set PKG_CONFIG_PATH])])
])

dnl DGRAM_ADD_FLAG_IF_ACCEPTED(VARIABLE, COMPILER-FLAG)
AC_DEFUN([DGRAM_ADD_FLAG_IF_ACCEPTED], [
    AC_MSG_CHECKING([whether $CC accepts $2])
    dgram_saved_CFLAGS=$CFLAGS
    CFLAGS="$CFLAGS -Werror $2"
    AC_LINK_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
        [dgram_accepted=yes], [dgram_accepted=no])
    CFLAGS=$dgram_saved_CFLAGS
    AC_MSG_RESULT([$dgram_accepted])
    AS_IF([test $dgram_accepted = yes], [$1="$$1 $2"])
])
