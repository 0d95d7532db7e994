"""One sample class as each learning management system would give it. All the names are made up."""

import io
import itertools
import os
import sys

import openpyxl
from nbgrader.api import Grade
from sqlalchemy import Engine, event

from .support import RIGHT, eigenlab, zipped

WRONG = RIGHT | {"quadruple": "def quadruple(x):\n    return x"}

# Zoë is right, D'Arcy is wrong after an earlier right attempt, and Nobody hands nothing in.
SHEETS = {
    "Canvas": (
        "Student,ID,SIS User ID,SIS Login ID,Section,Quiz (900),HW (901),HW Current Score\r\n"
        ",,,,,,Manual Posting,\r\n"
        "    Points Possible,,,,,5.00,50.00,(read only)\r\n"
        '"Sämple, Zoë",1001,007,zoe,A,4.50,{},87.50\r\n'
        "\"O'Sample, D'Arcy\",1002,008,d_arcy,A,EX,{},N/A\r\n"
        '"Sample, Nobody",1003,009,nobody,A,,1.00,\r\n'
        '"Student, Test",1999,,a1b2,A,,,\r\n'
    ),
    "Moodle": (
        'Identifier,"Full name","Email address",Status,Grade,"Maximum Grade","Grade can be changed",'
        '"Last modified (submission)","Last modified (grade)","Feedback comments"\n'
        '"Participant 4711","Zoë Sämple",zoe@example.org,Submitted,{},50.00,Yes,'
        '"Monday, October 5, 2026, 9:00 PM",-,"Two\nlines"\n'
        '"Participant 4712","D\'Arcy O\'Sample",d_arcy@example.org,Submitted,{},50.00,Yes,'
        '"Tuesday, 6 October 2026, 11:41 PM",-,\n'
        '"Participant 4713","Nobody Sample",nobody@example.org,"No submission",1.00,50.00,Yes,-,-,\n'
    ),
    "Blackboard": (
        '"Last Name","First Name","Username","Student ID","HW [Total Pts: 50 Score] |534283"\r\n'
        '"Sämple","Zoë","zoe","007","{}"\r\n'
        '"O\'Sample","D\'Arcy","d_arcy","008","{}"\r\n'
        '"Sample","Nobody","nobody","009","1.00"\r\n'
    ),
    "Brightspace": (
        "OrgDefinedId,Username,Last Name,First Name,HW Points Grade <Numeric MaxPoints:50>,"
        "End-of-Line Indicator\r\n"
        "#007,#zoe,Sämple,Zoë,{},#\r\n"
        "#008,#d_arcy,O'Sample,D'Arcy,{},#\r\n"
        "#009,#nobody,Sample,Nobody,1.00,#\r\n"
    ),
    "A folder for each student": (
        "username,name,HW (out of 50)\nzoe,Zoë Sämple,{}\nd_arcy,D'Arcy O'Sample,{}\n"
        "nobody,Nobody Sample,1.00\n"
    ),
}


def downloads(room):
    right, wrong = room.filled(), room.filled(WRONG)
    attempt = "Home_work_{}_attempt_2026-10-0{}-23-41-07"
    return {
        "Canvas": {
            "sämplezoë_1001_55501_work.ipynb": right,
            "osampledarcy_LATE_1002_55502_work.ipynb": right,
            "osampledarcy_LATE_1002_55503_work-1.ipynb": wrong,
        },
        "Moodle": {
            "Zoë Sämple_4711_assignsubmission_file/all.zip": zipped({"hw/work.ipynb": right}),
            "D'Arcy O'Sample_4712_assignsubmission_file_my_work.ipynb": wrong,
        },
        "Blackboard": {
            attempt.format("zoe", 5) + ".txt": "Name: Zoë Sämple (zoe)\nAssignment: HW".encode(),
            attempt.format("zoe", 5) + "_work.ipynb": right,
            attempt.format("d_arcy", 6) + "_work.ipynb": wrong,
            attempt.format("d_arcy", 4) + "_work.ipynb": right,
        },
        "Brightspace": {
            "index.html": b"<html>",
            "397063-2557369 - Zoe\u0308 Sa\u0308mple - Oct 5, 2026 926 PM/work.ipynb": right,
            "397064-2557369 - D'Arcy O'Sample - Oct 6, 2026 1141 PM/work.ipynb": wrong,
            "397064-2557369 - D'Arcy O'Sample - Oct 6, 2026 1205 AM/work.ipynb": right,
        },
        "A folder for each student": {
            "class/zoe/work.ipynb": right,
            "class/D'Arcy O'Sample/hw/work.ipynb": wrong,
        },
    }


def collect(room, files, sheet=None, *options):
    clutter = {"__MACOSX/._x": b"x", ".DS_Store": b"x"}
    (room.root / "download.zip").write_bytes(zipped(files | clutter))
    if sheet is not None:
        (room.root / "sheet.csv").write_bytes(sheet if isinstance(sheet, bytes) else sheet.encode())
        options = ("--roster", "sheet.csv", *options)
    return room.run("collect", "download.zip", *options)


def snapshot(folder):
    return {p: (p.read_bytes(), p.stat().st_mtime_ns) for p in folder.rglob("*") if p.is_file()}


def workbook(*tabs):
    book = openpyxl.Workbook()
    for number, rows in enumerate(tabs):
        tab = book.create_sheet() if number else book.active
        for row in rows:
            tab.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


def worksheet(*rows, due="5 October 2026, 5:00 PM"):
    """Moodle's, from rows of number, student, time and perhaps a due date and a status."""
    lines = [
        '\ufeffIdentifier,"Full name","Email address",Status,"Allow submissions from","Due date",'
        '"Cut-off date",Grade,"Maximum Grade","Grade can be changed","Last modified (submission)",'
        '"Last modified (grade)","Feedback comments"'
    ]
    for number, student, time, *more in rows:
        own, status = [*more, None, None][:2]
        lines.append(
            f'"Participant {number}","{student.title()} Sample",{student}@example.org,'
            f'"{status or "Submitted for grading"} -  - ",,"{own or due}",,,100.00,Yes,"{time}",-,'
        )
    return "\n".join(lines) + "\n"


def moodle_path(number, student):
    return f"{student.title()} Sample_{number}_assignsubmission_file/work.ipynb"


def killed(writes, root, *arguments):
    """Run a command in a process that dies just before that many writes or requests. Return whether it did."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 137
    counter = itertools.count(1)

    def write(*_):
        if next(counter) == writes:
            os._exit(137)

    def audit(name, details):
        is_opening = name == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)
        if is_opening or name in (
            "os.rename",
            "os.remove",
            "os.rmdir",
            "os.mkdir",
            "http.client.send",
        ):
            write()

    try:
        event.listen(Engine, "commit", write)
        sys.addaudithook(audit)
        eigenlab(root, *arguments)
    finally:
        os._exit(0)


def marked(room):
    """Grade, give every written answer its 4 points, and return the scores."""
    room.store_verdicts()
    with room.gradebook() as book:
        for grade in book.db.query(Grade).filter_by(needs_manual_grade=True):
            grade.manual_score, grade.needs_manual_grade = 4, False
        book.db.commit()
    return {student: own.score for student, own in room.standings().items() if own.has_score}
