# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# Inputs for other people's programs, made in the current folder from their own examples.

# in.melt: LAMMPS's melt example, shrunk to 500 atoms and run for 3,000 steps.
make_lammps_input() {
    sed -e 's/block 0 10 0 10 0 10/block 0 5 0 5 0 5/' -e 's/^run.*/run 3000/' \
        /usr/share/lammps/examples/melt/in.melt >in.melt
}

# topol.tpr: eight copies of the box of 216 water molecules that comes with GROMACS. The arguments
# are further lines of settings.
make_gromacs_input() {
    printf '%s\n' '#include "oplsaa.ff/forcefield.itp"' '#include "oplsaa.ff/spc.itp"' \
        '[ system ]' water '[ molecules ]' 'SOL 1728' >topol.top
    printf '%s\n' 'dt = 0.002' 'coulombtype = PME' 'gen-vel = yes' 'gen-seed = 1' "$@" >grompp.mdp
    gmx -quiet genconf -f /usr/share/gromacs/top/spc216.gro -nbox 2 2 2 -o conf.gro
    gmx -quiet grompp
}
