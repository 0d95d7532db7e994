"""Each assignment, done as a student does it: from the released zip, in JupyterLab in Chromium.

Set EIGENLAB_SCREENSHOTS to a folder to keep a picture of every figure, in both themes.
"""

import json
import os
import re
import zipfile
from dataclasses import dataclass
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from eigenlab.authoring.samples import model_answers

from .test_browser import TOKEN, jupyterlab, needs_chromium, page, photograph  # noqa: F401

pytestmark = [needs_chromium, pytest.mark.slow]


@dataclass
class Homework:
    function: str
    wrong: str
    cause: str
    points: float
    before: list[str]  # the cells to run first
    maker: str  # the cell that makes a result with the function
    users: list[str]  # those that make, from that result, what the drawing and the slider need
    drawing: str
    draw: str
    slider: str


HOMEWORK = {
    "pca": Homework(
        "standardise",
        "def standardise(X):\n    return (X - X.mean(0)) / (X.std(0, ddof=1) + 1e-9)",
        "dividing by n − 1",
        6,
        ["pca-setup", "pca-load", "covariance_matrix", "pca_function", "reconstruct"],
        "pca-standardised-image",
        ["pca-run-pca-cell"],
        "draw_eigenvectors",
        "panel.imshow(digit_axes[:, index].reshape(28, 28), 'RdBu_r')",
        "pca-slide-k",
    ),
    "nmf": Homework(
        "kl_update",
        "def kl_update(X, W, H, eps=1e-4):\n"
        "    H = H * (W.T @ (X / (W @ H + eps))) / (W.sum() + eps)\n"
        "    return W * (X / (W @ H + eps) @ H.T) / (H.sum() + eps), H",
        "Each component needs its own sum",
        19,
        ["nmf-setup", "nmf-load", "nmf-shapes", "nmf-loop-cell"],
        "test_kl_update_mnist_rank_10",
        [],
        "draw_components",
        "panel.imshow((W_ten[7, index] * H_ten[index]).reshape(28, 28), 'gray_r')",
        "nmf-watch-the-strokes",
    ),
}
GRID = "figure, grid = plt.subplots(2, 3)\nfor index, panel in enumerate(grid.flat):\n    "


class Lab:
    """One open notebook, whose cells are known by their ids."""

    def __init__(self, tab, url, path):
        self.page, self.url = tab, f"{url}/lab/tree/{path.name}?token={TOKEN}"
        self.ids = [cell.id for cell in nbformat.read(path, 4).cells]

    def open(self):
        self.page.goto(self.url)
        expect(self.page.get_by_text("| Idle")).to_be_visible()

    def command(self, name, **arguments):
        self.page.evaluate(
            "async a => { await jupyterapp.commands.execute(...a) }", [name, arguments]
        )

    def cell(self, name):
        return self.page.locator(".jp-Notebook .jp-Cell").nth(self.ids.index(name))

    def output(self, name):
        return self.cell(name).locator(".jp-OutputArea")

    def run(self, name, typed=None):
        self.cell(name).locator(".cm-line").first.click()
        if typed:
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(typed)
        self.command("notebook:run-cell")
        return self.output(name)

    def add_below(self, name, new):
        self.cell(name).locator(".cm-line").first.click()
        self.command("notebook:insert-cell-below")
        self.ids.insert(self.ids.index(name) + 1, new)

    def last_cell(self):
        self.command("docmanager:save")
        return self.run(self.ids[-1])

    def move_slider(self, name, pixels):
        picture = self.output(name).locator("img")
        before, slider = picture.get_attribute("src"), self.output(name).locator("input")
        slider.click(position={"x": pixels, "y": 5})
        expect(picture).not_to_have_attribute("src", before)
        clicked = picture.get_attribute("src")
        slider.press("ArrowRight")
        expect(picture).not_to_have_attribute("src", clicked)
        assert picture.evaluate("async img => (await img.decode(), img.naturalWidth)") > 500

    def photograph_figures(self):
        for theme in (
            ("Light", "Dark") if (folder := os.environ.get("EIGENLAB_SCREENSHOTS")) else ()
        ):
            self.command("apputils:change-theme", theme=f"JupyterLab {theme}")
            expect(self.page.locator(f"body[data-jp-theme-name$={theme}]")).to_have_count(1)
            expect(self.page.locator("#jupyterlab-splash")).to_have_count(0)
            for name in self.ids:
                if self.output(name).locator("img").count():
                    self.output(name).screenshot(path=Path(folder, f"{theme}-{name}.png"))


