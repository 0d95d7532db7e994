"""Penalties follow the settings and the extensions, with no notebook run again."""

from datetime import UTC, datetime

import pytest

from eigenlab.intake.dates import parse_time

from .lms import SHEETS, collect, downloads

ARRIVALS = {
    "on-time": "2026-10-24 15:00:00",
    "in-grace": "2026-10-24 15:10:00",
    "one-day": "2026-10-24 15:10:01",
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
        ("sample,hw,2027-02-13 5,", "the morning or the evening"),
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
        "2027-02-13 1700",
        "2027-02-13 17",
        "2027-02-13T17",
        "2027-02-13 17h",
        "2027-02-13 17.00",
        "13 Feb 2027 1700",
        "February 13, 2027 at 17h00",
        "13.02.2027 17 Uhr",
        "2027-02-13 18:00:00.000000000 +01:00",
    ],
)
def test_spellings_of_one_moment(text):
    assert parse_time(text, UTC) == datetime(2027, 2, 13, 17, tzinfo=UTC)


@pytest.mark.parametrize(
    "text", ["2027-02-13", "20270213", "13 Feb 2027", "Feb 13, 2027", "2027 02 13", "13/2/27"]
)
def test_a_bare_date_means_the_end_of_that_day(text):
    assert parse_time(text, UTC) == datetime(2027, 2, 13, 23, 59, 59, tzinfo=UTC)
