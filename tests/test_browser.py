"""A student's and an instructor's day, in Chromium against a real JupyterLab.

Set EIGENLAB_SCREENSHOTS to a folder to keep the pictures.
"""

import contextlib
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from .support import BIN, RIGHT, insert

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
TOKEN = "sample-token"
PAYLOAD = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'><svg onload='window.ran = 1'></svg>"

needs_chromium = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("EIGENLAB_REQUIRE_BROWSER"),
    reason="skipped the browser tests, since Chromium is not installed",
)
pytestmark = [needs_chromium, pytest.mark.slow]
expect.set_options(timeout=60_000)


@pytest.fixture
def page():
    """A page that is offline, but for the test's own server. `page.outside` lists what it tried."""
    assert CHROMIUM, "Chromium is required here"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)
        page = browser.new_page(viewport={"width": 1200, "height": 800})
        page.set_default_timeout(60_000)
        page.outside = []
        page.route(
            lambda url: not url.startswith(("http://127.0.0.1", "file:")),
            lambda route: (page.outside.append(route.request.url), route.abort()),
        )
        yield page
        browser.close()


@contextlib.contextmanager
def jupyterlab(root, scratch):
    with socket.create_server(("127.0.0.1", 0)) as placeholder:
        port = placeholder.getsockname()[1]
    private = {f"JUPYTER_{name}_DIR": str(scratch / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    settings = scratch / "CONFIG/lab/user-settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false"}')
    command = [
        BIN / "jupyter-lab",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        f"--port={port}",
    ]
    command += [
        f"--IdentityProvider.token={TOKEN}",
        "--LabApp.news_url=",
        "--LabApp.extension_manager=readonly",
    ]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = {**os.environ, **private, "PATH": f"{BIN}:{os.environ['PATH']}"}
    with (
        (scratch / "lab.log").open("w") as log,
        subprocess.Popen(command, cwd=root, env=environment, stderr=log) as lab,
    ):
        try:
            url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 90
            while True:
                with contextlib.suppress(OSError), urllib.request.urlopen(f"{url}/api", timeout=5):
                    break
                assert lab.poll() is None and time.monotonic() < deadline
                time.sleep(0.3)
            yield url
        finally:
            lab.terminate()


def photograph(page, name):
    if folder := os.environ.get("EIGENLAB_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


def test_an_instructor_releases_autogrades_and_marks(pca, page, tmp_path):
    pca.hand_in_model(
        "sample-1", why_three_zeros="The ball has only $3$ coordinates, so $C$ has rank 3."
    )
    shutil.rmtree(pca.root / "release")
    (pca.root / "gradebook.db").unlink()
    with jupyterlab(pca.root, tmp_path) as url:
        page.set_viewport_size({"width": 1600, "height": 850})  # for Formgrader's wide layout
        page.goto(f"{url}/lab?token={TOKEN}")
        page.get_by_role("menuitem", name="Nbgrader").click()
        page.get_by_role("menuitem", name="Formgrader").click()
        formgrader = page.frame_locator("iframe")

        def press(row, column):
            formgrader.locator("tr", has_text=row).locator(f"td.{column} a").click()
            expect(formgrader.locator("#success-modal")).to_be_visible()
            formgrader.locator("#success-modal .modal-footer button").click()
            expect(formgrader.locator(".modal-backdrop")).to_have_count(0)

        press("pca", "assign")
        assert (pca.root / "release/pca/labkit/checks.py").exists()
        photograph(page, "formgrader")
        formgrader.locator("tr", has_text="pca").locator("td.num-submissions a").click()
        press("sample-1", "autograde")
        assert pca.standings()["sample-1"].score == 75

        formgrader.get_by_role("link", name="Manual Grading").click()
        for link in ("pca", "spring", "Submission #1"):
            formgrader.locator("td").get_by_role("link", name=link, exact=True).click()
        expect(formgrader.get_by_text("the six signals are linear functions")).to_be_visible()
        # The boxes do nothing until the page has fetched the marks and the comments.
        expect(formgrader.locator("#why_three_zeros.needs_manual_grade")).to_be_visible()
        expect(formgrader.locator("#why_three_zeros-comment[placeholder]")).to_be_visible()
        for field, value, saved in [
            ("", "3", "/api/grade/"),
            ("-comment", "And the cameras' own noise?", "/api/comment/"),
        ]:
            box = formgrader.locator(f"#why_three_zeros{field}")
            with page.expect_response(lambda response, saved=saved: saved in response.url):
                box.fill(value)
                box.blur()
        page.wait_for_timeout(1000)
        box.evaluate("box => box.scrollIntoView({block: 'center'})")
        photograph(page, "marking")

        page.goto(f"{url}/formgrader/manage_submissions/pca")
        page.locator("td.generate-feedback a").click()
        expect(page.locator("#success-modal")).to_be_visible()

    row = pca.exported()["sample-1"]
    assert (row["why_three_zeros"], row["score"]) == ("3", "78")
    feedback = pca.root / "feedback/sample-1/pca/spring.html"
    from_button = feedback.read_text()
    pca.ok("feedback")
    assert feedback.read_text() == from_button
    page.goto(feedback.as_uri())
    expect(page.get_by_text("And the cameras' own noise?")).to_be_visible()
    assert page.locator("math[display=block] mfrac").first.bounding_box()["height"] > 15
    page.set_viewport_size({"width": 390, "height": 800})
    pca.ok("report")
    for path in (feedback, pca.root / "reports/pca.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert page.outside == []


def test_nothing_that_a_student_wrote_runs_as_script(small, page, tmp_path):
    links = "[a](javascript:window.ran=1) [b](evil.html) ![c](https://example.org/c.png) "
    written = f"{PAYLOAD} {links} $\\text{{{PAYLOAD}}}$ <input class='score' id='explain'> THE END"
    outputs = (
        "from IPython.display import HTML, SVG, Javascript, Latex, Markdown, display\n"
        f"text = {PAYLOAD!r}\nprint(text)\n"
        "display(HTML(text), Markdown(text), Latex(text), Javascript('window.ran = 1'))\n"
        "display({'image/svg+xml': text}, {'image/png': '\">' + text}, raw=True)\nraise ValueError(text)"
    )
    small.hand_in("sample", insert(small.filled(RIGHT | {"explain": written}), "double", outputs))
    small.grade()
    small.mark("sample", 1, PAYLOAD)
    with small.gradebook() as gradebook:
        gradebook.update_or_create_student("sample", first_name=PAYLOAD, last_name=PAYLOAD)
        submission = gradebook.find_submission_notebook("work", "hw", "sample").id
    small.ok("feedback")
    # The page's own policy would stop a script, so take that away and test what is beneath it.
    feedback = small.root / "feedback/sample/hw/work.html"
    feedback.write_text(feedback.read_text().replace("Content-Security-Policy", "Nothing"))

    with jupyterlab(small.root, tmp_path) as url:
        for address in (
            f"{url}/formgrader/submissions/{submission}/?token={TOKEN}",
            feedback.as_uri(),
        ):
            page.goto(address, wait_until="networkidle")
            expect(page.get_by_text("THE END")).to_be_visible()
            assert page.evaluate("window.ran") is None
            assert (
                page.locator("[href^=javascript], [href*=evil], [onerror], [onload]").count() == 0
            )
            assert page.locator("#explain").count() == address.startswith("http")
    assert page.outside == []
