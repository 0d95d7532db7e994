"""On any assignment, a page names each loss, gives its first real cause, and adds up."""

import random
from urllib.parse import unquote

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbformat.v4 import new_code_cell, new_markdown_cell

from .support import RIGHT, Classroom, graded_cell, hidden, notebook_of

MEAN, SPREAD, TOTAL = "cell-1a", "cell-2a", "cell-3a"
CLASS = {
    "untouched": None,
    "colon": {MEAN: "\n# Mine.\ndef mean(xs)\n    return sum(xs) / len(xs)"},
    "hidden": {MEAN: "def mean(xs):\n    return sum(xs) / 2"},
    "visible": {MEAN: "def mean(xs):\n    return sum(xs)"},
    "raises": {MEAN: "def mean(xs):\n    first, second = xs\n    return (first + second) / 2"},
    "earlier": {TOTAL: "numbers = [1, 2]\ntotal = sum(numbers) + 'a'"},
    "skipped": {MEAN: "def mean(xs):\n    # YOUR CODE HERE\n    raise NotImplementedError()"},
}


def exercise(heading, name, answer, test):
    solution = answer.replace("<", "### BEGIN SOLUTION\n").replace(">", "\n### END SOLUTION")
    return [
        new_markdown_cell(heading),
        graded_cell(new_code_cell, name, solution, solution=True),
        graded_cell(new_code_cell, f"{name}f", test, grade=True, locked=True, points=2),
    ]


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    cells = [
        new_markdown_cell("# Statistics"),
        *exercise("## Averages", MEAN, "def mean(xs):\n    <    return sum(xs) / len(xs)>", f'"""Any list."""\nassert mean([1, 3]) == 2\n{hidden("assert mean([7351] * 3) == 7351")}'),
        *exercise("## Spread (2 points)", SPREAD, "def spread(xs):\n    <    return max(xs) - mean(xs)>", hidden("assert spread([0, 2]) == 1")),
        *exercise("## Adding `up`\n\n```\n# not a heading\n```", TOTAL, "<total = 3>", "assert total == 3"),
        *exercise("## Doubling it", "cell-4a", "<twice = 2 * total>", "assert twice == 6"),
    ]  # fmt: skip
    room = Classroom.create(tmp_path_factory.mktemp("why"), notebooks={"work": notebook_of(cells)})
    for student, answers in CLASS.items():
        room.hand_in_model(student, **answers) if answers else room.hand_in(
            student, room.filled({})
        )
    room.grade()
    room.ok("feedback")
    return room


def page(room, student):
    text = (room.root / "feedback" / student / "hw/work.html").read_text()
    return BeautifulSoup(text, "html.parser")


def words(element):
    return " ".join(element.get_text(" ").split())


@pytest.mark.parametrize(
    ("student", "title", "said", "cell"),
    [
        ("untouched", "mean", "Not attempted.", MEAN),
        ("untouched", "Doubling it", "Not attempted.", "cell-4a"),
        ("colon", "mean", "Your answer has a syntax error in line 3: expected ':'.", MEAN),
        ("colon", "Spread (spread)", "The cell for mean has a syntax error in line 3", MEAN),
        ("hidden", "mean", "Any list: a hidden test failed", MEAN),
        ("visible", "mean", "the visible test failed at assert mean([1, 3]) == 2", MEAN),
        ("raises", "mean", "a hidden test failed: your code raised ValueError in the line first, second = xs", MEAN),
        ("earlier", "Adding up", "Your answer raised TypeError in line 2.", TOTAL),
        ("earlier", "Doubling it", "The cell for total raised TypeError in line 2.", TOTAL),
        ("skipped", "Spread (spread)", "It needs mean, which is not written.", MEAN),
    ],
)  # fmt: skip
def test_a_loss_has_a_name_a_cause_and_a_link_to_its_cell(room, student, title, said, cell):
    html = page(room, student)
    (section,) = (s for s in html.select("section") if words(s.h3).startswith(f"{title} :"))
    assert said in words(section)
    target = unquote(section.select_one("a.to-cell")["href"][1:])
    assert target == f"work/{cell}" and html.find(id=target)
    assert "cell-" not in words(html.body) and "7351" not in words(html.body)


def test_the_report_uses_those_names_and_keeps_most_for_most(room):
    room.ok("report")
    html = BeautifulSoup((room.root / "reports/hw.html").read_text(), "html.parser")
    common, rarer = words(html.select("table")[0]), words(html.select("table")[-1])
    assert "A hidden test failed. mean" in common and "Adding up" not in common
    assert "Adding up" in rarer and "cell-" not in words(html.body)


