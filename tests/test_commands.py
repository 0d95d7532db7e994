"""init, release, demo and student-copy, and what a mistake at the command line looks like."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest

from eigenlab.course.folder import CourseFolder
from eigenlab.files import copy_files, files_under

from .support import REPO, eigenlab, program

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["grade", "wh"], "no assignment called 'wh'. This course has: hw"),
        (["grade", "hw"], "no hand-in at submitted/<student>/hw/"),
        (["grade", "hw", "--jobs", "0"], "not a whole number"),
        (["release", "../hw"], "no assignment called"),
        (["collect", "hw", "nowhere.zip"], "no file or folder nowhere.zip"),
        (["export", "hw"], "--output"),
        (["export", "hw", "--output", "source"], "is a folder"),
        (["export", "hw", "--output", "gradebook.db/x"], "gradebook.db"),
        (["export", "hw", "--output", "gradebook.db"], "would replace part of the course"),
        (["report", "hw", "--output", "source/hw/work.ipynb"], "would replace part of the course"),
        (["new", "hw"], "already an assignment"),
        (["new", "a+b"], "cannot name an assignment"),
        (["init", "."], "nothing is left to move in"),
        (["frobnicate"], "invalid choice"),
    ],
)
def test_a_mistake_gets_one_line(small, arguments, cause):
    status, output = eigenlab(small.root, *arguments)
    assert status and cause in output and output.count("\n") == 1, output


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("c.Limits.cell_second = 5", "Did you mean cell_seconds?"),
        ("c.Limits.memory_mb = '2 GB'", "c.Limits.memory_mb cannot be '2 GB'"),
        ("c.Sandbox.required = 'False'", "Expected `bool`"),
        ("c.Lateness.time_zone = 'Berlin'", "not a time zone"),
        ("c.Lateness.due = {'wh': '2027-01-01'}", "no assignment"),
        ("nonsense", "NameError"),
    ],
)
def test_a_bad_setting_is_named(small, setting, cause):
    small.configure(setting)
    assert cause in small.refuses("status")


def test_outside_a_course_and_before_a_release(small, tmp_path):
    assert "grader_config.py is missing" in eigenlab(tmp_path, "status", "hw")[1]
    (small.root / "gradebook.db").write_text(
        "not a database, but long enough to be read as one" * 9
    )
    assert "gradebook cannot be used" in small.refuses("status")
    assert "gradebook cannot be used" in small.refuses("release")
    (small.root / "gradebook.db").unlink()
    assert "Run `eigenlab release hw`" in small.refuses("status")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("### END SOLUTION", "", "work.ipynb: no end solution"),
        ("[4, 8, 12]", "[4, 8, 13]", "earn 0 of 3 in test_quadruple. At: assert_allclose("),
        ("quadruple(sample", "quadrupel(sample", "name 'quadrupel' is not defined"),
        ('"cells"', '"cells', "work.ipynb: Notebook does not appear to be JSON"),
        ('"grade_id": "test_double_arrays"', '"grade_id": "test_double"', "Duplicate grade id"),
    ],
)
def test_a_faulty_source_leaves_the_release_as_it_was(small, old, new, cause):
    released = (small.root / "release/hw/work.ipynb").read_bytes()
    small.edit_source(old, new)
    assert cause in small.refuses("release")
    assert (small.root / "release/hw/work.ipynb").read_bytes() == released


def test_the_samples_never_join_a_real_class(small):
    assert "sample-partly-right  needs-marking      3 / 10" in eigenlab(small.root, "demo")[1]
    assert len(list(small.root.glob("autograded/sample-*/hw/work.ipynb"))) == 3
    assert small.standings() == {}
    filling = ["--into", "grades.csv", "--output", "up.csv", "--partial"]
    assert "Wrote 3 marks" in eigenlab(small.root / "eigenlab-demo", "export", "hw", *filling)[1]
    small.hand_in("sample-blank")
    small.grade()
    assert eigenlab(small.root, "demo")[0] == 0
    assert [path.name for path in small.root.glob("autograded/*")] == ["sample-blank"]
    assert {student: s.score for student, s in small.standings().items()} == {"sample-blank": 6}


def test_a_demo_that_someone_has_worked_in_is_kept(small):
    for _ in range(2):
        status, output = eigenlab(small.root, "demo")
        assert status == 0 and "is kept" not in output
    assert eigenlab(small.root / "eigenlab-demo", "new", "mine")[0] == 0
    status, output = eigenlab(small.root, "demo")
    assert status == 0 and "is kept" in output
    assert (small.root / "eigenlab-demo/source/mine/mine.ipynb").exists()


def test_a_new_course_does_not_inherit_due_dates(small, tmp_path, monkeypatch):
    for name in (".gitignore", "autograded/README.md"):
        copy_files({name: REPO / name}, small.root)
    small.configure("c.Lateness.due = {\n    'hw': '2027-02-12',\n}", "c.Limits.file_mb = 7")
    for module in ("commands.init", "course.template"):
        monkeypatch.setattr(f"eigenlab.{module}.TEMPLATE", small.root)
    assert eigenlab(tmp_path, "init", "next term")[0] == 0
    course = CourseFolder(tmp_path / "next term")
    assert (course.lateness.due, course.limits.file_mb) == ({}, 7)


def test_an_export_says_who_is_not_graded_yet(small):
    small.hand_in("sample")
    assert "No score for sample" in small.ok("export", "--output", "marks.csv")


def test_a_name_that_the_terminal_cannot_show_stops_nothing(small):
    small.hand_in("sample-é")
    arguments = ["export", "hw", "--output", "marks.csv"]
    done = program(small.root, "eigenlab", *arguments, env={"PYTHONIOENCODING": "ascii"})
    assert done.returncode == 0
    assert "No score for sample-\\xe9" in done.stdout


def test_the_student_copy_keeps_answers(small):
    assert eigenlab(small.root, "student-copy")[0] == 0
    notebook = small.root / "student-copy/hw/work.ipynb"
    assert notebook.read_bytes() == (small.root / "release/hw/work.ipynb").read_bytes()
    notebook.write_text("my answers")
    assert "unlike the release: hw/work.ipynb" in eigenlab(small.root, "student-copy")[1]
    assert notebook.read_text() == "my answers"


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_it_works_installed_away_from_the_checkout(tmp_path, route):
    def call(*command, cwd=tmp_path):
        done = subprocess.run(
            list(map(str, command)), cwd=cwd, capture_output=True, text=True, timeout=600
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    clone = tmp_path / "clone"
    for name in call("git", "ls-files", "-co", "--exclude-standard", cwd=REPO).splitlines():
        if (REPO / name).exists():
            (clone / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, clone / name)
    if route == "wheel":
        assert (
            program(
                clone, "pyproject-build", "--outdir", tmp_path, env={"PATH": os.environ["PATH"]}
            ).returncode
            == 0
        )
        (package,) = tmp_path.glob("*.whl")
    else:
        call("git", "init", "-q", clone)
        call("git", "add", "-A", cwd=clone)
        call(
            "git",
            "-c",
            "user.name=Sample",
            "-c",
            "user.email=sample@example.org",
            "commit",
            "-qm",
            "All",
            cwd=clone,
        )
        package = f"git+{clone.as_uri()}"

    # The new environment borrows our libraries, but not the .pth file that leads to the checkout.
    call(sys.executable, "-m", "venv", tmp_path / "env")
    (libraries,) = tmp_path.glob("env/lib/*/site-packages")
    call(tmp_path / "env/bin/pip", "install", "-q", "--no-deps", package)
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    shutil.copy(shutil.which("alembic", path=sysconfig.get_path("scripts")), tmp_path / "env/bin")
    shutil.rmtree(clone)
    installed = tmp_path / "env/bin/eigenlab"
    assert str(libraries) in call(
        tmp_path / "env/bin/python", "-c", "import eigenlab; print(eigenlab.__file__)"
    )

    call(installed, "init", "new course")
    assert files_under(tmp_path / "new course/bank").keys() == files_under(REPO / "bank").keys()
    if route == "git":
        assert (
            files_under(tmp_path / "new course/labkit").keys()
            == files_under(REPO / "labkit").keys()
        )
        assert "This machine can grade" in call(installed, "doctor", cwd=tmp_path / "new course")
        return
    copy_files(files_under(REPO / ".eigenlab/proofs"), tmp_path / "new course/.eigenlab/proofs")
    output = call(installed, "demo", cwd=tmp_path / "new course")
    assert output.count("automatic: 75 / 75") == output.count("automatic: 0 / 75") == 2
