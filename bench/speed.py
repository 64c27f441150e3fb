#!/usr/bin/env python3
"""Times takt beside llvm-mca on the same inputs, and prints the tables of docs/performance.md.

By default the blocks are distinct basic blocks of this system's x86-64 C and C++ libraries.
"""

import argparse
import csv
import itertools
import os
import random
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import peer

LIBC = "/usr/lib/x86_64-linux-gnu/libc.so.6"
LIBRARIES = [LIBC, "/usr/lib/x86_64-linux-gnu/libm.so.6",
             "/usr/lib/x86_64-linux-gnu/libstdc++.so.6",
             "/usr/lib/llvm-22/lib/libclang-cpp.so.22.1"]
MOST_LINES = 1_200_000  # Of each library's listing.
LISTED_BLOCKS = 25_000  # Those that the listings are made from.
PEER_BLOCKS = 4000  # llvm-mca gets a sample, since it would take minutes over all of them.


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def best_time(command: Sequence[str | Path], repeats: int = 3) -> float:
    """The least wall-clock time of some runs: other work on the machine only ever adds to it."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def best_times(*commands: Sequence[str | Path], rounds: int, repeats: int = 1) -> list[float]:
    """The same for several commands in turn, so that a noisy spell falls on all of them."""
    times = [[best_time(command, repeats) for command in commands] for _ in range(rounds)]
    return [min(column) for column in zip(*times)]


def run_with_memory(command: Sequence[str | Path]) -> Cost:
    """Through GNU time, since a child of this process would start with this one's peak."""
    start = time.perf_counter()
    result = subprocess.run(["time", "-f", "%M", *command], stdout=subprocess.DEVNULL,
                            stderr=subprocess.PIPE, check=True)
    return Cost(time.perf_counter() - start, int(result.stderr.split()[-1]) * 1024 / 1e6)


def library_blocks() -> list[str]:
    """Straight-line runs of ordinary instructions, as hex, in a fixed random order."""
    ends_block = re.compile(r"j|call|ret|notrack|ud2|hlt|int3|syscall|<unknown>")
    unusual = re.compile(r"^(f|k|x(begin|end|test|abort|save|rstor)|lock|rep|cpuid|endbr)"
                         r"|%zmm|%k\d|mm(1[6-9]|[23]\d)")
    blocks: set[str] = set()
    for library in LIBRARIES:
        # Where it finds a separate debug file, it lists that one, which has no code.
        command = ["llvm-objdump-22", "-d", f"--debug-file-directory={os.devnull}", library]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as objdump:
            listing = "".join(itertools.islice(objdump.stdout or [], MOST_LINES))
            objdump.terminate()
        found = re.findall(r"^ +\w+: ([0-9a-f ]+)\t(.*)", listing, re.MULTILINE)
        for ends, group in itertools.groupby(found, lambda line: bool(ends_block.match(line[1]))):
            lines = list(group)
            if not ends and not any(unusual.search(text) for _, text in lines):
                blocks.add("".join(code for code, _ in lines).replace(" ", ""))
    ordered = sorted(blocks)
    random.Random(1).shuffle(ordered)
    return ordered


def table_blocks(path: Path) -> list[str]:
    with path.open() as file:
        return list(dict.fromkeys(row["hex"] for row in csv.DictReader(file)))


