"""Canvas's API, the token, faults and kills. All of it runs against the stand-ins."""

import shutil
import threading
from contextlib import closing

import keyring
import pytest
from keyring.backends.null import Keyring
from werkzeug import Response
from werkzeug.utils import redirect

from eigenlab import Course, EigenlabError
from eigenlab.lms import web

from . import sites
from .lms import WRONG, collect, killed, marked
from .sites import DAY, TOKEN, iso, reply
from .support import RIGHT, as_bytes, eigenlab
from .test_moodle import Class


@pytest.fixture
def canvas(offline):
    with closing(sites.Canvas()) as server:
        Course(offline.root).connect(f"{server.address}/assignments", TOKEN)
        yield server


@pytest.fixture
def moodle(offline):
    with closing(sites.Moodle()) as server:
        server.people = Class(offline, server.address, list(server.tokens))
        server.people.use("HW")
        server.people.hand_in(0)
        yield server


def work(room, answers=RIGHT, name="work.ipynb"):
    return {name: as_bytes(room.filled(answers))}


def marks(canvas):
    return {s: row["entered_score"] for s, row in canvas.rows.items() if row["entered_score"]}


def comments(canvas):
    return [len(row["submission_comments"]) for row in canvas.rows.values()]


def downloads(canvas):
    return sum(request.startswith("GET") for request in canvas.store.seen)


def test_a_week_on_canvas(offline, canvas):
    room, course = offline, Course(offline.root)
    canvas.hand_in("zoe", -1, work(room, WRONG) | {"helpers.py": b"a = 1"})
    canvas.hand_in("zoe", 0, work(room, name="work-1.ipynb") | {"helpers-1.py": b"a = 2"})
    for login in ("ben", "cy", "di", "ed"):
        canvas.hand_in(login, 1.5, work(room))
    canvas.rows["cy"]["cached_due_date"] = iso(canvas.DUE + 2 * DAY)
    canvas.rows["di"]["cached_due_date"] = iso(canvas.DUE - DAY)
    canvas.rows["ed"]["cached_due_date"], canvas.rows["flo"]["excused"] = None, True
    assert "Fetching hand-ins: 6 of 6" in room.ok("collect")
    assert marked(room) == {"zoe": 10, "ben": 8, "cy": 10, "di": 7, "ed": 10}
    assert room.standings()["flo"].status == "excused" and len(room.standings()) == 6
    assert (room.root / "submitted/zoe/hw/helpers.py").read_text() == "a = 2"
    assert "0 new, 0 updated, 5 unchanged" in room.ok("collect") and downloads(canvas) == 8

    canvas.late_policy = {"late_submission_deduction_enabled": True}
    assert "Both Canvas and Eigenlab would charge" in room.refuses("publish", "--yes")
    canvas.late_policy, canvas.task["post_manually"] = None, True
    (room.root / "adjustments.csv").write_text("student,assignment,points\ned,hw,excused\n")
    assert "will not see them" in room.ok("publish", "--yes")
    assert (
        marks(canvas) == {"zoe": 50, "ben": 40, "cy": 50, "di": 35} and canvas.rows["ed"]["excused"]
    )
    assert len(course.publish("hw", confirm=True).unchanged) == 6 and comments(canvas) == [1] * 6

    canvas.rows["ben"]["entered_score"], canvas.upload_redirects = None, False
    room.mark("zoe", 3)
    done = course.publish("hw", confirm=True)
    assert (done.marks, done.changed) == ({"zoe": 45}, {"ben": "no mark there, and 40 here"})
    assert not done.failed and comments(canvas) == [2, 1, 1, 1, 1, 1]
    assert canvas.store.seen and TOKEN not in "".join(canvas.store.seen)
    assert not any(TOKEN in request.split("\n")[0] for request in canvas.seen)
    assert not any(TOKEN.encode() in f.read_bytes() for f in room.root.rglob("*") if f.is_file())


def test_the_lms_date_is_the_due_date_and_none_silently_wins(offline, canvas):
    canvas.hand_in("zoe", 2, work(offline))
    canvas.rows["zoe"]["cached_due_date"] = iso(canvas.DUE + DAY)
    offline.ok("collect")
    assert marked(offline) == {"zoe": 9}
    (sheet := offline.root / "extensions.csv").write_text("student,assignment,days\nzoe,hw,2\n")
    assert "in extensions.csv, but" in offline.refuses("status")
    sheet.write_text("student,assignment,days\nzoe,,2\n")
    assert marked(offline) == {"zoe": 10}
    offline.configure("c.Lateness.due = {'hw': '2026-09-25 12:00'}")
    assert "in grader_config.py, but 2026-09-21 14:14 UTC in the LMS" in offline.refuses("status")
    canvas.task["due_at"] = None
    for row in canvas.rows.values():
        row["cached_due_date"] = None
    sheet.unlink()
    offline.configure("c.Lateness.due = {'hw': '2026-09-21 14:14'}")
    offline.ok("collect")
    assert marked(offline) == {"zoe": 8}


