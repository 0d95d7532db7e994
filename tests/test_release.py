"""Starting an assignment, a release's proof of itself, and changing one after grading has begun."""

import csv
import shutil

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

from eigenlab import Course, EigenlabError
from eigenlab.authoring import proof

from .lms import snapshot
from .support import (
    REPO,
    RIGHT,
    Classroom,
    answer_cell,
    cell,
    eigenlab,
    exercise_cells,
    graded_cell,
    hidden,
    hidden_test_cell,
    notebook_of,
    small_notebook,
    zipped,
)

pytestmark = pytest.mark.slow

WRONG = RIGHT | {"quadruple": "def quadruple(x):\n    return 5 * x"}


def rewrite(room, change, name="work"):
    path = room.root / "source" / room.assignment / f"{name}.ipynb"
    notebook = nbformat.read(path, as_version=4)
    change(notebook)
    nbformat.write(notebook, path)


def drop(*ids):
    return lambda notebook: notebook.update(cells=[c for c in notebook.cells if c.id not in ids])


@pytest.fixture
def marked(small):
    small.hand_in("sample")
    small.grade()
    small.mark("sample", 3, "Nearly.")
    return small


def test_a_new_assignment_releases_grades_and_explains_as_it_stands(small):
    assert eigenlab(small.root, "new", "ps1")[0] == 0
    room = Classroom(small.root, "ps1")
    assert "Warning" not in room.ok("release")
    room.hand_in_model("right")
    room.hand_in_model(
        "wrong",
        word_counts="from collections import Counter\ndef word_counts(text):\n    return Counter(text.split())",
    )
    assert {student: s.score for student, s in room.grade().items()} == {"right": 7, "wrong": 4}
    explained = room.ok("explain", "WRONG", "word_counts")
    for part in [
        "4 earned = 4 / 10",
        "return Counter(text.split())",
        'At: assert word_counts("Hi',
        "given: 'Hi  hi\\nHI'",
        "Right side: {'hi': 3}",
    ]:
        assert part in explained
    assert "has no exercise 'x'" in room.refuses("explain", "wrong", "x")
    assert "is no student" in room.refuses("explain", "nobody")


def test_the_manuals_worked_example(small):
    shutil.copytree(REPO / "examples/kmeans", small.root / "source/kmeans")
    room = Classroom(small.root, "kmeans")
    assert "Warning" not in room.ok("release")
    model = cell(nbformat.read(REPO / "examples/kmeans/kmeans.ipynb", 4), "estimator").source
    room.hand_in_model("right")
    room.hand_in_model("no refusal", estimator=model.replace("RuntimeError(", "AttributeError("))
    room.hand_in_model(
        "array",
        scaling="def scaled(t):\n    return ((t - t.min()) / (t.max() - t.min())).to_numpy()",
    )
    assert {student: s.score for student, s in room.grade().items()} == {
        "right": 16,
        "no refusal": 15,
        "array": 12,
    }
    assert '"image/png"' in room.graded_text("right", "kmeans")


def test_a_test_that_the_blank_passes_is_a_warning_and_the_proof_is_not_repeated(
    small, monkeypatch
):
    small.edit_source(
        "assert_allclose(quadruple(sample + 1), [4, 8, 12])", "assert callable(quadruple)"
    )
    assert "a blank hand-in earns 3 in test_quadruple" in small.ok("release")
    monkeypatch.setattr(proof, "local_runner", None)
    assert "a blank hand-in earns 3 in test_quadruple" in small.ok("release")


