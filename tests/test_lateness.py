"""Penalties follow the settings and the extensions, with no notebook run again."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from eigenlab.intake.dates import parse_time

from .lms import SHEETS, WRONG, collect, downloads, moodle_path, snapshot, worksheet

ARRIVALS = {
    "on-time": "2026-10-24 15:00:00",
    "in-grace": "2026-10-24 15:10:59",
    "one-day": "2026-10-24 15:11:00",
    "summer-time-ends": "2026-10-25 15:59:00",
    "two-days": "2026-10-25 16:11:00",
    "capped": "2026-11-24 15:00:00",
}


def test_penalties_and_extensions_need_no_regrading(quick):
    (quick.root / "extensions.csv").write_text(
        "Extensions\n\nStudent;Assignment;Due;Days\nTWO-DAYS;HW;;1\ncapped;hw;24 Nov 2026;\nlater;;;2\n"
    )
    for student, time in ARRIVALS.items():
        quick.hand_in(student)
        quick.hand_in(student, f"{time} UTC".encode(), "timestamp.txt")
    assert {standing.score for standing in quick.grade().values()} == {6}

    quick.configure(
        "c.Lateness.due = {'hw': '2026-10-24 17:00'}",
        "c.Lateness.time_zone = 'Europe/Berlin'",
        "c.Lateness.grace_minutes = 10",
        "c.Lateness.cap_percent = 30",
    )
    assert [quick.standings()[student].score for student in ARRIVALS] == [6, 6, 5, 5, 5, 6]
    assert "line 6: no student is called 'later' yet" in quick.ok("status")
    (quick.root / "extensions.csv").unlink()
    assert [quick.standings()[student].score for student in ARRIVALS] == [6, 6, 5, 5, 4, 3]
    assert quick.store_verdicts() == []
    assert quick.exported()["capped"]["late_penalty"] == "3"


@pytest.mark.parametrize("system", ["Canvas", "Moodle", "Blackboard", "Brightspace"])
def test_only_a_download_with_times_brings_a_penalty(quick, system):
    quick.configure("c.Lateness.due = {'hw': '2026-10-05'}")
    collect(quick, downloads(quick)[system], SHEETS[system].format("", ""))
    standings = quick.grade()
    assert (standings["zoe"].penalty, standings["d_arcy"].penalty) == (
        0,
        0 if system == "Canvas" else 1,
    )
    assert "late" in standings["d_arcy"].late.description and "late" in quick.ok("status")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("sample,hw,01/02/2027,", "could have the day or the month first"),
        ("sample,hw,2027-02-13 5,", "write it like"),
        ("sample,hw,soon,", "is not a date"),
        ("sample,hw,,", "either a new due date or a number of days"),
        ("sample,wh,,2", "not an assignment"),
    ],
)
def test_a_bad_extension_is_named(quick, row, cause):
    (quick.root / "extensions.csv").write_text(f"student,assignment,due,days\n{row}\n")
    message = quick.refuses("status")
    assert "extensions.csv, line 2" in message and cause in message


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-13 17:00",
        "2027/02/13 17:00:00",
        "2027-02-13T18:00+01:00",
        "2/13/2027 5:00 PM",
        "13/2/27 17:00",
        "13.02.2027 17:00",
        "Saturday, 13 February 2027, 5:00\u202fPM",
        "samedi 13 février 2027, 17:00",
        "Feb 13, 2027 5pm",
        "2027-02-13 18:00:00.000000000 +01:00",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_time(text, UTC) == datetime(2027, 2, 13, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2027-02-13", "20270213", "13 Feb 2027", "Feb 13, 2027", "2027 02 13", "13/2/27"]
)
def test_a_bare_date_means_the_end_of_that_day(text):
    assert parse_time(text, UTC) == datetime(2027, 2, 13, 23, 59, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-13 1700",
        "2027-02-13 17",
        "2027-02-13 17.30",
        "13 Feb 2027 1700",
        "13.02.2027 17 Uhr",
    ],
)
def test_a_time_with_no_colon_is_refused(text):
    with pytest.raises(ValueError, match="write it like"):
        parse_time(text, UTC)


@pytest.mark.parametrize(
    ("text", "zone", "hour"),
    [
        ("2027-02-13 17:30 IST", "Asia/Kolkata", 12),
        ("2027-02-13 04:00:00.000000 PST", "America/Los_Angeles", 12),
        ("2026-10-25 02:00 CEST", "Europe/Berlin", 0),
        ("2026-10-25 02:00 CET", "Europe/Berlin", 1),
    ],
)
def test_a_zones_letters_are_understood_only_in_that_zone(text, zone, hour):
    assert parse_time(text, ZoneInfo(zone)).astimezone(UTC).hour == hour
    with pytest.raises(ValueError, match="give an offset"):
        parse_time(text, ZoneInfo("America/New_York"))


DUE = "c.Lateness.due = {'hw': '2026-10-05 17:00'}"


def penalties(room):
    return {student: standing.penalty for student, standing in room.grade().items()}


def test_a_due_date_needs_a_zone_and_times_follow_one_that_is_set_later(quick):
    quick.configure("c.Lateness.time_zone = ''")
    collect(quick, {"1-9 - Zoe Sample - Oct 5, 2026 430 PM/work.ipynb": quick.filled()})
    quick.grade()
    quick.configure(DUE)
    assert "Add a line such as: c.Lateness.time_zone =" in quick.refuses("status")
    for zone in ("Asia/Tokyo", "America/New_York"):
        quick.configure(f"c.Lateness.time_zone = '{zone}'")
        assert penalties(quick) == {"zoe-sample": 0}
    quick.hand_in("zoe-sample", b"2026-10-05 14:30:00.000000 PDT", "timestamp.txt")
    assert "zoe-sample/hw/timestamp.txt" in quick.refuses("status")
    quick.configure("c.Lateness.time_zone = 'America/Los_Angeles'")
    assert penalties(quick) == {"zoe-sample": 0}


def test_an_extension_never_shortens_and_the_due_minute_is_on_time(quick):
    quick.configure(DUE)
    quick.hand_in("zoe"), quick.hand_in("zoe", b"2026-10-05 17:00:30 UTC", "timestamp.txt")
    (quick.root / "extensions.csv").write_text("student,due\nzoe,2026-09-01\n")
    assert penalties(quick) == {"zoe": 0}


def test_the_same_work_keeps_its_first_time_in_whatever_order_it_is_collected(quick):
    quick.configure(DUE)
    name = "{}-9 - {} Sample - Oct {}, 2026 900 AM/work.ipynb"
    for zoe, abe in [(4, 8), (8, 4)]:
        files = [name.format(1, "Zoe", zoe), name.format(2, "Abe", abe)]
        collect(quick, dict.fromkeys(files, quick.filled()))
    assert penalties(quick) == {"zoe-sample": 0, "abe-sample": 0}
    collect(quick, {name.format(1, "Zoe", 9): quick.filled(WRONG)})
    assert penalties(quick) == {"zoe-sample": 3, "abe-sample": 0}


@pytest.mark.parametrize("is_english", [True, False])
@pytest.mark.parametrize("is_due_first", [True, False])
def test_a_date_that_moodle_gives_one_student_counts(quick, is_english, is_due_first):
    late = "Thursday, 8 October 2026, 9:00 AM"
    files = {moodle_path(n, s): quick.filled() for n, s in [(1, "zoe"), (2, "abe")]}
    sheets = [
        worksheet((1, "zoe", late, own), (2, "abe", late))
        for own in ("9 October 2026, 5:00 PM", "")
    ]
    quick.configure(DUE * is_due_first)
    for sheet in sheets:  # the second is older, and takes nothing away
        header, rows = sheet.split("\n", 1)
        header = header if is_english else "ID,N,E,S,O,F,L,B,M,K,Z (A),Z (B),C"
        assert collect(quick, files, f"{header}\n{rows}")[0] == 0
    quick.configure(DUE)
    assert penalties(quick) == {"zoe": 0, "abe": 3}
    (quick.root / "extensions.csv").write_text("student,assignment,days\nzoe,hw,0\n")
    assert penalties(quick) == {"zoe": 3, "abe": 3}


def test_new_work_under_an_old_worksheets_time_is_refused(quick):
    quick.configure(DUE)
    old, path = worksheet((1, "zoe", "5 October 2026, 9:00 AM")), moodle_path(1, "zoe")
    collect(quick, {path: quick.filled(WRONG)}, old)
    before = snapshot(quick.root / "submitted")
    status, output = collect(quick, {path: quick.filled()}, old)
    assert status == 1 and "line 2: Zoe Sample (1) has the time at which other work" in output
    assert snapshot(quick.root / "submitted") == before
    collect(quick, {path: quick.filled()})
    assert quick.grade()["zoe"].attention == ["it has no time, so may be late"]
    assert collect(quick, {path: quick.filled()}, old)[0] == 1
    collect(quick, {path: quick.filled()}, worksheet((1, "zoe", "9 October 2026, 9:00 AM")))
    assert penalties(quick) == {"zoe": 4}


def test_a_worksheet_from_another_zone_is_refused_and_a_new_one_puts_it_right(quick):
    files = {moodle_path(1, "zoe"): quick.filled()}
    abroad = worksheet((1, "zoe", "5 October 2026, 2:00 PM"), due="5 October 2026, 11:00 AM")
    assert collect(quick, files, abroad)[0] == 0
    quick.configure(DUE)
    for output in (quick.refuses("status"), collect(quick, files, abroad)[1]):
        assert "due 2026-10-05 11:00, and the course 2026-10-05 17:00" in output
    collect(quick, files, worksheet((1, "zoe", "5 October 2026, 8:00 PM")))
    assert penalties(quick) == {"zoe": 1}
    quick.configure(DUE.replace("17:00", "21:00"))
    assert penalties(quick) == {"zoe": 0}