def test_work_from_a_canvas_download_keeps_its_student_marks_and_mending(offline, canvas):
    canvas.hand_in("zoe", 0, work(offline, WRONG))
    canvas.hand_in("zoe", 1, work(offline, name="work-1.ipynb"))
    collect(offline, {"samplezoe_LATE_11_502_work-1.ipynb": offline.filled()})
    ((student, _),) = marked(offline).items()
    (mended := offline.root / "submitted" / student / "hw/note.txt").write_text("mended")
    assert Course(offline.root).collect("hw").updated == [student] and mended.exists()
    assert marked(offline) == {student: 9} and len(offline.standings()) == 6


def test_a_canvas_group_gets_no_mark_that_would_spread_to_the_wrong_member(offline, canvas):
    canvas.hand_in("zoe ben", 0, work(offline), "Team 1")
    canvas.hand_in("cy di", 0, work(offline, WRONG), "team 1")  # another, of one name
    offline.ok("collect")
    marked(offline)
    (offline.root / "adjustments.csv").write_text("student,assignment,points\nzoe,hw,-1\n")
    assert "ben, zoe: Canvas would give their mark" in offline.ok("publish", "--yes")
    assert marks(canvas) == {"cy": 35, "di": 35} and downloads(canvas) == 2
    canvas.task["grade_group_students_individually"] = True
    offline.ok("publish", "--yes")
    assert marks(canvas) == {"zoe": 45, "ben": 50, "cy": 35, "di": 35}


def test_a_group_from_the_courses_sheet_waits_for_any_members_news(offline, canvas):
    (offline.root / "groups.csv").write_text("group,student\npair,zoe\npair,ben\n")
    canvas.hand_in("zoe", 1, work(offline, WRONG))
    canvas.hand_in("zoe", 2, work(offline))
    course = Course(offline.root)
    course.collect("hw")
    marked(offline)
    assert course.publish("hw").marks == {"ben": 40, "zoe": 40}
    canvas.rows["ben"]["cached_due_date"] = iso(canvas.DUE + 2 * DAY)
    assert course.publish("hw").held.keys() == {"ben", "zoe"}
    shutil.rmtree(offline.root / "submitted")
    assert course.collect("hw").new == ["zoe"] and marked(offline) == {"ben": 10, "zoe": 10}
    canvas.hand_in("ben", 3, work(offline))
    assert "not collected" in course.publish("hw").held["zoe"]


def test_anonymous_work_on_canvas_goes_to_its_student_afterwards(offline, canvas):
    offline.ok("collect")  # so the course knows every name already
    canvas.task |= dict.fromkeys(["anonymous_grading", "anonymize_students", "post_manually"], True)
    canvas.hand_in("ben", 0, work(offline))
    output = offline.ok("collect")
    assert marked(offline) == {"anon_7012": 10}
    assert "ben" not in (output + offline.ok("publish", "--yes")).lower()
    assert marks(canvas) == {"ben": 50} and not any(comments(canvas))
    canvas.task["anonymize_students"] = False
    offline.ok("collect")
    assert marked(offline) == {"ben": 10} and len(offline.standings()) == 6
    assert "0 marks and 1 feedback" in offline.ok("publish", "--yes")


def test_a_student_whose_name_and_address_change_is_the_same_student(offline, moodle, monkeypatch):
    offline.ok("collect")
    users = moodle.list_participants(moodle.tasks[1], 0, {})
    users[0] |= {"fullname": "Zo Other", "email": "other@example.org"}
    monkeypatch.setattr(moodle, "list_participants", lambda *_: users)
    assert "1 unchanged" in offline.ok("collect") and offline.standings()["zoe"].name == "Zo Other"


def test_a_member_who_joined_their_group_later_has_their_mark_read(offline, moodle):
    course = moodle.people.use("Groups")
    moodle.people.hand_in(0)
    del moodle.work[3, (12, 0)]
    moodle.people.edit(1, {"grade": 12})
    course.collect("hw")
    marked(offline)
    assert course.publish("hw").changed == {"ben": "12 there, and 100 here"}
    assert course.publish("hw", confirm=True, overwrite=True).failed == {}


