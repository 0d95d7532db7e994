"""Marking by question: rubrics, a team and one gradebook, through the routes and in Chromium."""

import json
import re
import shutil
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from bs4 import BeautifulSoup

from eigenlab.course.database import transaction
from eigenlab.marking import revising
from eigenlab.marking.earned import items_earned
from eigenlab.marking.guides import guide_items
from eigenlab.marking.similarity import by_similarity
from eigenlab.notebooks.master import MasterCell, Role

from .marking import QUESTION, WRITTEN, by_hand, markers, repointed
from .support import REPO, RIGHT

RUBRIC = "rubrics/hw/work/explain.toml"


@pytest.fixture
def room(graded_template, tmp_path):
    return graded_template.copy_to(tmp_path / "course")


@pytest.fixture
def team(room):
    with markers(room) as both:
        yield both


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
    assert "2 of 2 Missed: gives the factor." in report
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


def test_a_rubrics_file_catches_up_is_edited_and_carries_over(room, graded_template, tmp_path):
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

    next_term = graded_template.copy_to(tmp_path / "next")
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
        revising.rescale_question(db, "hw", name, 0.5)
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


def test_a_write_is_refused_whole_if_anything_that_was_seen_has_changed(room, team):
    instructor, other = team

    def both(seen):
        ticks = [seen["rubric"]["items"][0]["id"]]
        answers = [seen, *seen["identical"]]
        changes = [{"code": a["code"], "seen": a["seen"], "ticks": ticks} for a in answers]
        return other.post("mark", code=seen["code"], changes=changes)

    seen = other.open("sample-1")
    instructor.mark("sample-2", adjustment="3.5")
    assert "The mark has been changed" in both(seen).json["error"]
    seen = other.open("sample-1")
    instructor.revise(repointed(2, 1, 2))
    assert "The rubric has been changed" in both(seen).json["error"]
    seen = other.open("sample-1")
    room.hand_in("sample-2", room.filled(RIGHT))
    room.grade()
    assert "a different answer" in both(seen).json["error"]
    assert by_hand(room) == {"sample-2": 3.5}
    assert other.post("mark", changes=[{"code": seen["code"], "seen": "x"}]).status_code == 400


def test_files_beside_an_answer_are_part_of_it(room, team):
    instructor = team[0]
    instructor.mark("sample-1", 1)
    seen = instructor.open("sample-1")
    assert len(seen["identical"]) == 1 and not seen["has_new_files"]
    room.hand_in("sample-1", b"A proof.", "proof.pdf")
    room.grade()
    assert "A file that was handed in" in instructor.save(seen, 3).json["error"]
    shown = instructor.open("sample-1")
    assert shown["is_outdated"] and shown["has_new_files"] and "difference" not in shown
    assert shown["identical"] == []
    room.hand_in("sample-2", b"A proof.", "proof.pdf")
    room.grade()
    assert len(instructor.open("sample-1")["identical"]) == 1


def test_full_points_stay_full_whatever_becomes_of_the_rubric(room, team):
    instructor = team[0]
    instructor.mark("sample-1", is_full=True)
    instructor.mark("sample-3", 1, 3)
    instructor.revise(
        lambda items: [*repointed(2.5, 1, 1)(items), {"points": 0.5, "text": "is brief"}]
    )
    assert by_hand(room) == {"sample-1": 4, "sample-3": 3.5}
    earned = items_earned(room.released())["sample-1"]["work", "explain"]
    assert (len(earned.ticked), earned.missed, earned.adjustment) == (3, [], 0)
    for change in (repointed(4, 1, 0, 4), lambda _: []):
        instructor.revise(change)
        assert by_hand(room)["sample-1"] == 4


def test_a_question_is_a_thread_that_the_student_never_sees(room, team):
    instructor, other = team

    def state(marker):
        overview = marker.get("overview").json
        question = next(q for q in overview["questions"] if q["is_manual"])
        return len(overview["inbox"]), question["open"], question["free"]

    for student in ("sample-1", "sample-2", "sample-4"):
        other.mark(student, 1)
    other.say("sample-3", "Is a guess worth zebras?")
    assert (state(instructor), state(other)) == ((1, 1, 0), (0, 1, 0))
    instructor.post("leave")
    assert other.post("answer").json == {"left": 1}
    assert instructor.post("answer").json["thread"][0]["marker"] == "Sample marker"
    assert room.exported()["sample-3"]["status"] == "needs-marking"
    assert "a marker has a question" in room.standings()["sample-3"].attention[0]

    code = other.open("sample-3")["code"]
    assert instructor.post("say", code=code, text="", seen=0).status_code == 409
    instructor.say("sample-3", "No zebras.")
    instructor.say("sample-3", "")  # the reply must still reach whoever asked
    assert (state(instructor), state(other)) == ((0, 1, 1), (1, 1, 1))
    other.mark("sample-3", adjustment="0")
    assert len(other.say("sample-3", "")["thread"]) == 4 and state(other) == (0, 0, 0)
    texts = [entry["text"] for entry in other.get("history", code=code).json["log"]]
    assert list(filter(None, texts)) == ["No zebras.", "Is a guess worth zebras?"]
    assert "zebras" not in feedback_text(room, "sample-3") + str(room.exported())


def test_a_comment_goes_with_the_last_overruling_of_its_answer(team):
    def write(cell, adjustment):
        shown = team[0].open("sample-1", cell=cell)
        reply = team[0].save(shown, cell=cell, adjustment=adjustment, comment="Too slow.")
        return reply.json["given"]["comment"]

    assert write("test_double", "1") == write("test_double_arrays", "0") == "Too slow."
    assert (write("test_double", ""), write("test_double_arrays", "")) == ("Too slow.", "")
    assert team[0].post("undo").json["what"] == "no mark, was 0; removed the comment"
    assert team[0].open("sample-1", cell="test_double")["given"]["comment"] == "Too slow."


def test_a_test_goes_by_its_exercises_title(room, team):
    first, second, _ = (exercise.title for exercise in room.released().exercises)
    titles = [question["title"] for question in team[0].get("overview").json["questions"]]
    assert titles[:3] == [f"{first}, test 1", f"{first}, test 2", second]
