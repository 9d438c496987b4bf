"""How long does a planner wait for a first answer, and for a large report to open?

    python benchmarks/app.py MAP.osm.pbf FEED.zip STREET OTHER_STREET [--report PAGE.html]

Headless Chromium drives the real app, and draws its map on the same processor. A first pass closes STREET,
and fills the cache. The second is timed, in a new folder and process, and closes the other street.
"""

import argparse
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import chromium, opened


def first_answer(browser: Browser, files: list[Path], street: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        for file in files:
            shutil.copy(file, folder)
        command = [sys.executable, "-m", "wayfolk", "app", folder, "--no-browser"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as app:
            try:
                return _timed(browser, app.stdout.readline().strip(), street)
            finally:
                app.send_signal(signal.SIGINT)


def _timed(browser: Browser, address: str, street: str) -> dict[str, float]:
    seconds = {}
    with opened(browser, address, width=1280) as page:
        page.set_default_timeout(600_000)

        def step(name: str, button: str | None, shown: str, within=page) -> None:
            started = time.perf_counter()
            if button:
                page.get_by_role("button", name=button, exact=True).click()
            within.locator(shown).wait_for()
            seconds[name] = time.perf_counter() - started

        step("From the files to the map", "Check the files", "#map[data-drawn]")
        step("Until the base has run", None, "text=Traffic in a day")
        page.get_by_placeholder("Find a street").fill(street)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Close it").click()
        page.get_by_label("How much of it").select_option(index=1)
        step("Until the change is on the map", "Close the street", "#map > .key >> text=closed")
        step("From Run to the finding", "Run and compare", "h1", page.frame_locator("iframe"))
        step("And on to its map", None, "#map[data-drawn]", page.frame_locator("iframe"))
    return seconds


def opening(browser: Browser, report: Path) -> tuple[float, float]:
    """Return the seconds until the page has loaded, and until its map is drawn."""
    started = time.perf_counter()
    with opened(browser, report.resolve().as_uri(), width=1280) as page:
        loaded = time.perf_counter()
        page.locator("#map[data-drawn]").wait_for()
        return loaded - started, time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", type=Path, nargs=2)
    parser.add_argument("streets", nargs=2)
    parser.add_argument("--report", type=Path, help="a run's report, to be opened five times")
    given = parser.parse_args()
    with chromium() as browser:
        first_answer(browser, given.files, given.streets[0])
        for step, seconds in first_answer(browser, given.files, given.streets[1]).items():
            print(f"{step}: {seconds:.1f} s")
        if given.report:
            loaded, drawn = map(
                statistics.median, zip(*(opening(browser, given.report) for _ in range(5)), strict=True)
            )
            megabytes = given.report.stat().st_size / 1e6
            print(f"A report of {megabytes:.1f} MB loads in {loaded:.1f} s, and has its map in {drawn:.1f} s")


if __name__ == "__main__":
    main()
