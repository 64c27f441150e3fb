#!/usr/bin/python3
"""Prints how long a page takes to open, until its first entry is drawn, in each headless browser.

Firefox is timed if geckodriver is on the PATH.
"""

import shutil
import sys
import time
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parent.parent / "tests/html"))

import browser  # noqa: E402


def seconds_to_open(driver: Any, page: Path) -> float:
    driver.get("about:blank")
    start = time.perf_counter()
    driver.get(page.resolve().as_uri())
    browser.wait_until_drawn(driver)
    return time.perf_counter() - start


def main() -> None:
    starters = {"Chromium": browser.chromium}
    if shutil.which("geckodriver"):
        starters["Firefox"] = browser.firefox
    times = []
    for name, start in starters.items():
        with start() as driver:
            seconds = min(seconds_to_open(driver, Path(sys.argv[1])) for _ in range(3))
        times.append(f"{seconds:.1f} s in {name}")
    print("opens in", " and ".join(times))


if __name__ == "__main__":
    main()