def test_what_moodle_would_drop_or_charge_for_is_not_sent(offline, moodle):
    offline.ok("collect")
    marked(offline)
    course = Course(offline.root)
    moodle.gradebook[11] = {"gradeisoverridden": True, "graderaw": 55}
    assert course.publish("hw").changed == {"zoe": "55 there, and 80 here"}
    assert "overridden" in course.publish("hw", overwrite=True).held["zoe"]
    moodle.gradebook[11] = {"gradeishidden": True}
    assert course.publish("hw").visible == []

    def meanwhile(plan):
        moodle.people.edit(0, {"grade": 12})
        return True

    assert "changed in Moodle meanwhile" in course.publish("hw", confirm=meanwhile).failed["zoe"]
    moodle.faults.append(lambda request: "jsonformdata" in request.form and reply([]))
    assert (
        course.publish("hw", confirm=True, overwrite=True)
        .failed["zoe"]
        .startswith("Moodle has 12.")
    )
    assert moodle.people.feedback(0)[0] == {}
    for change, cause in [({"gradepenalty": 1}, "would charge"), ({"grade": -2}, "type Point")]:
        moodle.tasks[1] |= change
        assert cause in offline.refuses("publish", "--yes")
    moodle.tasks[1] |= {"gradepenalty": 0, "grade": 100}
    for attempts in moodle.work.values():  # as "Remove submission" leaves it
        attempts[-1] |= {"status": "new", "plugins": []}
    assert "removed there" in course.publish("hw").held["zoe"]
    assert any("zoe: the hand-in has been removed" in n for n in course.collect("hw").notes)
    shutil.rmtree(offline.root / "submitted/zoe")
    plan = course.publish("hw")
    assert plan.held["zoe"] == "no hand-in here, but Moodle has 12" and "zoe" in plan.warnings[-1]


def test_passing_faults_are_retried_but_a_comment_is_never_repeated(offline, canvas):
    canvas.hand_in("zoe", 0, work(offline))
    throttles = [Response("403 Forbidden (Rate Limit Exceeded)", 403), Response("", 429)]
    cut_off = Response(iter([b"[{"]), headers={"Content-Length": "99"})
    canvas.faults += [lambda _, r=r: r for r in [*throttles, Response("", 503), cut_off]]
    offline.ok("collect")
    marked(offline)

    def lost_answer(request):
        if "comment[text_comment]" in request.form:
            canvas.update(canvas.rows["zoe"], request.form)
            return Response("", 502)
        return None

    canvas.faults += [lambda q, r=r: "comment[text_comment]" in q.form and r for r in throttles]
    canvas.faults.append(lost_answer)
    assert "busy or down" in offline.run("publish", "--yes")[1] and not canvas.faults
    assert "0 marks and 0 feedback" in offline.ok("publish") and sum(comments(canvas)) == 1


def test_a_site_that_fails_gets_one_line(offline, canvas, monkeypatch):
    for response, cause in [
        (Response("<html>Sign in</html>"), "answers with a web page"),
        (Response("Rate Limit Exceeded", 403), "busy or down"),
        (Response(f"bad\n{TOKEN}", 400), "Canvas says: bad …"),
        (reply({"status": "unauthorized"}, 403), "that of a teacher"),
        (reply({}, 401, **{"WWW-Authenticate": "Bearer"}), "does not accept the token"),
    ]:
        canvas.faults[:] = [lambda _, r=response: r for _ in range(9)]
        assert cause in offline.refuses("collect")
    monkeypatch.setattr(web, "TIMEOUT", 0.05)
    over = threading.Event()
    canvas.faults[:] = [lambda _: over.wait(60) and None]
    assert "does not answer" in offline.refuses("collect")
    over.set()


def test_a_file_that_does_not_come_stops_no_one_else(offline, moodle):
    lost, content = moodle.files.popitem()
    moodle.people.hand_in(1)
    collected = Course(offline.root).collect("hw")
    assert collected.new == ["ben"] and "could not be found" in collected.unmatched[0]
    moodle.files[lost] = content[:-1]
    assert "did not come whole" in offline.ok("collect")
    moodle.files[lost] = content
    offline.configure("c.Downloads.max_mb = 0")
    assert "over c.Downloads.max_mb" in offline.run("collect")[1]


