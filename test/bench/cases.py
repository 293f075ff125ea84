# SPDX-License-Identifier: BSD-3-Clause
"""What the benchmark measures: the peers, the jobs, the figures that each gives, and the goals."""

from dataclasses import dataclass, field

KIB = 1024
MIB = KIB * KIB

# Each peer is a set of environment variables.
_TCP = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "tcp,self"}
_OFI = {**_TCP, "OMPI_MCA_pml": "cm", "OMPI_MCA_mtl": "ofi"}
PEERS: dict[str, dict[str, str]] = {
    "dgram": {**_TCP, "OMPI_MCA_btl": "dgram,self"},
    "tcp": _TCP,
    "tcp-reno": {**_TCP, "TCP_CONGESTION": "reno"},
    "ucx": {
        **_TCP,
        "OMPI_MCA_pml": "ucx",
        "OMPI_MCA_pml_ucx_tls": "any",
        "OMPI_MCA_pml_ucx_devices": "any",
        "UCX_TLS": "tcp,self",
    },
    "rxm": {**_OFI, "OMPI_MCA_mtl_ofi_provider_include": "tcp;ofi_rxm"},
    "rxd": {**_OFI, "OMPI_MCA_mtl_ofi_provider_include": "udp;ofi_rxd"},
    "raw": _TCP,  # plain UDP sockets: the limit, not a rival
}
ALL_PEERS = ("dgram", "tcp", "ucx", "rxm", "rxd", "raw")


@dataclass(frozen=True)
class Ratio:
    """dgram is `times` as good as a peer, as the "best" one, or as itself in another case."""

    times: float
    against: str


@dataclass(frozen=True)
class Within:
    """dgram's figure, less that of the peer `beyond`, lies between `low` and `high`."""

    high: float
    low: float | None = None
    beyond: str | None = None


@dataclass(frozen=True)
class SameAs:
    """dgram's figure equals this peer's in every repeat."""

    peer: str


Goal = Ratio | Within | SameAs
NOT_BEHIND = (Ratio(0.95, "tcp"),)


@dataclass(frozen=True)
class Case:
    """One figure: `field` of the result line `key`, once mpibench has run `work`."""

    name: str
    key: str
    field: str
    unit: str
    goals: tuple[Goal, ...] = NOT_BEHIND
    work: str | None = None
    raw: bool = False  # whether raw UDP can do the same work

    @property
    def higher_is_better(self) -> bool:
        return "/s" in self.unit or self.unit == "ns/day"


@dataclass(frozen=True)
class Job:
    """What one mpirun measures. Its cases are named "GROUP/CASE"."""

    group: str
    cases: list[Case]
    lab: str = ""
    ranks: int = 2
    scenario: str = "plain"
    seconds: float = 0.1  # for each work
    patience: float = 6  # further seconds without a result, after which the job counts as hung
    runs: int = 1  # for each repeat; more where a run gives just one noisy sample
    peers: tuple[str, ...] = ("dgram", "tcp")
    environment: dict[str, str] = field(default_factory=dict)


def size_name(size: int) -> str:
    for unit, suffix in ((MIB, "M"), (KIB, "K")):
        if size >= unit and size % unit == 0:
            return f"{size // unit}{suffix}"
    return str(size)


def timed(
    name: str, work: str, size: int, statistic: str, *goals: Goal, raw: bool = False
) -> Case:
    unit = {"rate": "M/s", "bandwidth": "MB/s", "share": "%"}.get(statistic, "us")
    spec = f"{work}:{size}"
    return Case(f"{name}-{size_name(size)}", spec, statistic, unit, goals or NOT_BEHIND, spec, raw)


def latency(size: int, *goals: Goal, raw: bool = False) -> Case:
    return timed("latency", "pingpong", size, "median", *goals, raw=raw)


def stream(size: int, *goals: Goal, raw: bool = False) -> Case:
    return timed("stream", "stream", size, "bandwidth", *goals, raw=raw)


def rate(size: int, *goals: Goal) -> Case:
    return timed("rate", "stream", size, "rate", *goals)


def each(work: str, statistic: str, *sizes: int) -> list[Case]:
    return [timed(work, work, size, statistic) for size in sizes]


