"""Marking by question: rubrics, a team and one gradebook, through the routes and in Chromium."""

import json
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from unittest import mock

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from eigenlab.course.database import transaction
from eigenlab.marking import revising
from eigenlab.marking.earned import items_earned
from eigenlab.marking.guides import guide_items
from eigenlab.marking.similarity import by_similarity
from eigenlab.notebooks.master import MasterCell, Role

from .marking import QUESTION, WRITTEN, graded_class, markers
from .support import BIN, REPO, RIGHT
from .test_browser import page  # noqa: F401
from .test_browser import pytestmark as needs_chromium

RUBRIC = "rubrics/hw/work/explain.toml"


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return graded_class(tmp_path_factory.mktemp("marking"))


@pytest.fixture
def room(template, tmp_path):
    return template.copy_to(tmp_path / "course")


@pytest.fixture
def team(room):
    with markers(room) as both:
        yield both


def by_hand(room, cell="explain"):
    marks = {name: s.marks["work", cell].given for name, s in room.standings().items()}
    return {name: points for name, points in marks.items() if points is not None}


def repointed(*points):
    return lambda items: [item | {"points": p} for item, p in zip(items, points, strict=True)]


def feedback_text(room, student):
    room.ok("feedback")
    html = (room.root / f"feedback/{student}/hw/work.html").read_text()
    return " ".join(BeautifulSoup(html, "html.parser").get_text(" ").split())


def test_each_of_the_ten_guides_adds_up_to_its_question():
    found = {}
    for path in REPO.glob("source/*/*.ipynb"):
        for stored in json.loads(path.read_text())["cells"]:
            source = "".join(stored["source"])
            cell = MasterCell("", stored["cell_type"], stored["metadata"], source, "", "")
            if cell.role == Role.MANUAL:
                items = found[cell.grade_id] = guide_items(cell)
                assert sum(item.points for item in items if not item.instead_of) == cell.points
                assert not any(re.search(r"\(\d|=|#", item.text) for item in items)
    assert len(found) == 10
    assert [item.points for item in found["parts_against_wholes"]] == [2, 2, 1, 2]
    _, whole, lesser, _ = found["where_the_sweep_breaks"]
    assert (whole.points, lesser.points, lesser.instead_of) == (2, 1, whole.id)
    assert found["can_error_choose_k"][2].text.endswith("also keeps falling)")


@pytest.mark.parametrize(
    ("kind", "model", "items"),
    [
        ("markdown", "1: a list in the answer", []),
        ("markdown", "### Marking Guide:\n\n- **1,5 points:** one\n  line\n- -1: two\n\nBe kind.", [(1.5, "one line"), (-1, "two")]),
        ("markdown", "=== BEGIN MARK SCHEME ===\n2: as in (1) and (3)\n=== END MARK SCHEME ===\n1: no", [(2, "as in (1) and (3)")]),
        ("code", "# Marking guide. 2: a\n# plot.\n# Draw it.\nx = 1\n# 1: no", [(2, "a plot")]),
    ],
)  # fmt: skip
def test_guides_as_people_write_them(kind, model, items):
    assert [
        (i.points, i.text) for i in guide_items(MasterCell("", kind, {}, model, "", ""))
    ] == items


def test_like_answers_sit_together():
    texts = [
        "a rank of three",
        "noise in it",
        "the rank is three",
        "some noise in it",
        "",
        "rank three",
    ]
    order = by_similarity({str(number): text for number, text in enumerate(texts)})
    assert {"0", "2", "5"} in [set(order[start : start + 3]) for start in range(4)]
    assert abs(order.index("1") - order.index("3")) == 1


