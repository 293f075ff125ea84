# SPDX-License-Identifier: BSD-3-Clause
#
# One non-recursive Makefile: each folder's Makefile.include adds to the lists that start here.

ACLOCAL_AMFLAGS = -I config
AM_DISTCHECK_CONFIGURE_FLAGS = $(OMPI_CONFIGURE_FLAGS)

# Open MPI's headers define PACKAGE_* themselves, so autoconf's own definitions stay out.
DEFS = -DDGRAM_VERSION='"$(PACKAGE_VERSION)"' -DDGRAM_HELP_DIR='"$(helpdir)"'
AM_CPPFLAGS = -I$(srcdir) $(DGRAM_CPPFLAGS) $(OMPI_CPPFLAGS) \
    $(FABRIC_CFLAGS) $(HWLOC_CFLAGS) $(EVENT_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = $(DGRAM_CFLAGS)

# A plug-in stays mapped after dlclose, because callbacks and threads may still point into it.
PLUGIN_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs,-z,nodelete

# Every layer below the BTL.
noinst_LTLIBRARIES = libdgram.la
libdgram_la_SOURCES =
libdgram_la_LIBADD = $(HWLOC_LIBS) $(EVENT_LIBS)

# btl/dgram and coll/dgram share one object, which Open MPI finds under both names.
component_LTLIBRARIES = mca_btl_dgram.la
mca_btl_dgram_la_SOURCES =
mca_btl_dgram_la_LIBADD = libdgram.la $(OMPI_LIBS)
mca_btl_dgram_la_LDFLAGS = $(PLUGIN_LDFLAGS)
COMPONENT_LINKS =

provider_LTLIBRARIES =
bin_PROGRAMS =
dist_help_DATA =
dist_man_MANS = docs/man/dgram.7
EXTRA_DIST = README.md CHANGELOG.md LICENSE VERSION autogen.pl config/debian-source docs debian

# TESTS need no network: "make check" runs them. Programs for the lab are only check_PROGRAMS.
check_PROGRAMS =
check_LTLIBRARIES =
TESTS =

include opal/dgram/util/Makefile.include
include opal/dgram/protocol/Makefile.include
include opal/dgram/rma/Makefile.include
include opal/dgram/fastudp/Makefile.include
include opal/dgram/fabric/Makefile.include
include opal/dgram/transport/Makefile.include
include opal/mca/btl/dgram/Makefile.include
include ompi/mca/coll/dgram/Makefile.include
include ompi/mca/osc/dgram/Makefile.include
include test/fake/Makefile.include
include ompi/tools/dgram-check/Makefile.include
include contrib/wireshark/Makefile.include
include test/unit/fabric_tests.include
include test/unit/transport_tests.include
include test/unit/Makefile.include
include test/unit/protocol.include
include test/sim/Makefile.include
include test/fuzz/Makefile.include
include test/mpi/Makefile.include
include test/bench/Makefile.include
include examples/Makefile.include

# Libtool's .la files mean nothing to Open MPI or libfabric.
install-data-hook:
	rm -f "$(DESTDIR)$(componentdir)/mca_btl_dgram.la"
	for library in $(provider_LTLIBRARIES); do \
	    rm -f "$(DESTDIR)$(providerdir)/$${library##*/}"; \
	done
	for link in $(COMPONENT_LINKS); do \
	    ln -sf mca_btl_dgram.so "$(DESTDIR)$(componentdir)/$$link"; \
	done

uninstall-hook:
	for library in $(provider_LTLIBRARIES); do \
	    rm -f "$(DESTDIR)$(providerdir)/$$(basename $$library .la).so"; \
	done
	for file in mca_btl_dgram.so $(COMPONENT_LINKS); do \
	    rm -f "$(DESTDIR)$(componentdir)/$$file"; \
	done

# For ./run, the tests and CI.
.PHONY: test-programs print-tests print-compile-flags print-ompi-flags
test-programs: $(check_LTLIBRARIES) $(check_PROGRAMS)
print-tests:
	@echo $(TESTS)
print-compile-flags:
	@printf '%s\n' $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS)
print-ompi-flags:
	@printf '%s\n' $(OMPI_CONFIGURE_FLAGS)
ompi-component-dir: Makefile
	@echo '$(ompi_component_dir)' >$@
CLEANFILES = ompi-component-dir