class Benchmark:
    def __init__(self, takt: Path, cpu: str, blocks: list[str], folder: Path) -> None:
        self.takt, self.cpu, self.blocks, self.folder = takt, cpu, blocks, folder
        self.texts = peer.disassemble(peer.X86, self.blocks[:LISTED_BLOCKS])
        self.mca = peer.mca_command(peer.X86, cpu)

    def write(self, name: str, text: str, copies: int = 1, head: str = "") -> Path:
        path = self.folder / name
        with path.open("w") as file:
            file.writelines([head, *itertools.repeat(text, copies)])
        return path

    def batch(self, rows: int, *options: str) -> list[str | Path]:
        """Passes over all blocks for at least `rows` rows."""
        copies = -(-rows // len(self.blocks))
        table = self.write(f"blocks{copies}.csv", "\n".join(self.blocks) + "\n", copies, "hex\n")
        return [self.takt, "batch", table, "--cpu", self.cpu, *options]

    def analyze(self, *arguments: str | Path) -> list[str | Path]:
        return [self.takt, "--cpu", self.cpu, *arguments]

    def region(self, instructions: int) -> Path:
        lines = itertools.cycle(line for text in self.texts for line in text.splitlines()
                                if line.strip()[:1].isalpha())
        return self.write("region.s", "\n".join(itertools.islice(lines, instructions)) + "\n")

    def loops(self, count: int) -> Path:
        bodies = itertools.islice(itertools.cycle(self.texts), count)
        return self.write("loops.s", "".join(f"f{i}:\n.L{i}:\n{body}\tjne .L{i}\n\tret\n"
                                             for i, body in enumerate(bodies)))

    def listing(self, functions: int) -> Path:
        bodies = itertools.islice(itertools.cycle(self.texts), functions)
        return self.write("listing.s", "".join(f"f{i}:\n{body}\tret\n"
                                               for i, body in enumerate(bodies)),
                          head=".L0:\n\tdec %eax\n\tjne .L0\n\tret\n")

    def throughput(self) -> None:
        sample = self.write("sample.s", peer.marked_regions(self.texts[:PEER_BLOCKS]))
        rows = len(self.blocks)  # Each once, so that no table gains from a repeat.
        engines = ("bounds", "simulate")
        *times, theirs = best_times(
            *(self.batch(rows, "--engine", engine, "--jobs", "1") for engine in engines),
            [*self.mca, sample], rounds=7)
        theirs /= min(len(self.texts), PEER_BLOCKS)
        for engine, seconds in zip(engines, times):
            ours = seconds / rows
            print(f"| `batch --engine {engine}`, one thread | {1e6 * ours:.2f} µs a block "
                  f"| {1e6 * theirs:.0f} µs | {theirs / ours:.0f} times |")

    def threads(self) -> None:
        one, two = (self.batch(100_000, "--jobs", jobs) for jobs in "12")
        outputs = [subprocess.run(c, capture_output=True, check=True).stdout for c in (one, two)]
        sameness = "identical" if outputs[0] == outputs[1] else "DIFFERENT"
        slow, fast = best_times(one, two, rounds=7)
        print(f"| `batch --jobs 2` | {sameness} output | | {slow / fast:.2f} times one thread |")

    def whole_runs(self) -> None:
        small = Path(__file__).parent.parent / "examples/dot.s"
        ours, theirs = best_times(self.analyze(small), [*self.mca[:3], small],
                                  rounds=10, repeats=10)
        print(f"| One small file, full report | {1e3 * ours:.1f} ms "
              f"| {1e3 * theirs:.1f} ms | {theirs / ours:.1f} times |")
        print(f"| Every loop of libc | {best_time(self.analyze(LIBC)):.2f} s | | |")
        itself = best_time([self.takt, "compare", "--cpu", self.cpu, LIBC, LIBC])
        print(f"| `compare` of libc with itself | {itself:.2f} s | | |")

        region = self.region(50_000)
        ours, theirs = best_times(self.analyze(region), [*self.mca, region], rounds=3)
        memory = run_with_memory(self.analyze(region)).megabytes
        print(f"| A region of 50,000 instructions | {ours:.2f} s, {memory:.0f} MB "
              f"| {theirs:.1f} s | {theirs / ours:.0f} times |")

        few, many = (run_with_memory(self.batch(rows, "--engine", "bounds"))
                     for rows in (100_000, 10_000_000))
        print(f"| Ten million rows through `batch` | {many.seconds:.0f} s, {many.megabytes:.0f} MB "
              f"({few.megabytes:.0f} MB for 100,000) | | |")

    def scaling(self) -> None:
        print("\n| Input | 1 times | 10 times | 100 times |\n|---|--:|--:|--:|")
        for title, make, size in (("A region of 2,000 instructions", self.region, 2000),
                                  ("A listing of 2,000 functions", self.listing, 2000),
                                  ("500 loops", self.loops, 500)):
            costs = [run_with_memory(self.analyze(make(size * scale))) for scale in (1, 10, 100)]
            cells = (f"{1e3 * cost.seconds:,.0f} ms, {cost.megabytes:.0f} MB" for cost in costs)
            print(f"| {title} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--takt", type=Path, default=Path("build/takt"))
    parser.add_argument("--cpu", default="znver3")
    parser.add_argument("--blocks", type=Path, help="time only batches, on this CSV file of hex")
    arguments = parser.parse_args()
    blocks = table_blocks(arguments.blocks) if arguments.blocks else library_blocks()
    with tempfile.TemporaryDirectory() as folder:
        # A copy, as installing makes: the linker's own file is cached in small pieces, and so
        # starts more slowly than any program that was read from the disk.
        takt = Path(shutil.copy(arguments.takt, folder))
        benchmark = Benchmark(takt, arguments.cpu, blocks, Path(folder))
        instructions = sum(text.count("\n") for text in benchmark.texts) / len(benchmark.texts)
        print(f"{len(benchmark.blocks):,} blocks of {instructions:.1f} instructions on average, "
              f"for {arguments.cpu}, on {os.cpu_count()} cores\n")
        print("| Work | takt | llvm-mca 22 | Ratio |\n|---|--:|--:|--:|")
        benchmark.throughput()
        benchmark.threads()
        if not arguments.blocks:
            benchmark.whole_runs()
            benchmark.scaling()


if __name__ == "__main__":
    main()
