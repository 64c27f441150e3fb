#!/usr/bin/env python3
"""Scores takt profile on real programs, and on loops that time themselves."""

import argparse
import json
import os
import random
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

TIMED = Path(__file__).parent / "timed"
LIMITS = {"dot": "core", "sift": "branches", "shift": "core", "hash": "core", "chase_l2": "L2",
          "chase_l3": "L3", "chase_memory": "memory", "sweep": "memory", "gather": "memory"}
QUERY = """create table t(a integer primary key, b, c);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 800000)
insert into t select i, i * 7919 % 100003, printf('%x', i * 2654435761 % 1000003) from n;
create index by_b on t(b);
select count(*), sum(u.a) from t join t as u on t.a = u.b;
select c, count(*) from t group by c order by 2 desc limit 3;"""
SCRIPT = """
def steps(n):
    count = 0
    while n != 1:
        n = 3 * n + 1 if n % 2 else n // 2
        count += 1
    return count
lengths = {}
for i in range(1, 150000):
    lengths.setdefault(steps(i), []).append(str(i))
print(max(lengths))"""


class Run(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def run(*command: object) -> Run:
    with tempfile.TemporaryFile() as out, tempfile.NamedTemporaryFile("r") as peak:
        start = time.monotonic()
        subprocess.run(["/usr/bin/time", "-f", "%M", "-o", peak.name, *map(str, command)],
                       stdin=subprocess.DEVNULL, stdout=out, check=True,
                       env={**os.environ, "PYTHONHASHSEED": "1"})
        seconds = time.monotonic() - start
        out.seek(0)
        return Run(seconds, int(peak.read()) / 1024, out.read(100).decode(errors="replace"))


def write_text(path: Path, megabytes: int) -> None:
    """Lines of words with the skewed frequencies of a language."""
    dice = random.Random(1)
    words = ["".join(dice.choices("etaoinshrdlucmfwyp", k=dice.randint(2, 9)))
             for _ in range(30000)]
    picks = dice.choices(words, [1 / (rank + 1) for rank in range(len(words))],
                         k=megabytes * 160000)
    path.write_text("".join(" ".join(picks[i:i + 8]) + "\n" for i in range(0, len(picks), 8)))


def programs(folder: Path) -> dict[str, list[object]]:
    small, large, dgemm = folder / "small.txt", folder / "large.txt", folder / "dgemm"
    if not dgemm.exists():
        write_text(small, 2)
        write_text(large, 16)
        run("gcc", "-O2", TIMED / "dgemm.c", "-l:libopenblas.so.0", "-o", dgemm)
    return {"gzip": ["gzip", "-c", large],
            "xz": ["xz", "-T1", "-c", small],
            "zstd": ["zstd", "-q", "-12", "-c", large],
            "sort": ["env", "LC_ALL=C", "sort", "--parallel=1", *[large] * 5],
            "sha256sum": ["sha256sum", *[large] * 25],
            "sqlite3": ["sqlite3", ":memory:", QUERY],
            "python3": ["/usr/bin/python3", "-c", SCRIPT],
            "dgemm": ["env", "OPENBLAS_NUM_THREADS=1", dgemm]}


def other_programs(folder: Path) -> dict[str, list[object]]:
    programs(folder)
    large = folder / "large.txt"
    go_source = Path(run("go", "env", "GOROOT").output.strip()) / "src"
    count = "{ for (i = 1; i <= NF; i++) seen[$i]++ } END { print length(seen) }"
    return {"bzip2": ["bzip2", "-c", large],
            "lz4": ["lz4", "-9", "-c", large],
            "perl": ["perl", "-ne", r"$seen{$_}++ for /\w+/g", large, large],
            "awk": ["mawk", count, *[large] * 4],
            "grep": ["env", "LC_ALL=C", "grep", "-cE", "[aeiou]{3}[a-z]* .*(t[ao]|ss)$",
                     *[large] * 16],
            "openssl": ["openssl", "enc", "-des-ede3-cbc", "-K", "1" * 48, "-iv", "2" * 16,
                        "-in", large],
            "gofmt": ["env", "GOMAXPROCS=1", "gofmt", "-l", go_source / "net", go_source / "math"]}


def unseen_programs(folder: Path) -> dict[str, list[object]]:
    """Those that the models are not tuned on."""
    programs(folder)
    small, large, packed = folder / "small.txt", folder / "large.txt", folder / "large.txt.bz2"
    run("bzip2", "-kf", large)
    plain: list[object] = ["env", "LC_ALL=C"]
    return {"bunzip2": ["bzip2", "-dc", packed, packed],
            "cut": [*plain, "cut", "-d", " ", "-f", "2,5", *[large] * 16],
            "fmt": [*plain, "fmt", large, large],
            "ptx": [*plain, "ptx", small],
            "b2sum": ["b2sum", *[large] * 40],
            "factor": ["factor", *range(10**24, 10**24 + 300)],
            "objdump": ["objdump", "-d", "/usr/bin/python3"],
            "shuf": ["shuf", "--random-source", large, "-i", "1-4000000"]}


def profile(takt: list[str], report: Path, runs: int, command: list[object]) -> tuple[Run, Any]:
    cost = run(*takt, "--json", "-o", report, "--runs", runs, "--", *command)
    return cost, json.loads(report.read_text())


def error_text(ours: float | None, true: float | None) -> str:
    return f"{ours / true - 1:+.0%}" if ours and true else "none"


def score_programs(takt: list[str], folder: Path, names: list[str],
                   commands: dict[str, list[object]]) -> None:
    print("| Program | Explained | Predicted against observed | Alone | Profiled | Target | MB |\n"
          "|---|--:|--:|--:|--:|--:|--:|")
    errors = []
    for name, command in commands.items():
        if names and name not in names:
            continue
        alone = run(*command)
        cost, _ = profile(takt, folder / f"{name}.1.json", 1, command)
        _, report = profile(takt, folder / f"{name}.2.json", 2, command)
        predicted, observed = report["predicted_cycles"], report["observed_cycles"]
        errors.append(abs(predicted / observed - 1) if predicted else 1)
        print(f"| {name} | {report['explained']:.0%} | {error_text(predicted, observed)} | "
              f"{alone.seconds:.2f} s | {cost.seconds:.2f} s | {1.3 * alone.seconds + 0.5:.2f} s | "
              f"{cost.megabytes:.0f} |", flush=True)
    print(f"\nMean error: {statistics.fmean(errors):.0%}. MB is the larger of takt's and the "
          "program's.")


def score_loops(takt: list[str], folder: Path, names: list[str]) -> None:
    program = folder / "profiled"
    run("gcc", "-O2", "-g", "-fno-tree-vectorize", TIMED / "profiled.c", "-o", program)
    print("| Loop | Alone | Profiled | `observed` | With `--runs 2` | `cycles` | `limited_by` |\n"
          "|---|--:|--:|--:|--:|--:|---|")
    for name, limit in LIMITS.items():
        if names and name not in names:
            continue
        alone = float(run(program, name).output)
        loops, timings = [], []
        for runs in (1, 2):
            cost, report = profile(takt, folder / f"{name}.{runs}.json", runs, [program, name])
            timings.append(float(cost.output))
            loops.append(next(region for region in report["regions"]
                              if region["function"] == name.split("_")[0] and region["trips"]))
        found = loops[0]["limited_by"]
        print(f"| {name} | {alone:.2f} | {timings[0]:.2f} | "
              f"{error_text(loops[0]['observed'], timings[0])} | "
              f"{error_text(loops[1]['observed'], timings[1])} | "
              f"{error_text(loops[0]['cycles'], alone)} | "
              f"{found if found == limit else f'{found}, not {limit}'} |", flush=True)
    print("\n`observed` is against the loop's own timing in the same run, and `cycles` against "
          "that alone.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["programs", "others", "unseen", "loops"])
    parser.add_argument("names", nargs="*", help="only these")
    parser.add_argument("--takt", default="build/takt")
    parser.add_argument("--model", help="a CPU file, as from takt calibrate")
    parser.add_argument("--keep", type=Path, help="a folder for the inputs and the reports")
    arguments = parser.parse_args()
    takt = [arguments.takt, "profile", *(["--model", arguments.model] if arguments.model else [])]
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(exist_ok=True)
        if arguments.set == "loops":
            score_loops(takt, folder, arguments.names)
        else:
            sets = {"programs": programs, "others": other_programs, "unseen": unseen_programs}
            score_programs(takt, folder, arguments.names, sets[arguments.set](folder))


if __name__ == "__main__":
    main()