def test_a_mark_is_nbgraders_and_reaches_feedback_and_the_report(room, team):
    instructor, other = team
    other.mark("sample-1", 1, adjustment="-0,5", comment="a*b*c, __init__, $5 and $6 <b>")
    other.mark("sample-3", adjustment="0")
    with room.gradebook() as gradebook:
        assert gradebook.find_submission("hw", "sample-1").score == 8.5
    assert room.exported()["sample-1"]["status"] == "graded"
    text = feedback_text(room, "sample-1")
    assert "✓ +3 says twice ✗ 0 of 1 gives the factor ✗ −0.5 the marker's adjustment" in text
    assert "a*b*c, __init__, $5 and $6 <b>" in text and "Sample <course>" in text
    room.ok("report")
    report = " ".join(
        BeautifulSoup((room.root / "reports/hw.html").read_text(), "html.parser")
        .get_text(" ")
        .split()
    )
    assert "got wrong 2 of 2 Missed: gives the factor." in report
    assert "says twice (3) 1 of 2" in report

    assert other.post("wording", questions=[QUESTION], withheld=True).status_code == 403
    instructor.post("wording", questions=[QUESTION], withheld=True)
    text = feedback_text(room, "sample-1")
    assert "says twice" not in text and "✓ +3 part 1" in text
    question = next(q for q in other.get("overview").json["questions"] if q["is_manual"])
    assert (question["open"], question["markers"]) == (2, [["Sample marker", 2, 1.25]])


def test_impossible_marks_are_refused_and_nothing_changes(room, team):
    answer = team[0].open("sample-1")
    for typed in ("4,5", "-1", "1e0", "nan", "1,2,3", "two"):
        assert team[0].save(answer, adjustment=typed).status_code == 422
    assert "That makes 4.5" in team[0].save(answer, 1, 3, adjustment=".5").json["error"]
    assert "cannot both" in team[0].save(answer, 1, 2).json["error"]
    assert by_hand(room) == {}


def test_two_markers_are_never_handed_the_same_answer(room, team):
    def take(number):
        return team[number % 2].post("answer", page=str(number)).json.get("code")

    with ThreadPoolExecutor(6) as threads:
        handed = list(filter(None, threads.map(take, range(6))))
    assert len(handed) == len(set(handed)) == 3  # two of the four are identical


def test_a_clash_is_shown_and_undo_takes_back_only_ones_own(room, team):
    instructor, other = team
    seen = other.open("sample-1")
    instructor.mark("sample-3", 3)
    instructor.mark("sample-1", 1)
    clash = other.save(seen, 3)
    assert (clash.status_code, clash.json["marker"], clash.json["by_hand"]) == (
        409,
        "Instructor",
        3,
    )
    other.mark("sample-1", 2)
    assert "Nothing was undone" in instructor.post("undo").json["error"]
    assert instructor.post("undo").status_code == other.post("undo").status_code == 200
    assert by_hand(room) == {"sample-1": 3}
    assert room.standings()["sample-3"].status == "needs-marking"
    log = instructor.get("history", code=seen["code"]).json["log"]
    assert [entry["marker"] for entry in log] == ["Sample marker", "Sample marker", "Instructor"]


def test_marks_follow_the_rubric_but_formgraders_stay(room, team):
    instructor = team[0]
    instructor.mark("sample-1", 1, 3)
    instructor.mark("sample-3", 3)
    instructor.mark("sample-4", 3)
    room.mark("sample-4", 2)
    shown = instructor.open("sample-4")
    assert (shown["marker"], shown["by_hand"], shown["replaced"]["points"]) == ("Formgrader", 2, 1)
    told = instructor.revise(repointed("2,5", 1, 1.25), confirm=False)
    assert told["effect"] == {"up": 1, "down": 1, "reworded": 0}
    assert len(instructor.revise(repointed(4, 1, 1))["outside"]) == 1
    assert by_hand(room) == {"sample-1": 4, "sample-3": 1, "sample-4": 2}
    instructor.revise(repointed("2,5", 1, 1.25))
    assert by_hand(room) == {"sample-1": 3.75, "sample-3": 1.25, "sample-4": 2}
    instructor.revise(lambda items: [*items[:2], {"points": 1, "text": 'a "new" one \\ é'}])
    assert by_hand(room) == {"sample-1": 2.5, "sample-3": 0, "sample-4": 2}
    assert "clash" in instructor.post("rubric", items=[], version=shown["rubric"]["version"]).json