def test_those_with_no_ordinary_mark_get_a_page_that_says_why(small):
    small.hand_in("excused")
    small.hand_in("damaged", b"{")
    with small.gradebook() as gradebook:
        for student in ("away", "on paper"):
            gradebook.add_student(student)
    rows = ["excused,hw,excused,Ill", "away,hw,excused,Away", "damaged,hw,set 5,Read by hand", "on paper,hw,7,On paper"]  # fmt: skip
    (small.root / "adjustments.csv").write_text("\n".join(["student,assignment,points,reason", *rows]))  # fmt: skip
    small.grade()
    small.ok("feedback")
    said = {student: words(page(small, student).body) for student in small.standings()}
    assert all("You are excused" in said[student] for student in ("excused", "away"))
    assert "was damaged: work.ipynb is cut off" in said["damaged"] and "5 / 10" in said["damaged"]
    assert "not handed in" not in said["damaged"]
    assert "7 / 10" in said["on paper"] and "full points" not in said["on paper"]


@pytest.fixture(scope="module")
def marked(small_template, tmp_path_factory):
    room = small_template.copy_to(tmp_path_factory.mktemp("sums") / "course")
    room.configure("c.Lateness.due = {'hw': '2026-10-05 12:00'}", "c.Lateness.time_zone = 'UTC'")
    room.configure("c.Lateness.percent_per_day = 17.5", "c.Lateness.slip_days = 1")
    for number, days in enumerate([0, 1, 2, 5]):
        wrong = {"quadruple": "def quadruple(x):\n    return x"} if number % 2 else {}
        room.hand_in(f"sample-{number}", room.filled(RIGHT | wrong))
        room.hand_in(f"sample-{number}", f"2026-10-{5 + days:02} 11:00:00 UTC".encode(), "timestamp.txt")  # fmt: skip
    room.grade()
    return room


POINTS = st.integers(-48, 48).map(lambda eighths: eighths / 8)
STUDENT = st.tuples(st.none() | POINTS, st.just(0) | POINTS, st.just(0) | POINTS)


@settings(max_examples=20, derandomize=True, database=None, deadline=None)
@given(st.lists(STUDENT, min_size=4, max_size=4))
def test_the_rows_of_each_page_add_up_to_the_exported_mark(marked, students):
    rows = ["student,assignment,points,reason"]
    with marked.gradebook() as gradebook:
        for number, (by_hand, extra, adjustment) in enumerate(students):
            grade = gradebook.find_grade("explain", "work", "hw", f"sample-{number}")
            grade.manual_score, grade.needs_manual_grade = by_hand, by_hand is None
            grade.extra_credit = extra
            rows += [f"sample-{number},hw,{adjustment},A reason"] * bool(adjustment)
        gradebook.db.commit()
    (marked.root / "adjustments.csv").write_text("\n".join(rows))
    marked.ok("feedback")
    for student, exported in marked.exported().items():
        shown = [words(row.select("td")[1]) for row in page(marked, student).select("#points tr")]
        *parts, total = (float(s.split()[0].replace("−", "-").replace("–", "0")) for s in shown)
        assert sum(parts) == pytest.approx(total) == float(exported["score"])
        added_back = "Added back" in words(page(marked, student).select_one("#points"))
        assert not added_back or (total <= 0 and float(exported["adjustment"]) < 0)


def test_similar_shows_a_ring_as_one_group_and_says_which_files_are_identical(small):
    chance, stock = random.Random(0), RIGHT["explain"].split() + list("abcdefghijklmnop")
    odd = "def double(x):\n    return sum(x * w for w in (0.5, 1.25, 0.25)) if x is not None else 0"
    paragraph = " ".join(chance.choices(stock, k=40))
    for number in range(15):
        own = {"explain": " ".join(chance.choices(stock, k=40))}
        ring = {"double": f"{odd}  # {number}", "explain": paragraph}
        small.hand_in(f"sample-{number:02}", small.filled(RIGHT | (ring if number < 6 else own)))
    for twin in ("twin-a", "twin-b"):
        small.hand_in(twin, name=f"{twin}.ipynb")
    small.grade()
    assert "Identical files: twin-a, twin-b." in small.ok("similar")
    html = BeautifulSoup((small.root / "reports/hw-similar.html").read_text(), "html.parser")
    first, second = map(words, html.select("h2")[:2])
    assert first.startswith("A group of 6: sample-00, sample-01") and "twin-a and twin-b" in second
    assert len(html.select("details[open]")) == 2 and "are identical" in words(html.body)
