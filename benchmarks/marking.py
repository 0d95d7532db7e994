"""How soon the next answer appears for a team with a large class, and in Formgrader."""

import argparse
import os
import random
import re
import shutil
import socket
import statistics
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

from eigenlab.commands.release import release
from eigenlab.course.folder import CourseFolder
from eigenlab.course.released import Released
from eigenlab.course.template import TEMPLATE, copy_course
from eigenlab.files import remove

from .classes import sample_sentences, store_class

_SCRIPTS = Path(sysconfig.get_path("scripts"))
_NOTEBOOK, _QUESTION = "spring", "why_three_zeros"
_IN_FORMGRADER = 3
# Tick an item, pause, press Enter, and time it until another answer has been painted.
_MARKER = """async (count) => {
  const press = (key) =>
    document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true}));
  const pause = (ms) => new Promise((done) => setTimeout(done, ms * (0.5 + Math.random())));
  const times = [];
  while (times.length < count) {
    await pause(1000);
    press("1");
    await pause(500);
    const shown = new Promise((done) =>
      new MutationObserver(done).observe(document.querySelector("#answer"), {childList: true}));
    const started = performance.now();
    press("Enter");
    await shown;
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    times.push(performance.now() - started);
  }
  window.times = times;
}"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    parser.add_argument("--markers", type=int, default=6)
    parser.add_argument("--answers", type=int, default=24, help="for each marker")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        course = _graded_class(Path(scratch, "course"), options.students)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        started = time.perf_counter()
        with _marking(course, options.markers) as links:
            print(f"{options.students} students; start-up {time.perf_counter() - started:.1f} s")
            for team, count in [(links, options.answers), (links[:1], 6)]:
                _show(f"eigenlab mark, {len(team)} at once", _mark(browser, team, count))
        _show("Formgrader, 1 at once", _formgrader(browser, course, Path(scratch)))


def _show(what: str, times: list[float]) -> None:
    slow = statistics.quantiles(times, n=20, method="inclusive")[-1]
    figures = f"median {statistics.median(times):.0f} ms, 95th percentile {slow:.0f} ms"
    print(f"{what}: next answer in {figures} ({len(times)} answers)", flush=True)


def _graded_class(root: Path, size: int) -> CourseFolder:
    """For spring.ipynb alone, with a written answer of their own from each student."""
    copy_course(TEMPLATE, root)
    remove(root / "source/pca/pca.ipynb")
    release(course := CourseFolder(root), "pca")
    sentences = sample_sentences()
    answers = {
        f"sample-{number}": {_QUESTION: " ".join(random.Random(number).sample(sentences, 4))}
        for number in range(size)
    }
    store_class(Released.load(course, "pca"), answers)
    return course


@contextmanager
def _marking(course: CourseFolder, markers: int) -> Iterator[list[str]]:
    command = [str(_SCRIPTS / "eigenlab"), "mark", "pca", "--no-browser", "--port=0"]
    command += [f"--marker=Sample {number}" for number in range(1, markers)]
    with subprocess.Popen(command, cwd=course.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            lines = takewhile(lambda line: "Ctrl+C" not in line, server.stdout or [])
            yield re.findall(r"http://\S+", "".join(lines))
        finally:
            server.terminate()


def _mark(browser: Browser, links: list[str], count: int) -> list[float]:
    pages = [browser.new_page() for _ in links]
    for page, link in zip(pages, links, strict=True):
        page.goto(f"{link}#notebook={_NOTEBOOK}&cell={_QUESTION}")
        page.wait_for_selector("#answer .cell")
    for page in pages:
        page.evaluate(f"void ({_MARKER})({count})")
    times = []
    for page in pages:
        while not (found := page.evaluate("window.times")):
            page.wait_for_timeout(500)
        times += found
    for page in pages:
        page.close()
    return times


def _formgrader(browser: Browser, course: CourseFolder, scratch: Path) -> list[float]:
    """Its quickest way: type the points, then Ctrl and full stop for the same box of the next."""
    with course.gradebook() as gradebook:
        first = min(handed.id for handed in gradebook.notebook_submissions(_NOTEBOOK, "pca"))
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    command = [str(_SCRIPTS / "jupyter-server"), "--allow-root", "--ip=127.0.0.1", f"--port={port}"]
    private = {f"JUPYTER_{name}_DIR": str(scratch / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    with subprocess.Popen(
        [*command, "--IdentityProvider.token=sample"],
        cwd=course.root,
        env=os.environ | private,
        stderr=subprocess.DEVNULL,
    ) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            page = browser.new_page()
            page.set_default_timeout(120_000)
            # A login on a page of Formgrader's own gives a cookie for that page alone.
            page.goto(f"http://127.0.0.1:{port}/api/status?token=sample")
            page.goto(f"http://127.0.0.1:{port}/formgrader/submissions/{first}/")
            return [_next_in_formgrader(page) for _ in range(_IN_FORMGRADER)]
        finally:
            server.terminate()


def _next_in_formgrader(page: Page) -> float:
    ready = "window.formgrader?.grades?.loaded && window.formgrader.comments.loaded"
    page.wait_for_function(ready)
    page.wait_for_timeout(600)  # for it to finish scrolling
    page.fill(f"#{_QUESTION}", "3")
    started = time.perf_counter()
    with page.expect_navigation(wait_until="commit"):
        page.keyboard.press("Control+.")
    page.wait_for_function(ready)
    return 1000 * (time.perf_counter() - started)


if __name__ == "__main__":
    main()
