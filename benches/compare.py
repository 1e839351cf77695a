#!/usr/bin/env python3
"""Times stampede beside the desque and SimPy models, and checks that all three agree on query counts."""

import argparse
import csv
import json
import resource
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

HERE = Path(__file__).resolve().parent
STAMPEDE = HERE.parent / "target/release/stampede"
DESQUE = [str(HERE.parent / "target/peer/desque-peer")]
SIMPY = [sys.executable, str(HERE / "peers/simpy_peer.py")]
# SimPy would need a quarter of an hour for a simulated day, so its rate comes from a shorter run.
SIMPY_REQUESTS = 6e6
REFERENCE_RUNS = 20
# Student's t for 19 degrees of freedom passes this once in 10,000 times.
MOST_DEVIATIONS = 4.9


@dataclass(frozen=True)
class Workload:
    name: str
    strategy: str
    target: float
    seconds: float = 86_400
    rps: int = 10_000
    keys: int = 1
    ttl_s: int = 60
    query_ms: int = 200
    pool: int = 50
    every_request: bool = False

    def scenario(self) -> str:
        return f"""
            duration = "{self.seconds}s"
            start = "cold"
            runs = 1
            every_request = {str(self.every_request).lower()}
            traffic = {{ rps = {self.rps}, keys = {self.keys} }}
            cache = {{ ttl = "{self.ttl_s}s", capacity = "none" }}
            strategy = [{{ preset = "{self.strategy}" }}]
            [db]
            query = "{self.query_ms}ms"
            cores = 8
            cpu_share = 0
            pool = {self.pool}
            pool_timeout = "none"
        """

    def peer_flags(self) -> list[str]:
        return (
            f"--strategy {self.strategy} --duration {self.seconds} --rate {self.rps} --keys {self.keys} "
            f"--ttl {self.ttl_s} --db-ms {self.query_ms} --pool {self.pool}"
        ).split()


ZIPF = Workload(
    "A million Zipf keys", "naive", 6, 900, rps=100_000, keys=1_000_000, ttl_s=300, query_ms=5, pool=2000
)
WORKLOADS = [
    Workload("Hot key", "naive", 35),
    Workload("Hot key", "xfetch", 1500),
    ZIPF,
    replace(ZIPF, strategy="xfetch"),
    Workload("Hot key, every request", "naive", 2.5, every_request=True),
    Workload("Hot key, every request", "xfetch", 2.5, every_request=True),
]


@dataclass(frozen=True)
class Timing:
    requests: int
    queries: int
    cpu_s: float

    @property
    def rate(self) -> float:
        return self.requests / self.cpu_s


def timed(command: list[str]) -> tuple[str, float]:
    """What a whole process prints, and its user and system CPU seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return printed, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def run_peer(command: list[str], workload: Workload) -> Timing:
    printed, cpu_s = timed(command + workload.peer_flags())
    result = json.loads(printed)
    return Timing(result["requests"], result["db_queries"], cpu_s)


def run_stampede(workload: Workload, *options: str) -> list[Timing]:
    with tempfile.TemporaryDirectory() as folder:
        scenario = Path(folder, "workload.toml")
        scenario.write_text(workload.scenario())
        _, cpu_s = timed([str(STAMPEDE), "run", str(scenario), "--csv-only", "--out", folder, *options])
        rows = csv.DictReader(Path(folder, "runs.csv").read_text().splitlines())
        return [Timing(int(row["requests"]), int(row["db_queries"]), cpu_s) for row in rows]


def agrees(count: int, reference: list[int]) -> bool:
    """Whether `count` could be one more of the reference runs."""
    spread = statistics.stdev(reference) * (1 + 1 / len(reference)) ** 0.5
    return bool(abs(count - statistics.mean(reference)) <= MOST_DEVIATIONS * spread)


def check_queries(engine: str, found: Timing, workload: Workload, round_trip: str) -> bool:
    options = [
        "--set",
        f"runs={REFERENCE_RUNS}",
        "--set",
        "seed=2",
        "--set",
        f"cache.round_trip={round_trip}",
    ]
    reference = [run.queries for run in run_stampede(replace(workload, every_request=False), *options)]
    is_alike = agrees(found.queries, reference)
    print(
        f"{workload.name}, {workload.strategy}, {workload.seconds:g} s: "
        f"{engine} ran {found.queries:,} queries, "
        f"stampede {statistics.mean(reference):,.0f} ± {statistics.stdev(reference):,.0f}"
        f"{'' if is_alike else ': THEY DISAGREE'}",
        file=sys.stderr,
    )
    return is_alike


def compare(workload: Workload, repeats: int) -> tuple[str, bool]:
    """A row of the table, and whether the query counts agree."""
    turns = [
        (run_stampede(workload, "--threads", "1")[0], run_peer(DESQUE, workload)) for _ in range(repeats)
    ]
    ours, desque = (max(timings, key=lambda timing: timing.rate) for timings in zip(*turns, strict=True))
    ratios = sorted(own.rate / peer.rate for own, peer in turns)
    short = replace(workload, seconds=min(workload.seconds, SIMPY_REQUESTS / workload.rps))
    simpy = run_peer(SIMPY, short)
    # The peers' misses spend no time on the cache, so they are held against runs with no round trip.
    checks = [
        ("desque", desque, workload, "0s"),
        ("SimPy", simpy, short, "0s"),
        ("the timed run", ours, workload, "1ms"),
    ]
    row = (
        f"| {workload.name} | {workload.strategy} | {ours.cpu_s:.3f} | {desque.cpu_s:.2f} "
        f"| {statistics.median(ratios):,.1f}x ({ratios[0]:,.1f} to {ratios[-1]:,.1f}) | {workload.target:g}x "
        f"| {ours.rate / simpy.rate:,.0f}x |"
    )
    verdicts = [check_queries(*check) for check in checks]
    return row, all(verdicts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--quick", action="store_true", help="short runs, which check agreement but time nothing well"
    )
    parser.add_argument("--turns", type=int, default=5, help="how often each workload is timed")
    options = parser.parse_args()
    is_quick = options.quick
    for package, profile in (("stampede-sim", "release"), ("desque-peer", "peer")):
        build = ["cargo", "build", "--quiet", "-p", package, "--profile", profile, "--target-dir", "target"]
        subprocess.run(build, cwd=HERE.parent, check=True)
    workloads = [replace(each, seconds=2e6 / each.rps) if is_quick else each for each in WORKLOADS]
    results = [compare(workload, 1 if is_quick else options.turns) for workload in workloads]
    print(
        "| Workload | Strategy | stampede, CPU s | desque, CPU s | Against desque | Target | Against SimPy |"
    )
    print("|---|---|--:|--:|--:|--:|--:|")
    print("\n".join(row for row, _ in results))
    sys.exit(not all(is_alike for _, is_alike in results))


if __name__ == "__main__":
    main()
