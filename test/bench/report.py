# SPDX-License-Identifier: BSD-3-Clause
"""Turns the benchmark's measurements into a table, CSV and plots."""

import csv
import math
import subprocess
from pathlib import Path
from statistics import median

from cases import PEERS, Goal, Ratio, SameAs, Within
from measure import Row, Series

NAME_WIDTH = 44
CELL_WIDTH = 15


def _median(row: Row | None, peer: str) -> float | None:
    series = row.series.get(peer) if row else None
    return median(series.values) if series and series.values else None


def _number(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _cell(series: Series) -> str:
    """The median, and half the range as a share of it."""
    if not series.values:
        return series.failure
    middle = median(series.values)
    if series.failure:
        return f"{_number(middle)} {series.failure}"
    if len(series.values) == 1 or middle == 0:
        return _number(middle)
    return f"{_number(middle)} ±{(max(series.values) - min(series.values)) / middle / 2:.0%}"


def advantage(row: Row, against: str, earlier: dict[str, Row]) -> float | None:
    """How many times better dgram is; None if either side was not measured."""
    if against == "best":
        rivals = (advantage(row, peer, earlier) for peer in PEERS if peer not in ("dgram", "raw"))
        return min((ratio for ratio in rivals if ratio is not None), default=None)
    ours = _median(row, "dgram")
    theirs = _median(row, against) if against in PEERS else _median(earlier.get(against), "dgram")
    if ours is None or theirs is None:
        return None
    more, less = (ours, theirs) if row.case.higher_is_better else (theirs, ours)
    return more / less if less else math.inf


def _judge(row: Row, goal: Goal, earlier: dict[str, Row]) -> tuple[str, bool] | None:
    """Describes how dgram did and says whether that meets the goal; None if that is unknown."""
    ours = _median(row, "dgram")
    if ours is None:
        return None
    match goal:
        case Ratio(times, against) if (ratio := advantage(row, against, earlier)) is not None:
            return f"{ratio:.2f}x {against} (goal {times:g})", ratio >= times
        case Within(high, low, None):
            wanted = f"at most {high:g}" if low is None else f"{low:g} to {high:g}"
            return f"(goal {wanted})", (low or 0) <= ours <= high
        case Within(high, _, str(peer)) if (theirs := _median(row, peer)) is not None:
            return f"{ours - theirs:+.2f} on {peer} (goal at most {high:g})", ours - theirs <= high
        case SameAs(peer) if _median(row, peer) is not None:
            same = len({*row.series["dgram"].values, *row.series[peer].values}) == 1
            return f"(goal same as {peer})", same
    return None


class Table:
    """Prints rows as they come, and keeps them."""

    def __init__(self) -> None:
        self.rows: dict[str, Row] = {}
        self.missed: list[str] = []
        self.unjudged: list[str] = []  # for want of a figure to compare with
        self.goals_met = 0
        self._peers: list[str] = []

    def add(self, row: Row, peers: list[str]) -> None:
        if peers != self._peers:
            self._peers = peers
            print("\n" + " " * (NAME_WIDTH + 8) + "".join(f"{p:>{CELL_WIDTH}}" for p in peers))
        self.rows[row.name] = row
        cells = (_cell(row.series.get(peer, Series())) for peer in peers)
        line = f"{row.name:{NAME_WIDTH}}{row.case.unit:>8}"
        line += "".join(f"{cell:>{CELL_WIDTH}}" for cell in cells)
        print(f"{line}   {'; '.join(self._verdicts(row))}".rstrip(), flush=True)

    def _verdicts(self, row: Row) -> list[str]:
        verdicts = [v for goal in row.case.goals if (v := _judge(row, goal, self.rows))]
        if len(verdicts) < len(row.case.goals):
            self.unjudged.append(row.name)
        if failure := row.series.get("dgram", Series()).failure:
            verdicts.append((f"dgram {failure}", False))
        self.goals_met += sum(met for _, met in verdicts)
        self.missed += [f"{row.name}: {text}" for text, met in verdicts if not met]
        return [text if met else f"{text} MISSED" for text, met in verdicts]


def write_csv(rows: dict[str, Row], path: Path) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow("case unit peer median min max repeats dgram_advantage failure".split())
        for row in rows.values():
            for peer, series in row.series.items():
                values = series.values
                spread = [median(values), min(values), max(values)] if values else [None] * 3
                ratio = advantage(row, peer, rows)
                writer.writerow(
                    [row.name, row.case.unit, peer, *spread, len(values)]
                    + [ratio and round(ratio, 3), series.failure]
                )


def _gnuplot(path: Path, script: str) -> None:
    preamble = f"""
        set terminal svg size 760,420 font 'sans,13' noenhanced background 'white'
        set output '{path.name}'
        set border 3; set tics nomirror; set grid linecolor '#dddddd' dashtype 1
    """
    subprocess.run(["gnuplot"], input=preamble + script, text=True, cwd=path.parent, check=True)


def _plot_sizes(rows: list[Row], path: Path, label: str) -> None:
    curves = {
        peer: [
            f"{max(int(row.case.key.split(':')[1]), 1)} {value}\n"
            for row in rows
            if (value := _median(row, peer)) is not None
        ]
        for peer in PEERS
    }
    curves = {peer: points for peer, points in curves.items() if len(points) > 1}
    if not curves:
        return
    lines = ", ".join(f"'-' with linespoints linewidth 2 title '{peer}'" for peer in curves)
    data = "".join("".join(points) + "e\n" for points in curves.values())
    _gnuplot(
        path,
        f"""set logscale x 2; set logscale y; set xtics 16 format '%.0b %BB'; set key top left
        set xlabel 'Message size'; set ylabel '{label}'\nplot {lines}\n{data}""",
    )


def _plot_targets(rows: dict[str, Row], path: Path) -> None:
    bars = [
        f'"{name.removeprefix("target/")}" {ratio}\n'
        for name, row in rows.items()
        if name.startswith("target/") and row.case.unit not in ("", "%")
        if (ratio := advantage(row, "best", rows))
    ]
    if not bars:
        return
    _gnuplot(
        path,
        f"""$bars << END\n{"".join(bars)}END
        set logscale x; set xrange [0.5:*]; set yrange [{len(bars)}:-1]; set rmargin 7
        set xlabel 'dgram against the best peer, times as fast'; unset key; set style fill solid
        plot $bars using 2:0:(1):2:($0-0.3):($0+0.3):ytic(1) with boxxyerror, \\
            $bars using 2:0:(sprintf('%.2f', $2)) with labels left offset 0.5,0
        """,
    )


def draw_plots(rows: dict[str, Row], folder: Path) -> None:
    _plot_targets(rows, folder / "targets.svg")
    for kind, label in (("latency", "One-way latency, µs"), ("stream", "Stream, MB/s")):
        sizes = [row for name, row in rows.items() if name.startswith(f"width/sizes/{kind}-")]
        _plot_sizes(sizes, folder / f"{kind}.svg", label)