def _target_jobs() -> list[Job]:
    near_raw = (Ratio(1, "best"), Ratio(0.92, "raw"))
    clean = [
        latency(8, Ratio(1.35, "best"), raw=True),
        latency(64 * KIB, Ratio(1.3, "best")),
        rate(8, Ratio(15, "best")),
        rate(KIB, Ratio(8, "best")),
        stream(16 * KIB, Ratio(2, "best"), raw=True),
        stream(MIB, *near_raw, raw=True),
    ]
    wire = [stream(MIB, *near_raw, raw=True)]
    lossy = [
        timed("mean", "pingpong", 8, "mean", Ratio(100, "tcp"), Ratio(1, "best")),
        timed("p99.9", "pingpong", 8, "p999", Within(1000)),
    ]
    lossy_stream = [stream(MIB, Ratio(2, "best"), Ratio(0.85, "target/wire/stream-1M"))]
    incast = [
        timed("mean", "incast", 256 * KIB, "mean", Within(19500)),
        Case("dropped", "port", "dropped", "%", (Within(2),), f"incast:{256 * KIB}"),
    ]
    lammps = [
        Case("time", "lammps", "seconds", "s", (Ratio(4, "tcp"),)),
        Case("digits", "lammps", "digest", "", (SameAs("tcp"),)),
    ]
    return [
        Job("target/clean", clean, seconds=0.2, peers=ALL_PEERS),
        Job("target/wire", wire, "--wire", seconds=0.4, peers=ALL_PEERS),
        # TCP's mean is made of timeouts of 200 ms, so it takes seconds to see enough of them.
        Job("target/loss", lossy, "--loss 1", seconds=3, peers=ALL_PEERS),
        Job("target/loss", lossy_stream, "--loss 1", seconds=0.8, peers=ALL_PEERS),
        # The lab's rule runs on the sender's core, so this is the most that a lossy stream can be.
        Job("target/no-loss", [stream(MIB)], "--loss 0", seconds=0.8),
        Job("target/incast", incast, "--wire", 8, "incast", 1, peers=("dgram", "tcp", "tcp-reno")),
        Job("target/lammps", lammps, "--loss 1", scenario="lammps", patience=30),
    ]


SIZES = (0, 1, 8, 64, 256, 257, KIB, 1500, 4 * KIB, 9001, 16 * KIB, 32 * KIB, 64 * KIB - 1)
SIZES += (64 * KIB + 1, 128 * KIB, 256 * KIB + 3, MIB, 4 * MIB + 1, 16 * MIB, 64 * MIB)


def _collective_job(ranks: int) -> Job:
    cases = each("barrier", "mean", 0) + each("allreduce", "mean", 8, 256 * KIB)
    cases += each("bcast", "mean", 8, 256 * KIB) + each("allgather", "mean", 4 * KIB)
    cases += each("alltoall", "mean", 8, 32 * KIB)
    seconds = max(0.1, ranks / 100)
    return Job(f"width/{ranks}-ranks", cases, ranks=ranks, seconds=seconds, patience=6 + ranks / 2)


def _width_jobs() -> list[Job]:
    spread = (8, 16 * KIB, MIB)
    sizes = [latency(size) for size in SIZES] + [stream(size) for size in SIZES if size > 0]
    styles = each("both-ways", "bandwidth", *spread) + each("blocking-stream", "bandwidth", *spread)
    styles += each("nonblocking-pingpong", "median", *spread)
    styles += each("send-then-compute", "median", *spread)
    styles += each("strided", "median", KIB, 64 * KIB, 200 * KIB, 512 * KIB, 4 * MIB)
    basics = [latency(8), latency(64 * KIB), stream(16 * KIB), stream(MIB)]
    far = basics + [latency(MIB)]
    lifetime = [Case(name, "lifetime", name, "ms") for name in ("init", "finalize")]
    hpcc = [
        Case("hpl", "hpcc", "HPL_Tflops", "Tflop/s"),
        Case("ptrans", "hpcc", "PTRANS_GBs", "GB/s"),
        Case("random-access", "hpcc", "MPIRandomAccess_GUPs", "GUP/s"),
        Case("fft", "hpcc", "MPIFFT_Gflops", "Gflop/s"),
        Case("ring-latency", "hpcc", "RandomlyOrderedRingLatency_usec", "us"),
        Case("ring-bandwidth", "hpcc", "RandomlyOrderedRingBandwidth_GBytes", "GB/s"),
    ]
    yielding = {"OMPI_MCA_mpi_yield_when_idle": "1"}
    capped = {"OMPI_MCA_btl_dgram_socket_buffer": str(208 * KIB)}
    return [
        Job("width/sizes", sizes, seconds=0.04, peers=("dgram", "tcp", "ucx")),
        Job("width/styles", styles, seconds=0.06),
        *map(_collective_job, (2, 8, 32)),
        Job("width/threads", each("threads", "mean", 8, 64 * KIB), environment=yielding),
        Job("width/mtu-9000", basics, "--mtu 9000 --wire"),
        Job("width/small-buffer", basics, environment=capped),
        Job("width/small-buffer-1ms", far, "--delay 1", seconds=0.3,
            environment={**capped, **yielding}),
        Job("width/small-buffer-8-ranks", _collective_job(8).cases, ranks=8, environment=capped),
        Job("width/1ms", far, "--delay 1", seconds=0.3, environment=yielding),
        Job("width/1ms-wire", far, "--delay 1 --wire", seconds=0.3, environment=yielding),
        Job("width/2-ranks", lifetime, runs=5),
        Job("width/16-ranks", lifetime, ranks=16, runs=5),
        Job("width/mpi4py", [Case("ring", "mpi4py", "hop", "us")], scenario="mpi4py"),
        Job("width/hpcc", hpcc, scenario="hpcc", patience=30),
        Job("width/lammps", [Case("time", "lammps", "seconds", "s")], scenario="lammps"),
        Job("width/gromacs", [Case("water", "gromacs", "speed", "ns/day")], scenario="gromacs"),
    ]


