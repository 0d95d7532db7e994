"""The autograder, in Gradescope's folder layout. `make containers` also runs its two scripts."""

import json
import shutil
import sys
import zipfile

import pytest
from packaging.specifiers import SpecifierSet

from eigenlab.errors import GraderFault
from eigenlab.gradescope.run import run

from .support import RIGHT, SECRET, Classroom, cell, small_notebook

# Right on the visible example alone. It also tries to show the hidden tests' inputs.
SPY = "seen = []\ndef double(x):\n    seen.append(x)\n    if np.ndim(x) == 0 and x == 1:\n        print(seen)\n        return 2\n    return x"
ALONE = {"quadruple": "def quadruple(x):\n    return 4 * x"}


@pytest.fixture(scope="module", params=["trusted", "ordinary"])
def room(request, tmp_path_factory):
    notebook = small_notebook(request.param == "trusted")
    cell(notebook, "setup")["source"] += "\nimport os, pytest"
    for test in ("test_double", "test_quadruple"):
        cell(notebook, test)["source"] = f"assert double(1) == 2\n{cell(notebook, test)['source']}"
    room = Classroom.create(tmp_path_factory.mktemp("gradescope"), notebooks={"work": notebook})
    assert "Autograder Points to 6" in room.ok("gradescope", "--output", "autograder.zip")
    return room


def submit(room, root, handin):
    shutil.rmtree(root / "submission", ignore_errors=True)
    zipfile.ZipFile(room.root / "autograder.zip").extractall(root / "source")
    shutil.copytree(handin.parent, root / "submission")
    run(root)
    found = json.loads((root / "results/results.json").read_text())
    at_once = {t["name"]: t for t in found["tests"] if t["visibility"] == "visible"}
    later = {t["name"]: t for t in found["tests"] if t["visibility"] == "after_published"}
    assert len(at_once) + len(later) == len(found["tests"])
    assert not [entry for entry in at_once.values() if "score" in entry]
    assert SECRET not in json.dumps(found)
    return found["score"], at_once, later


def test_marks_are_those_of_grade_and_nothing_hidden_shows_at_once(room, tmp_path):
    spy = room.hand_in("spy", room.filled(RIGHT | ALONE | {"double": SPY}))
    score, at_once, later = submit(room, tmp_path, spy)
    assert score == room.grade()["spy"].score == 3
    assert sum(entry.get("max_score", 0) for entry in later.values()) == 6
    assert "test_double_arrays" in json.dumps(later) and "person" in later["explain"]["output"]
    assert {entry["status"] for entry in at_once.values()} == {"passed"} and len(at_once) == 3
    assert "[1]" in json.dumps(at_once) and "3675" not in json.dumps(at_once)


def test_a_student_sees_at_once_what_is_wrong_with_an_upload(room, tmp_path):
    wrong = room.filled(ALONE | {"double": "def double(x):\n    return x"})
    _, at_once, _ = submit(room, tmp_path, room.hand_in("wrong", wrong))
    assert {entry["status"] for entry in at_once.values()} >= {"failed"}
    assert "No answer was found for: explain" in at_once["Upload: work.ipynb"]["output"]
    assert "AssertionError" in json.dumps(at_once)
    for content, name, cause in ((b"{", "work.ipynb", "could not be read"), (b"", "a.png", "work")):
        score, at_once, _ = submit(room, tmp_path, room.hand_in(name, content, name))
        (upload,) = at_once.values()
        assert score == 0 and upload["status"] == "failed" and cause in upload["output"]


def test_the_zip_has_the_scripts_the_running_code_and_pins(room):
    with zipfile.ZipFile(room.root / "autograder.zip") as archive:
        assert archive.getinfo("run_autograder").external_attr >> 16 & 0o111
        assert archive.read("setup.sh").startswith(b"#!")
        pins = dict(line.split("==") for line in archive.read("requirements.txt").decode().split())
        pythons = SpecifierSet(archive.read("python-version").decode())
        major, minor, patch = sys.version_info[:3]
        others = [(minor, patch), (minor, patch + 1), (minor - 1, 20), (minor + 1, 0)]
        others += [(minor, patch - 1)] * bool(patch)
        assert [pair for pair in others if f"{major}.{pair[0]}.{pair[1]}" in pythons] == others[:2]
        (wheel,) = [name for name in archive.namelist() if name.endswith(".whl")]
        assert "eigenlab/grading/judge.py" in zipfile.ZipFile(archive.open(wheel)).namelist()
    assert pins["pytest"] == pytest.__version__ and "numpy" in pins and "ruff" not in pins
    assert "gradebook.db" in room.refuses("gradescope", "--output", "gradebook.db")


def test_running_out_of_gradescopes_time_is_an_error_and_no_mark(small, tmp_path):
    small.ok("gradescope", "--output", "autograder.zip")
    submit(small, tmp_path, small.hand_in("sample"))
    (tmp_path / "source/settings.json").write_text('{"minutes": 0, "required": false}')
    with pytest.raises(GraderFault, match="longer than the timeout"):
        run(tmp_path)
    assert not (tmp_path / "results/results.json").exists()