def test_a_release_is_frozen_and_a_refused_one_changes_nothing(tmp_path):
    cells = exercise_cells("n", "", "n = int(open('n.txt').read())", hidden("assert n == 6"))
    room = Classroom.create(tmp_path, notebooks={"work": notebook_of(cells)}, files={"n.txt": "6"})
    room.hand_in_model("sample")
    assert room.grade()["sample"].score == 1
    (tmp_path / "source/hw/n.txt").write_text("7")
    before = snapshot(tmp_path)
    assert "earn 0 of 1" in room.refuses("release")
    assert snapshot(tmp_path) == before
    output = room.ok("grade")
    assert "Graded 0; 1 unchanged" in output and "n.txt changed in source/" in output
    shutil.rmtree(tmp_path / ".eigenlab")
    assert room.grade("--force")["sample"].score == 1
    for folder in (".eigenlab", "release"):
        shutil.rmtree(tmp_path / folder)
    assert "no longer in the course" in room.refuses("grade", "--force")
    assert room.standings()["sample"].score == 1


def test_a_refusal_names_the_cell_that_failed_first(tmp_path):
    notebook = small_notebook(False)
    cell(notebook, "setup").source = "import no_such_module\n" + cell(notebook, "setup").source
    with pytest.raises(
        AssertionError, match="test_double_arrays.*setup raised ModuleNotFoundError"
    ):
        Classroom.create(tmp_path, notebooks={"work": notebook})
    assert not (tmp_path / "release").exists()


def test_an_assignment_with_a_plus_in_its_name_gets_one_line(small):
    shutil.copytree(small.root / "source/hw", small.root / "source/a+b")
    assert "Rename a+b" in Classroom(small.root, "a+b").refuses("release")


def test_a_header_does_not_stop_a_second_release(marked):
    header = notebook_of([graded_cell(new_markdown_cell, "rules", "Work alone.", locked=True)])
    header.nbformat_minor = 0
    del header.cells[0]["id"]
    nbformat.write(header, marked.root / "source/header.ipynb")
    marked.configure("c.IncludeHeaderFooter.header = 'source/header.ipynb'")
    for _ in range(2):
        marked.ok("release")
        assert marked.grade()["sample"].score == 9


def test_a_model_answers_picture_is_withheld(small):
    def attach(notebook):
        answer = cell(notebook, "explain")
        answer.source = (
            answer.source.replace("Model prose", "![](attachment:model.png)")
            + "\n![](attachment:given.png)"
        )
        answer.attachments = {
            "model.png": {"image/png": "SECRET00"},
            "given.png": {"image/png": "SHOWN000"},
        }

    rewrite(small, attach)
    small.ok("release")
    small.hand_in("sample", small.filled({}))
    small.grade()
    for text in ((small.root / "release/hw/work.ipynb").read_text(), small.graded_text("sample")):
        assert "SHOWN000" in text and "SECRET00" not in text


def test_dropping_parts_of_ours_points_at_what_is_stale(pca):
    assert "Warning" not in pca.ok("release")
    (pca.root / "source/pca/pca.ipynb").unlink()
    rewrite(
        pca,
        lambda nb: nb.update(
            cells=[
                c
                for c in nb.cells
                if "variances_by_svd" not in c.metadata.get("nbgrader", {}).get("grade_id", "")
            ]
        ),
        "spring",
    )
    output = pca.ok("release")
    for stale in [
        "README.md names pca.ipynb",
        'says "36 of its 100 points", but the assignment has 31',
        "uses variances_by_svd, which nothing defines",
        "adds up to 36 points, but the notebook has 31",
        "the cells below it are worth 0",
    ]:
        assert stale in output


def test_tests_and_questions_can_be_added_renamed_and_removed(marked):
    def change(notebook):
        drop("test_double_arrays")(notebook)
        cell(notebook, "explain").metadata.nbgrader.grade_id = "why"
        cell(notebook, "test_double").metadata.nbgrader.grade_id = "test_double_scalars"
        notebook.cells.append(
            hidden_test_cell("test_quadruple_zero", 5, "assert quadruple(0) == 0")
        )
        notebook.cells.append(
            graded_cell(new_markdown_cell, "more", "Model.", solution=True, grade=True, points=1)
        )

    rewrite(marked, change)
    marked.ok("release")
    assert "sample: 6 -> 10" in marked.ok("grade")
    standing = marked.standings()["sample"]
    assert (standing.status, standing.score, standing.result.repairs) == ("graded", 13, [])
    assert standing.attention == ["work.ipynb: may be from an earlier release, which had no more"]
    with marked.gradebook() as gradebook:
        assert gradebook.find_comment("why", "work", "hw", "sample").comment == "Nearly."
        submission = gradebook.find_submission("hw", "sample")
        assert (submission.score, submission.max_score) == (13, 15)