def _one_sided_jobs() -> list[Job]:
    """Under Debian's settings btl/tcp has no windows, since they leave out osc/pt2pt."""

    def rates(work: str) -> list[Case]:
        return [timed(name, name, 8, "rate", Ratio(5, "tcp")) for name in (f"{work}s", f"{work}-run")]

    transfers = []
    for work in ("put", "get"):
        transfers += each(work, "median", 8, 4 * KIB, 64 * KIB, MIB)
        transfers += rates(work)
        transfers += each(f"{work}s", "bandwidth", KIB, 16 * KIB, 64 * KIB, MIB)
    transfers += each("local-put-run", "rate", 8) + each("request-put-run", "rate", 8)
    transfers += each("local-puts", "bandwidth", 4 * KIB, 64 * KIB)
    atomics = each("fetch-add", "median", 8) + each("swap", "median", 8)
    atomics += each("accumulate", "median", 8, 128, 64 * KIB)
    atomics += rates("fetch-add") + rates("swap") + rates("accumulate")
    transfers += [timed("put-sustained", "put-sustained", 8, "rate", Ratio(5, "tcp"))]
    atomics += [timed("accumulate-sustained", "accumulate-sustained", 8, "rate", Ratio(5, "tcp"))]
    any_osc = {"OMPI_MCA_osc": "^ucx"}
    return [
        Job("one-sided/transfers", transfers, seconds=0.05, environment=any_osc),
        Job("one-sided/atomics", atomics, seconds=0.05, environment=any_osc),
    ]


# Linux takes the lab's port for a queue of the sender's own, and keeps a TCP flow short in it.
# Beyond the delay line it is a switch's, which Reno and CUBIC fill.
_SHARED_PORTS = {
    "2ms": ("--wire", "1gbit", 256 * KIB),
    "33ms": ("--wire", "250mbit", MIB),
    "33ms-switch": ("--wire --delay 0", "250mbit", MIB),
}


def _cost_jobs() -> list[Job]:
    progress = [
        timed("burst-median", "unattended-burst", 8, "median", Within(1000)),
        timed("burst-max", "unattended-burst", 8, "max", Within(1000)),
        Case("idle-cpu", "idle:0", "mean", "%", (Within(0.2),), "idle:0"),
    ]
    memory = [Case("resident", "memory", "resident", "MiB", (Within(4, beyond="tcp"),))]
    memory += [Case("mapped", "memory", "mapped", "MiB", ())]

    def beside(tcp: str, port: str) -> Job:
        lab, rate, buffer = _SHARED_PORTS[port]
        work = f"beside-tcp:{64 * KIB}"
        case = Case(port, work, "share", "%", (Within(70, low=30),), work)
        environment = {"NEIGHBOUR_CONGESTION": tcp, "PORT_RATE": rate, "PORT_BYTES": str(buffer)}
        return Job(f"cost/beside-{tcp}", [case], lab, 2, "shaped", 1.5, peers=("dgram",),
                   environment=environment)

    def resent(ranks: int, work: str) -> Job:
        case = Case(f"{ranks}-ranks", "counters", "resent", "%", (Within(1),), work)
        return Job("cost/resent", [case], "--wire", ranks, "counted", 0.5, peers=("dgram",))

    return [
        Job("cost/progress", progress, seconds=0.3),
        Job("cost/memory", memory),
        *(beside(tcp, port) for port in _SHARED_PORTS for tcp in ("bbr", "cubic", "reno")),
        resent(2, f"stream:{MIB}"),
        resent(16, f"alltoall:{32 * KIB}"),
    ]


def _rail_jobs() -> list[Job]:
    def job(name: str, rails: int, scenario: str, gain: float | None) -> Job:
        def goals(case: str, times: float) -> tuple[Goal, ...]:
            return (Ratio(times, f"rails/one/{case}"),) if gain else ()

        cases = [
            stream(256 * KIB, *goals("stream-256K", gain or 0)),
            latency(4 * MIB, *goals("latency-4M", 0.97)),
            latency(64 * KIB, *goals("latency-64K", 0.97)),
        ]
        return Job(f"rails/{name}", cases, f"--wire --rails {rails}", 2, scenario, 0.5)

    return [
        job("one", 1, "equal_rails", None),
        job("two", 2, "equal_rails", 1.8),
        job("slow-second", 2, "slow_second_rail", 0.97),
        job("slow-first", 2, "slow_first_rail", 0.97),
    ]


JOBS = _target_jobs() + _width_jobs() + _one_sided_jobs() + _cost_jobs() + _rail_jobs()