def test_a_rubrics_file_catches_up_is_edited_and_carries_over(room, template, tmp_path):
    path = room.root / RUBRIC
    with markers(room) as (instructor, _):
        instructor.mark("sample-1", 1)
        with mock.patch.object(revising, "write_rubric", side_effect=OSError("as if killed")):
            instructor.revise(repointed(2, 1, 2))
    assert "points = 3" in path.read_text() and by_hand(room) == {"sample-1": 2}
    with markers(room):
        assert "points = 3" not in path.read_text() and "sample" not in path.read_text()
    path.write_text(path.read_text().replace("points = 2", "points = 1.5", 1))
    with markers(room) as (instructor, _):
        assert "moved 1 of the marks" in instructor.opened.news[0]
    assert by_hand(room) == {"sample-1": 1.5}

    next_term = template.copy_to(tmp_path / "next")
    shutil.copytree(room.root / "rubrics", next_term.root / "rubrics")
    with markers(next_term) as (instructor, _):
        assert instructor.mark("sample-1", 1)["by_hand"] == 1.5
    path.write_text(path.read_text().replace("points = 1.5", "points = 1,5"))
    assert "explain.toml" in room.refuses("mark")


def test_a_question_is_rescaled_and_renamed_with_its_rubric(room, team):
    team[0].mark("sample-1", 1, adjustment="-1")
    room.mark("sample-3", 3)
    course, name = team[0].opened.course, ("work", "explain")
    with transaction(course) as db:
        revising.rescale_question(course, db, "hw", name, 0.5)
        revising.rename_question(course, db, "hw", name, ("work", "why"))
        assert (room.root / RUBRIC).with_stem("why").exists()
        revising.rename_question(course, db, "hw", ("work", "why"), name)
    assert by_hand(room) == {"sample-1": 1, "sample-3": 1.5}
    earned = items_earned(room.released(), "sample-1")["sample-1"][name]
    assert ([i.points for i in earned.ticked + earned.missed], earned.adjustment) == (
        [1.5, 0.5],
        -0.5,
    )


def test_a_changed_answer_comes_back_beside_its_old_mark(room, team):
    instructor = team[0]
    instructor.mark("sample-1", 1, comment="Which factor?")
    room.mark("sample-4", 2)
    seen = instructor.open("sample-1")
    for student in ("sample-1", "sample-4"):
        room.hand_in(
            student, room.filled(RIGHT | {"explain": WRITTEN[student].replace("four", "4")})
        )
    assert instructor.get("overview").json["ungraded"] == 2
    room.grade()
    assert instructor.save(seen, 3).status_code == 409
    for student in ("sample-1", "sample-4"):
        shown = instructor.open(student)
        assert shown["is_outdated"] and "<del>four </del><ins>4 </ins>" in shown["difference"]
    assert "Provisional" in feedback_text(room, "sample-1")
    assert instructor.mark("sample-1", 1, comment="Hm.")["is_outdated"]
    assert not instructor.mark("sample-1", 1, confirms=True)["is_outdated"]
    assert "rovisional" not in feedback_text(room, "sample-1")
    instructor.post("undo")
    assert instructor.open("sample-1")["difference"]


def test_an_automatic_mark_is_overruled(room, team):
    shown = team[0].open("sample-1", cell="test_double")
    assert shown["automatic"] == 2 and "return" in shown["html"]
    team[0].save(shown, cell="test_double", adjustment="0,125", comment="Too slow.")
    text = feedback_text(room, "sample-1")
    assert "changed by a marker, from the automatic 3 1.125 / 3" in text and "Too slow." in text


