# SPDX-License-Identifier: BSD-3-Clause
"""Times dgram and its peers between virtual hosts. Each figure is the median of the repeats."""

import argparse
import os
import subprocess
import sys
from fnmatch import fnmatchcase
from pathlib import Path

from cases import JOBS, PEERS, Case, Job
from measure import HERE, Settings, measure
from report import Table, draw_plots, write_csv


def peer_list(text: str) -> list[str]:
    peers = text.replace(",", " ").split()
    if not peers or not set(peers) <= set(PEERS):
        raise argparse.ArgumentTypeError(f"choose from {', '.join(PEERS)}")
    return list(dict.fromkeys(peers))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description=__doc__,
        epilog="example: ./run bench target/clean/latency-8 --peers dgram,tcp --repeats 1",
    )
    add = parser.add_argument
    add("cases", nargs="*", metavar="CASE", help="whole parts of a case's name, with wildcards")
    add("--list", action="store_true", help="only name the cases")
    add("--peers", type=peer_list, help=f"some of {','.join(PEERS)}; each case has its default")
    add("--repeats", type=int, default=3, metavar="N", help="default 3")
    add("--seconds", type=float, metavar="S", help="how long to time each work")
    add("--mca", nargs=2, action="append", default=[], metavar=("NAME", "VALUE"), help="for dgram")
    add("--output", type=Path, metavar="DIR", help="for CSV and plots; default build/bench")
    add("--verbose", action="store_true", help="show each job's command and output")
    arguments = parser.parse_intermixed_args()
    if arguments.repeats < 1 or (arguments.seconds is not None and arguments.seconds <= 0):
        parser.error("--repeats and --seconds must be above 0")
    for pattern in arguments.cases:
        if not any(select(job, [pattern]) for job in JOBS):
            parser.error(f"no case matches '{pattern}'; --list names them")
    return arguments


def select(job: Job, patterns: list[str]) -> list[Case]:
    globs = [f"*/{pattern.strip('/')}/*" for pattern in patterns] or ["*"]
    return [
        case
        for case in job.cases
        if any(fnmatchcase(f"/{job.group}/{case.name}/", glob) for glob in globs)
    ]


def main() -> int:
    arguments = parse_arguments()
    plan = [(job, cases) for job in JOBS if (cases := select(job, arguments.cases))]
    if arguments.list:
        print("\n".join(f"{job.group}/{case.name}" for job, cases in plan for case in cases))
        return 0
    if subprocess.run([HERE.parent / "lab", "true"], check=False).returncode != 0:
        sys.exit("The benchmark needs network namespaces: run it as root, or allow user namespaces.")

    parameters = {f"OMPI_MCA_{name}": value for name, value in arguments.mca}
    settings = Settings(arguments.repeats, arguments.seconds, parameters, arguments.verbose)
    table = Table()
    for job, cases in plan:
        has_raw = any(case.raw for case in cases)
        peers = [peer for peer in arguments.peers or job.peers if peer != "raw" or has_raw]
        for row in measure(job, cases, peers, settings):
            table.add(row, peers)

    folder = arguments.output or Path(os.environ["DGRAM_BUILD"], "bench")
    folder.mkdir(parents=True, exist_ok=True)
    write_csv(table.rows, folder / "results.csv")
    draw_plots(table.rows, folder)
    print(f"\n{table.goals_met} goals met, {len(table.missed)} missed", *table.missed, sep="\n  ")
    if table.unjudged:
        print("Not judged, since a figure is missing:", *table.unjudged, sep="\n  ")
    print(f"CSV and plots are in {folder}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