def test_moodles_token_follows_no_redirect_to_another_host(offline, moodle):
    content = next(iter(moodle.files.values()))
    with closing(sites.Server(lambda _: Response(content))) as other:
        moodle.faults.append(lambda _: redirect(other.home, 307))
        assert "wants the token sent on" in offline.refuses("collect") and not other.seen
        moodle.faults.append(lambda q: "pluginfile" in q.path and redirect(other.home, 303))
        assert "1 new" in offline.ok("collect")
        assert len(other.seen) == 1 and TOKEN not in other.seen[0]


def test_the_token_is_kept_outside_the_course(offline, tmp_path, monkeypatch):
    def connect(address):
        status, output = eigenlab(offline.root, "connect", address)
        assert TOKEN not in output
        return output

    assert "not connected" in offline.refuses("collect")
    with closing(sites.Moodle()) as server:
        answers = iter(["", "sample"])
        monkeypatch.setattr("eigenlab.commands.connect.getpass", lambda _: next(answers))
        monkeypatch.setattr("builtins.input", lambda _: "teacher")
        assert "hw is 'HW', due" in connect(server.address)
        (file,) = (tmp_path / "config/eigenlab/tokens").iterdir()
        assert (file.read_text(), file.stat().st_mode & 0o777) == (TOKEN, 0o600)
        (shared := offline.copy_to(tmp_path / "shared")).configure(
            f"c.Sandbox.readable = [{str(tmp_path / 'config')!r}]"
        )
        shared.hand_in("sample")
        assert "would let students' code read" in shared.run("grade")[1]
        monkeypatch.setenv("EIGENLAB_LMS_TOKEN", "another site's")
        offline.ok("collect")
        assert "Copy it again" in connect(server.address)

        monkeypatch.setenv("EIGENLAB_LMS_TOKEN", f" {TOKEN}\n")
        assert "Give the address of the course's page" in connect(TOKEN)
        assert "no proper host" in connect("http://127.0.0.1:999999/courses/1")
        with monkeypatch.context() as patch:
            patch.setattr("platformdirs.user_config_path", lambda name: offline.root / name)
            assert "inside the course" in connect(server.address)
        kept, ring = {}, Keyring()
        ring.set_password = lambda service, name, token: kept.update({name: token})
        ring.get_password = lambda service, name: kept.get(name)
        keyring.set_keyring(ring)
        assert "keyring" in connect(server.address) and not file.exists()
        monkeypatch.delenv("EIGENLAB_LMS_TOKEN")
        offline.ok("collect")
    with pytest.raises(EigenlabError, match="Use https"):
        web.origin_of("http://lms.example.org")
    assert web.origin_of("https://LMS.example.org:443/a") == "https://lms.example.org"


def test_assignments_are_paired_by_name_or_by_the_setting(offline, canvas):
    def pairs(setting):
        offline.configure(f"c.Lms.assignments = {setting}")
        connected = Course(offline.root).connect(canvas.address, TOKEN)
        return connected.unpaired[0] if connected.unpaired else connected.pairs["hw"].id

    assert [pairs({}), pairs({"hw": "quiz2"}), pairs({"hw": "hw1"}), pairs({"hw": 1})] == [
        90,
        2,
        90,
        1,
    ]
    assert "several assignments" in pairs({"hw": "Quiz"}) and "1 'Quiz 1'" in offline.refuses(
        "collect"
    )
    assert "no assignment" in pairs({"hw": 5})


@pytest.mark.slow
def test_kills_lose_nothing_and_repeat_nothing(offline, canvas):
    def until_done(*arguments):
        point = 1
        while killed(point, offline.root, *arguments):
            point += 13

    for login in ("zoe", "ben"):
        canvas.hand_in(login, 0, work(offline))
    until_done("collect", "hw")
    assert marked(offline) == {"ben": 10, "zoe": 10} and downloads(canvas) <= 3
    until_done("publish", "hw", "--yes")
    assert marks(canvas) == {"ben": 50, "zoe": 50} and sum(comments(canvas)) == 2

    # It stops once a new mark has arrived, unread, and the next run has yet another.
    offline.mark("zoe", 3)
    canvas.faults += [lambda q: q.method == "PUT" and canvas.update(canvas.rows["zoe"], q.form)]
    canvas.faults += [lambda q: q.method == "PUT" and Response("", 503) for _ in range(6)]
    assert "busy or down" in offline.run("publish", "--yes")[1] and marks(canvas)["zoe"] == 45
    offline.mark("zoe", 2)
    done = Course(offline.root).publish("hw", confirm=True)
    assert (done.marks, done.changed) == ({"zoe": 40}, {})