def test_a_function_and_a_notebook_can_be_renamed_and_a_notebook_added(marked):
    source = marked.root / "source/hw"
    (source / "task.ipynb").write_text(
        (source / "work.ipynb")
        .read_text()
        .replace("quadruple", "times_four")
        .replace('"id": "times_four"', '"id": "quadruple"')
        .replace('"id": "test_times_four"', '"id": "test_quadruple"')
    )
    (source / "work.ipynb").unlink()
    nbformat.write(
        notebook_of(
            [
                answer_cell("def one(x):\n    return 1"),
                hidden_test_cell("test_one", 5, "assert one(0) == 1"),
            ]
        ),
        source / "more.ipynb",
    )
    marked.ok("release")
    assert marked.grade()["sample"].score == 9
    (source / "more.ipynb").unlink()
    marked.ok("release")
    assert (marked.grade()["sample"].score, marked.standings()["sample"].attention) == (9, [])


def test_dropping_a_marked_question_is_said_first_and_leaves_a_copy(marked):
    rewrite(marked, drop("question", "explain"))
    assert "removing explain would drop 1 marks or comments" in marked.refuses("release")
    assert marked.standings()["sample"].score == 9
    marked.ok("release", "--drop-marks")
    (copy,) = marked.root.glob("dropped-marks/hw-*.csv")
    assert list(csv.reader(copy.read_text().splitlines()))[1] == [
        "sample",
        "work",
        "explain",
        "3",
        "",
        "Nearly.",
    ]
    assert marked.grade()["sample"].score == 6 and RIGHT["explain"] not in marked.graded_text(
        "sample"
    )


def test_a_reweighted_mark_goes_back_to_the_marker_or_is_rescaled(marked):
    marked.edit_source('"points": 4', '"points": 12')
    assert "1 marks given by hand were out of other points" in marked.ok("release")
    standing = marked.grade()["sample"]
    assert (standing.status, standing.attention) == (
        "needs-marking",
        ["explain was marked 3, but is now out of 12"],
    )
    for _ in range(2):
        marked.ok("release", "--rescale")
        standing = marked.standings()["sample"]
        assert (standing.status, standing.score, standing.attention) == ("graded", 15, [])


def test_the_wrong_assignment_and_the_untouched_release_are_named(pca):
    pca.hand_in("other", (pca.root / "release/nmf/nmf.ipynb").read_bytes(), "pca.ipynb")
    pca.hand_in("blank", (pca.root / "release/pca/spring.ipynb").read_bytes(), "spring.ipynb")
    standings = pca.grade()
    assert (
        standings["other"].score is None
        and standings["other"].attention[0] == "pca.ipynb is nmf.ipynb of the assignment nmf"
    )
    assert standings["blank"].score == 0 and "with no answer in it" in " ".join(
        standings["blank"].attention
    )


def test_a_class_goes_from_download_to_feedback_through_the_api(small, capsys):
    files = {
        f"sample_{1000 + n}_{n + 1}_work.ipynb": small.filled(WRONG if n % 2 else RIGHT)
        for n in range(20)
    }
    (small.root / "download.zip").write_bytes(zipped(files))
    course = Course(str(small.root))
    assert len(course.collect("hw", small.root / "download.zip").new) == 20
    assert course.grade("hw").graded == 20
    assert [standing.score for standing in course.status("hw").students] == [6, 3] * 10
    assert len(course.export("hw", small.root / "marks.csv").standings.students) == 20
    assert len(course.feedback("hw").pages) == 20 and course.report("hw").exists()
    with pytest.raises(EigenlabError, match="no assignment"):
        course.grade("wh")
    assert capsys.readouterr() == ("", "")
