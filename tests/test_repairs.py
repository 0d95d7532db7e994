"""Right answers earn full marks, however they were handed in."""

import copy
import random

import nbformat
import pytest

from eigenlab.authoring.samples import model_answers

from .edits import HARMLESS, TO_ANSWERS, TO_NOTEBOOK
from .support import (
    DOUBLE,
    QUADRUPLE,
    RIGHT,
    Classroom,
    as_bytes,
    cell,
    insert,
    small_notebook,
    zipped,
)

pytestmark = pytest.mark.slow

WRONG = RIGHT | {"quadruple": "def quadruple(x):\n    return 3 * x"}
FILES = {
    "numbered": lambda content: ("work (1).ipynb", content),
    "capitals": lambda content: ("WORK.IPYNB", content),
    "txt": lambda content: ("work.ipynb.txt", content),
    "any name": lambda content: ("my final answers", content),
    "subfolder": lambda content: ("hw/deeper/work.ipynb", content),
    "zip": lambda content: (
        "all.zip",
        zipped({"hw/work.ipynb": content, "__MACOSX/._work.ipynb": b"x"}),
    ),
    "byte-order mark": lambda content: ("work.ipynb", b"\xef\xbb\xbf" + content),
    "crlf": lambda content: ("work.ipynb", content.replace(b"\n", b"\r\n")),
    "utf-16": lambda content: ("work.ipynb", content.decode().encode("utf-16")),
}


@pytest.fixture(scope="module", params=["trusted", "ordinary"])
def graded(request, tmp_path_factory):
    notebooks = {"work": small_notebook(request.param == "trusted")}
    room = Classroom.create(tmp_path_factory.mktemp("repairs"), notebooks=notebooks)
    for name, edit in HARMLESS.items():
        for label, answers in [("right", RIGHT), ("wrong", WRONG)]:
            notebook = room.filled(answers)
            edit(notebook, "double")
            room.hand_in(f"{label} {name}", notebook)
    for name, save in FILES.items():
        file, content = save(as_bytes(room.filled()))
        room.hand_in(name, content, file)

    room.hand_in("clean")
    room.hand_in("one cell", room.filled({"double": f"{DOUBLE}\n\n{QUADRUPLE}"}))
    room.hand_in("one cell, last", room.filled({"quadruple": f"{QUADRUPLE}\n\n{DOUBLE}"}))
    room.hand_in("last counts", insert(room.filled(), "explain", "def quadruple(x):\n    return x"))
    room.hand_in("written below", insert(room.filled({}), "explain", "My reasons.", "markdown"))
    in_question = room.filled({})
    cell(in_question, "question")["source"] += "\nMy reasons."
    room.hand_in("written in question", in_question)
    in_setup = room.filled(RIGHT | {"double": "def double(x):\n    return operator.add(x, x)"})
    cell(in_setup, "setup")["source"] += "\nimport operator"
    room.hand_in("import in setup", in_setup)
    room.hand_in(
        "module",
        room.filled(
            RIGHT | {"double": "from mine import twice\ndef double(x):\n    return twice(x)"}
        ),
    )
    room.hand_in("module", b"def twice(x):\n    return 2 * x", "mine.py")
    room.hand_in("two files", room.filled({}))
    room.hand_in("two files", name="work (1).ipynb")

    before = {
        path: path.read_bytes() for path in room.root.glob("submitted/**/*") if path.is_file()
    }
    standings = room.grade()
    assert before == {
        path: path.read_bytes() for path in room.root.glob("submitted/**/*") if path.is_file()
    }
    return room, standings


@pytest.mark.parametrize("edit", HARMLESS)
def test_a_harmless_edit_changes_no_mark(graded, edit):
    room, standings = graded
    right, wrong = standings[f"right {edit}"], standings[f"wrong {edit}"]
    assert (right.score, wrong.score, right.status) == (6, 3, "needs-marking")
    assert RIGHT["explain"] in room.graded_text(right.student)
    nbformat.validate(nbformat.reads(room.graded_text(right.student), as_version=4))


@pytest.mark.parametrize(
    "student", [*FILES, "one cell", "one cell, last", "import in setup", "module"]
)
def test_right_answers_are_found(graded, student):
    assert graded[1][student].score == 6


def test_repairs_are_listed_and_a_clean_hand_in_has_none(graded):
    room, standings = graded
    assert standings["clean"].result.repairs == standings["clean"].attention == []
    listing = room.ok("status", "--all")
    assert "numbered: work.ipynb: was read from work (1).ipynb" in listing
    assert "right delete_tests: work.ipynb: restored deleted cells: test_double" in listing
    assert "right copied answer: work.ipynb: merged copied cells: double" in listing


def test_a_later_wrong_definition_takes_nothing_from_a_right_one_and_is_flagged(graded):
    standing = graded[1]["last counts"]
    assert standing.score == 6 and "quadruple" in standing.attention[0]


@pytest.mark.parametrize("student", ["written below", "written in question"])
def test_a_stray_written_answer_gets_the_marking_box(graded, student):
    room, standings = graded
    notebook = nbformat.reads(room.graded_text(student), as_version=4)
    assert cell(notebook, "explain").source == "My reasons."
    assert standings[student].status == "needs-marking"


def test_of_two_files_the_fuller_is_taken_and_flagged(graded):
    standing = graded[1]["two files"]
    assert standing.score == 6
    assert "took work (1).ipynb, not work.ipynb" in standing.attention[0]


def test_any_mix_of_harmless_edits_keeps_the_real_marks(pca):
    master = next(m for m in pca.released().masters if m.name == "spring")
    wrong = {"variance_along": "def variance_along(X, u):\n    return np.var(X @ u)"}
    expected = {}
    for seed in range(8):
        chance = random.Random(seed)
        notebook = copy.deepcopy(
            pca.filled(model_answers(master) | (wrong if seed % 2 else {}), "spring")
        )
        functions = chance.sample(list(master.functions), 4)
        for name, function in zip(chance.sample(list(TO_ANSWERS), 4), functions, strict=True):
            TO_ANSWERS[name](notebook, function)
        for name in chance.sample(list(TO_NOTEBOOK), 3):
            # A shuffle would change which of two real definitions is the last.
            if name != "shuffle_cells" or "first try" not in str(notebook):
                TO_NOTEBOOK[name](notebook, "")
        file, content = chance.choice(list(FILES.values()))(as_bytes(notebook))
        pca.hand_in(f"sample-{seed}", content, file)
        expected[f"sample-{seed}"] = 27 if seed % 2 else 28
    standings = pca.grade()
    assert {student: standing.score for student, standing in standings.items()} == expected
    assert standings["sample-0"].attention == ["pca.ipynb was not handed in, and earns nothing"]
