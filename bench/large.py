#!/usr/bin/env python3
"""Times takt on large inputs, and prints that table of docs/performance.md.

It makes them from LLVM's libraries, and needs 2 GB in the temporary folder.
"""

import argparse
import itertools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from speed import LIBRARIES, Cost, run_with_memory

LLVM = Path("/usr/lib/llvm-22/lib")
CLANG_LIBRARY = LLVM / "libclang-cpp.so.22.1"
KERNEL = """float sum_of_squares(const float *a, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * a[i];
  return sum;
}"""


def make_disassembly(folder: Path) -> Path:
    command = ["objdump", "-d", "--no-show-raw-insn", str(CLANG_LIBRARY)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as objdump:
        assert objdump.stdout is not None
        text = "".join(objdump.stdout.readlines(50_000_000))
        objdump.kill()
    path = folder / "disassembly.txt"
    path.write_text(text)
    return path


def make_listing(disassembly: Path) -> Path:
    """Its plain instructions, as a compiler would list them, with a loop in every hundred."""
    plain = re.finditer(r"^ +\w+:\t(?!j|call|nop|cs|data16|notrack|rep|\(bad)([^#<\n]*)",
                        disassembly.read_text(), re.MULTILINE)
    lines = ['\t.file 1 "a.c"']
    for n, instruction in enumerate(itertools.islice(plain, 365_000)):
        lines += {0: ["\tret", f"\t.type f{n}, @function", f"f{n}:"], 40: [f".L{n}:"],
                  55: [f"\tjne .L{n - 15}"]}.get(n % 100, [])
        lines += [f"\t.loc 1 {n // 3 + 1} 7 is_stmt 0 view .LVU{n}", f"\t{instruction[1]}"]
    path = disassembly.with_name("listing.s")
    path.write_text("\n".join(lines) + "\n")
    return path


def make_debug_binary(folder: Path) -> Path:
    """LLVM's code and symbols, and the C++ library's debug information many times over."""
    types, kernel, binary = folder / "types.o", folder / "kernel.o", folder / "debug"
    for language, source, output in (("c++", "#include <bits/stdc++.h>\n", types),
                                     ("c", KERNEL, kernel)):
        subprocess.run(["gcc", "-x", language, "-O2", "-g", "-fno-eliminate-unused-debug-types",
                        "-c", "-", "-o", output], input=source, text=True, check=True)
    copies = 1_000_000_000 // debug_bytes(types) + 1
    subprocess.run(["ld.lld-22", "-O0", "-o", binary, "-e", "sum_of_squares", "--eh-frame-hdr",
                    "--unresolved-symbols=ignore-all", "--noinhibit-exec", "-z", "muldefs",
                    *[types] * copies, kernel, "--whole-archive",
                    *sorted(LLVM.glob("libLLVM*.a"))], check=True, stderr=subprocess.DEVNULL)
    return binary


def make_rebuilds(folder: Path) -> list[Path]:
    """LLVM linked twice, behind a function whose size differs, so that all other code moves."""
    libraries = []
    for level in ("-O2", "-O3"):
        kernel, library = folder / "kernel.o", folder / f"rebuilt{level}.so"
        subprocess.run(["gcc", "-x", "c", level, "-fPIC", "-c", "-", "-o", kernel], input=KERNEL,
                       text=True, check=True)
        subprocess.run(["ld.lld-22", "-shared", "-Bsymbolic", "-o", library, "--eh-frame-hdr",
                        "--noinhibit-exec", "-z", "muldefs", kernel, "--whole-archive",
                        *sorted(LLVM.glob("libLLVM*.a"))], check=True, stderr=subprocess.DEVNULL)
        libraries.append(library)
    return libraries


def debug_bytes(path: Path) -> int:
    sizes = subprocess.run(["size", "-A", path], capture_output=True, text=True, check=True).stdout
    return sum(int(size) for size in re.findall(r"^\.debug_\w+ +(\d+)", sizes, re.MULTILINE))


class Table:
    def __init__(self, takt: Path, earlier: Path | None) -> None:
        self.takt, self.earlier = takt, earlier
        print("| Work | Time | Memory | Beside |\n|---|--:|--:|---|")

    def cost(self, *arguments: str | Path) -> Cost:
        costs = [run_with_memory([self.takt, *arguments]) for _ in range(2)]
        return min(costs, key=lambda cost: cost.seconds)

    def row(self, title: str, *arguments: str | Path, beside: tuple[str, Cost] | None = None,
            page: Path | None = None) -> Cost:
        cost = self.cost(*arguments)
        notes = [f"{cost.seconds / beside[1].seconds:.1f} times {beside[0]}"] if beside else []
        if page:
            notes.append(f"a page of {page.stat().st_size / 1e6:.1f} MB")
            opening = Path(__file__).with_name("opening.py")
            notes.append(subprocess.check_output([opening, page], text=True).strip())
        elif self.earlier:
            try:
                old = run_with_memory([self.earlier, *arguments])
                notes.append(f"{old.seconds / cost.seconds:.1f} times as fast as the earlier "
                             f"takt, which took {old.megabytes:.0f} MB")
            except subprocess.CalledProcessError:
                notes.append("the earlier takt fails")
        print(f"| {title} | {cost.seconds:.2f} s | {cost.megabytes:.0f} MB | {'; '.join(notes)} |",
              flush=True)
        return cost


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--takt", type=Path, default=Path("build/takt"))
    parser.add_argument("--earlier", type=Path, help="another build, to time on the same inputs")
    arguments = parser.parse_args()
    table = Table(arguments.takt, arguments.earlier)
    cpu = ("--cpu", "znver3")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        page = folder / "page.html"
        for library in (Path(LIBRARIES[2]), CLANG_LIBRARY):
            text = table.row(f"Every loop of {library.name}", *cpu, library)
            table.row("Its page", *cpu, library, "--html", page, beside=("the text", text),
                      page=page)
        table.row("`--json --summary` of libc", *cpu, LIBRARIES[0], "--json", "--summary")
        library = (LLVM / "libLLVM.so").resolve()
        table.row("Every loop of libLLVM.so", *cpu, library)
        table.row("`compare` of it and a copy", "compare", *cpu, library,
                  shutil.copy(library, folder))
        table.row("`compare` of two links of it, one function apart", "compare", *cpu,
                  *make_rebuilds(folder))
        disassembly = make_disassembly(folder)
        table.row("50 MB of `objdump -d`, without bytes", *cpu, disassembly)
        listing = make_listing(disassembly)
        text = table.row(f"A listing of {listing.stat().st_size / 1e6:.0f} MB", *cpu, listing)
        table.row("`takt osaca` of it", "osaca", "--arch", "ZEN3", listing, beside=("that", text))
        binary = make_debug_binary(folder)
        table.row(f"`--function` in {binary.stat().st_size / 1e9:.1f} GB with debug information",
                  *cpu, binary, "--function", "sum_of_squares")


if __name__ == "__main__":
    main()