def test_every_route_needs_a_link_and_the_same_site(room, team):
    instructor, other = team
    client = other.client
    for rule in client.application.url_map.iter_rules():
        path = re.sub("<.*?>", "1", rule.rule)
        assert client.get(path).status_code == client.post(path, json={}).status_code == 403
    for headers in ({"Origin": "http://example.org"}, {"Sec-Fetch-Site": "same-site"}):
        assert client.post(f"/{other.token}/undo", json={}, headers=headers).status_code == 403
    assert client.post(f"/{other.token}/undo", data="{}").status_code == 415
    assert "sample-" not in other.get("question").text + json.dumps(other.open("sample-1"))
    assert other.open("sample-1", names="yes")["name"] == "sample-1"
    assert instructor.token not in other.get("overview").text
    assert other.post("markers", name="Another").status_code == 403
    assert "Revoked" in room.ok("mark", "--revoke", "sample MARKER")
    assert other.get("").status_code == 403 and instructor.get("").status_code == 200


def serve(room):
    command = [BIN / "eigenlab", "mark", "hw", "--no-browser", "--marker", "Sample marker"]
    port = [] if (room.root / ".eigenlab/marking").exists() else ["--port", "0"]
    server = subprocess.Popen(command + port, cwd=room.root, stdout=subprocess.PIPE, text=True)
    with server.stdout:
        lines = list(takewhile(lambda line: "Ctrl+C" not in line, server.stdout))
    return server, re.findall(r"http://127\.0\.0\.1\S+", "".join(lines))


@needs_chromium
def test_a_class_is_marked_by_keyboard_though_the_server_is_killed(room, page):  # noqa: F811
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    def choose(text):
        press("l")
        page.locator(".row", has_text=text).first.click()
        expect(page.locator("#answer")).to_contain_text(text)

    server, links = serve(room)
    try:
        page.goto(links[1])
        expect(page.locator("header")).to_contain_text("Sample <course>")
        expect(page.locator("#start")).to_be_focused()
        press("Enter")
        expect(page.locator("#model")).to_contain_text("Model prose")
        choose("I guessed")
        assert page.locator("#answer msup").count() == 1 and page.evaluate("window.ran") is None
        press("p", *"4,5", "Enter")
        expect(page.locator("#refusal")).to_contain_text("That makes 4.5")
        press("u", "1", "2", "c", *"of u", "Escape")
        expect(page.locator("#saving")).to_have_text("Saved")
        assert by_hand(room) == {"sample-3": 1} and page.input_value("#comment") == "of u"

        room.mark("sample-3", 4)
        press("3")
        expect(page.locator("#trouble")).to_contain_text("Formgrader has given this answer 4")
        assert by_hand(room) == {"sample-3": 4}
        page.get_by_text("Replace it with mine").click()
        choose("times the value")

        server.kill()
        server.wait()
        press("1", "Enter")
        expect(page.locator("#trouble")).to_contain_text("Not saved. The server cannot be reached")
        server, again = serve(room)
        assert again == links
        expect(page.locator("#saving")).to_have_text("Saved")
        press("Enter", "f", "a")
        expect(page.get_by_text("Nothing is left to mark here")).to_be_visible()
        assert by_hand(room) == {"sample-1": 4, "sample-2": 4, "sample-3": 2, "sample-4": 3}

        press("e")
        page.get_by_label("Points", exact=True).first.fill("2,5")
        press("Enter")
        expect(page.get_by_text("3 marks will move")).to_be_visible()
        press("Enter")
        expect(page.locator("#dialog")).to_be_hidden()
        assert by_hand(room)["sample-4"] == 2.5
        press("l")
        page.locator("select").select_option(label="Without item 3: gives the factor (1)")
        page.locator(".row").click()
        expect(page.locator("#score")).to_contain_text("2.5 / 4")
        press("n")
        expect(page.locator("#dialog .here")).to_be_in_viewport()
        assert page.outside == []
    finally:
        server.kill()
        server.wait()