def settle_in(scratch):
    """Let the test reach JupyterLab's commands, and every cell."""
    settings = scratch / "CONFIG/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')
    config = {"LabApp": {"expose_app_in_browser": True}}
    (scratch / "CONFIG/jupyter_lab_config.json").write_text(json.dumps(config))


def nearly_done(course, into, blank):
    """The unzipped assignment, with every answer but these. Returns its folder and the answers."""
    with zipfile.ZipFile(course.root / f"release/{course.assignment}.zip") as archive:
        archive.extractall(into)
    folder, answers = into / course.assignment, {}
    for master in course.released().masters:
        answers |= model_answers(master)
        notebook = nbformat.read(folder / f"{master.name}.ipynb", 4)
        for cell in notebook.cells:
            if cell.id in answers and cell.id not in blank:
                cell.source = answers[cell.id]
        nbformat.write(notebook, folder / f"{master.name}.ipynb")
    return folder, answers


@pytest.mark.parametrize("assignment", HOMEWORK)
def test_a_student_does_the_homework(assignment, request, page, tmp_path, monkeypatch):  # noqa: F811
    course, work = request.getfixturevalue(assignment), HOMEWORK[assignment]
    folder, answers = nearly_done(course, tmp_path / "home", [work.function, work.drawing])
    check = f"test_{work.function}"

    def hand_in(student):
        for path in folder.glob("*.ipynb"):
            course.hand_in(student, path.read_bytes(), path.name)

    settle_in(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with jupyterlab(folder, tmp_path) as url:
        lab = Lab(page, url, folder / f"{assignment}.ipynb")
        lab.open()
        hints = page.locator(".jp-MarkdownCell", has_text="Exercise 1").locator("summary")
        expect(hints.last).to_be_hidden()
        hints.first.click()
        expect(hints.last).to_be_visible()
        for name in work.before:
            lab.run(name)
        expect(lab.run(check)).to_contain_text("not attempted")
        lab.run(work.function, work.wrong)
        expect(lab.run(check)).to_contain_text(work.cause)
        photograph(page, f"check-{assignment}")
        expect(lab.run(work.maker)).to_contain_text("does not pass its check yet")
        lab.command("docmanager:save")
        hand_in("hasty")

        lab.run(work.function, answers[work.function])
        expect(lab.run(check)).to_contain_text(f"✓ {work.function}: right so far.")
        number = re.search(r"\[\d+\]", lab.cell(work.maker).locator(".jp-InputPrompt").inner_text())
        drawing = f"needs({work.function!r})\n{GRID}{work.draw}"
        stopped = lab.run(*work.users) if work.users else lab.run(work.drawing, drawing)
        expect(stopped).to_contain_text(f"before you changed {work.function}")
        expect(stopped).to_contain_text(f"Run cell {number[0]}")
        for name in [work.maker, *work.users]:
            expect(lab.run(name)).not_to_contain_text("waits")

        for broken, said in [(GRID + "1 / 0", "did not run to the end"), ("x = 1", "no figure")]:
            lab.run(work.drawing, broken)
            expect(summary := lab.last_cell()).to_contain_text(said)
            expect(summary).to_contain_text("1 answer is unfinished")
        expect(lab.run(work.drawing, drawing).locator("img")).to_have_count(1)
        lab.add_below(work.drawing, "scratch")
        expect(lab.run("scratch", "plt.plot([1, 2, 4])").locator("img")).to_have_count(1)
        expect(lab.run(work.slider).locator("img")).to_have_count(1)
        lab.move_slider(work.slider, 5)

        lab.command("docmanager:save")
        lab.command("notebook:shutdown-kernel")
        lab.open()
        expect(lab.output(work.slider).locator("img")).to_be_visible()
        expect(lab.output(work.slider)).not_to_contain_text("Error")
        lab.move_slider(work.slider, 60)
        lab.command("notebook:run-all-cells")
        expect(lab.last_cell()).to_contain_text(f"{assignment}.ipynb is ready to hand in.")
        expect(page.locator(".jp-OutputArea", has_text=re.compile("waits|Error|✗"))).to_have_count(
            0
        )
        expect(lab.output(work.drawing).locator("img")).to_have_count(1)
        hand_in("careful")
        lab.photograph_figures()

    standings = course.grade()
    assert (standings["careful"].score, standings["hasty"].score) == (75, 75 - work.points)
    assert page.outside == []
