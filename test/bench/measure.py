# SPDX-License-Identifier: BSD-3-Clause
"""Runs the benchmark's jobs. Each gets a new lab, so one that hangs leaves nothing running."""

import os
import select
import shlex
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from cases import PEERS, Case, Job

HERE = Path(__file__).resolve().parent
MAX_FAILURES = 2  # per job and peer, after which its other cases are not tried

Results = dict[str, dict[str, float]]


@dataclass
class Series:
    """One peer's values for one case, and why there are no more."""

    values: list[float] = field(default_factory=list)
    failure: str = ""


@dataclass
class Row:
    name: str
    case: Case
    series: dict[str, Series]


@dataclass(frozen=True)
class Settings:
    repeats: int
    seconds: float | None
    dgram_environment: dict[str, str]
    verbose: bool


def _parse(output: str) -> Results:
    results: Results = {}
    for line in output.splitlines(keepends=True):
        words = line.split()
        if line.startswith("result ") and line.endswith("\n"):
            pairs = (word.partition("=") for word in words[2:])
            results[words[1]] = {name: float(value) for name, _, value in pairs if value}
    return results


def _run(command: list[str], environment: dict[str, str], patience: float) -> tuple[str, bool]:
    """Returns the output, and whether `patience` seconds passed with no new result."""
    output = b""
    with subprocess.Popen(
        command,
        env={**os.environ, **environment},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    ) as lab:
        assert lab.stdout is not None
        deadline = time.monotonic() + patience
        try:
            while (left := deadline - time.monotonic()) > 0:
                if not select.select([lab.stdout], [], [], left)[0]:
                    break
                chunk = os.read(lab.stdout.fileno(), 1 << 16)
                if not chunk:
                    return output.decode(errors="replace"), False
                output += chunk
                if b"result " in chunk:
                    deadline = time.monotonic() + patience
        finally:
            lab.kill()
    return output.decode(errors="replace"), True


def _run_job(job: Job, peer: str, works: list[str], settings: Settings) -> tuple[Results, str]:
    """Returns the results, and the word for any that are missing."""
    seconds = settings.seconds or job.seconds
    environment = {**PEERS[peer], **job.environment}
    if job.ranks > len(os.sched_getaffinity(0)):
        environment["OMPI_MCA_mpi_yield_when_idle"] = "1"
    if peer == "dgram":
        environment.update(settings.dgram_environment)
    prefix = "udp-" if peer == "raw" else ""
    command = [str(HERE.parent / "lab"), "--pin", "--hosts", str(job.ranks), *job.lab.split()]
    command += [str(HERE / "scenario"), job.scenario, str(job.ranks), str(seconds)]
    command += [prefix + work for work in works]

    output, hung = _run(command, environment, job.patience + 2 * seconds)
    if settings.verbose:
        variables = [f"{name}={value}" for name, value in environment.items()]
        print(shlex.join(["env", *variables, *command]), output, sep="\n", file=sys.stderr)
    results = {key.removeprefix(prefix): fields for key, fields in _parse(output).items()}
    return results, "hung" if hung else "failed"


def _measure_once(job: Job, peer: str, rows: list[Row], settings: Settings) -> None:
    """Adds one value to each of the peer's series. A work that stops the job is left out after."""
    rows = [row for row in rows if peer in row.series]
    failed = {row.case.work for row in rows if row.series[peer].failure}
    pending = [row for row in rows if not row.series[peer].failure]
    while pending and len(failed) < MAX_FAILURES:
        works = list(dict.fromkeys(row.case.work for row in pending if row.case.work))
        results, failure = _run_job(job, peer, works, settings)
        missing = []
        for row in pending:
            value = results.get(row.case.key, {}).get(row.case.field)
            if value is None:
                missing.append(row)
            else:
                row.series[peer].values.append(value)
        if missing:
            failed.add(missing[0].case.work)
        for row in missing:
            if row.case.work in failed:
                row.series[peer].failure = failure
        pending = [row for row in missing if row.case.work not in failed]
    for row in pending:
        row.series[peer].failure = "not run"


def measure(job: Job, cases: list[Case], peers: list[str], settings: Settings) -> list[Row]:
    """Peers take turns, so that a change in the machine's speed meets them all alike."""
    rows = [
        Row(
            f"{job.group}/{case.name}",
            case,
            {peer: Series() for peer in peers if peer != "raw" or case.raw},
        )
        for case in cases
    ]
    repeats = settings.repeats * job.runs
    for repeat in range(repeats):
        for peer in peers:
            _show_progress(f"{job.group}: {peer}, repeat {repeat + 1} of {repeats}")
            _measure_once(job, peer, rows, settings)
    _show_progress("")
    return rows


def _show_progress(text: str) -> None:
    if sys.stderr.isatty():
        print(f"\r\033[K{text}", end="", file=sys.stderr, flush=True)
