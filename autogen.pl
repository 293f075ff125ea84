#!/usr/bin/env perl
# SPDX-License-Identifier: BSD-3-Clause
#
# Generates configure in a git checkout. A release tarball already has it.
use strict;
use warnings;
use File::Basename qw(dirname);
use File::Spec;

my %package_of = (
    'autoreconf' => 'autoconf',
    'automake'   => 'automake',
    'libtoolize' => 'libtool',
    'pkg-config' => 'pkg-config',
);
for my $tool (sort keys %package_of) {
    next if grep { -x "$_/$tool" } File::Spec->path();
    die "autogen.pl: $tool is missing; install the package $package_of{$tool}\n";
}

chdir dirname($0) or die "autogen.pl: cannot enter the source folder: $!\n";
exec 'autoreconf', '--install' or die "autogen.pl: cannot run autoreconf: $!\n";
