"""Marks go into the instructor's own sheet, and no other byte of it changes."""

import csv
import io
import re

import openpyxl
import pytest

from eigenlab.intake.rosters import read_roster

from .lms import SHEETS, collect, downloads, moodle_path, workbook, worksheet
from .verdicts import QuickClassroom


def resaved(text, delimiter, decimal=".", quoting=csv.QUOTE_MINIMAL):
    """As a spreadsheet in another locale would save it, with a stand-in for each mark."""
    output = io.StringIO()
    rows = csv.reader(io.StringIO(text, newline=""))
    rows = [[re.sub(r"^(\d+)\.(\d+)$", rf"\1{decimal}\2", cell) for cell in row] for row in rows]
    csv.writer(output, delimiter=delimiter, quoting=quoting).writerows(rows)
    return output.getvalue()


FORMS = {
    "as downloaded": lambda text: text.encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "semicolons and decimal commas": lambda text: resaved(text, ";", ",").encode(),
    "windows-1252": lambda text: resaved(text, ";", ",").encode("cp1252"),
    "tabs in utf-16": lambda text: resaved(text, "\t").encode("utf-16"),
    "big-endian": lambda text: f"\ufeff{text}".encode("utf-16-be"),
    "all quoted": lambda text: resaved(text, ",", quoting=csv.QUOTE_ALL).encode(),
    "title and empty rows": lambda text: f"Marks, autumn term\n\n{text},,,\n\n".encode(),
    "row of totals": lambda text: f"{text}Total,,12.50\n".encode(),
    "capitals": lambda text: (
        text.split("\n", 1)[0].upper() + "\n" + text.split("\n", 1)[1]
    ).encode(),
}


@pytest.fixture(scope="module", params=SHEETS)
def marked(request, small_template, tmp_path_factory):
    room, system = (
        QuickClassroom(small_template.root, "hw").copy_to(
            tmp_path_factory.mktemp("sheets") / "course"
        ),
        request.param,
    )
    collect(room, downloads(room)[system], SHEETS[system].format("", ""))
    room.grade()
    room.mark("zoe", 3.5)
    room.mark("d_arcy", 0)
    return room, system


def fill(room, content, *options):
    (room.root / "in.csv").write_bytes(content)
    status, output = room.run("export", "--into", "in.csv", "--output", "out.csv", *options)
    return (room.root / "out.csv").read_bytes() if status == 0 else output


# What each system needs: no other column, and no row without a new mark.
UPLOADS = {
    "Canvas": "Student,ID,SIS User ID,SIS Login ID,Section,HW (901)\n    Points Possible,,,,,50.00\n"
    '"Sämple, Zoë",1001,007,zoe,A,47.50\n"O\'Sample, D\'Arcy",1002,008,d_arcy,A,15.00\n',
    "Moodle": "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
    "Participant 4711,Zoë Sämple,47.50,50.00,-\nParticipant 4712,D'Arcy O'Sample,15.00,50.00,-\n",
    **{
        system: "".join(SHEETS[system].format("47.50", "15.00").splitlines(True)[:3])
        for system in ("Blackboard", "Brightspace")
    },
}


def cells(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def in_book(path):
    rows = openpyxl.load_workbook(path).active.values
    return [[f"{c:.2f}" if isinstance(c, int | float) else c or "" for c in row] for row in rows]


@pytest.mark.parametrize("form", FORMS)
def test_marks_are_scaled_into_the_sheet_however_it_was_saved(marked, form):
    room, system = marked
    save, sheet = FORMS[form], SHEETS[system]
    filled = fill(room, save(sheet.format("", "2.00")))
    if system not in UPLOADS:
        assert filled == save(sheet.format("47.50", "15.00"))
    else:
        plain = FORMS["as downloaded"] if "row" in form or form == "all quoted" else save
        assert filled == plain(resaved(UPLOADS[system], ","))


def test_a_workbook_is_read_and_one_is_written_when_it_is_named_so(marked):
    room, system = marked
    rows = [
        [int(c) if c.isdecimal() and c[0] != "0" else c for c in row]
        for row in cells(SHEETS[system].format("", ""))
    ]
    expected = cells(UPLOADS.get(system) or SHEETS[system].format("47.50", "15.00"))
    assert cells(fill(room, workbook([["Read me"]], rows)).decode()) == expected
    expected = [[cell.strip() for cell in row] for row in expected]
    for content in (
        workbook(cells(SHEETS[system].format("", ""))),
        SHEETS[system].format("", "").encode(),
    ):
        (room.root / "in.any").write_bytes(content)
        room.ok("export", "--into", "in.any", "--output", "out.xlsx")
        assert in_book(room.root / "out.xlsx") == expected
    assert "a list in each of the tabs" in fill(room, workbook(rows, rows))


def test_text_stays_text_in_a_workbook(quick):
    collect(quick, {"zoe/work.ipynb": quick.filled()}, "id,name\nzoe,=1+1 Sample\n")
    quick.grade(), quick.ok("export", "--output", "out.xlsx")
    row = openpyxl.load_workbook(quick.root / "out.xlsx").active[2]
    assert row[2].value == 6 and ("=1+1 Sample", "s") in [(c.value, c.data_type) for c in row]
    assert "formula in B2 has not been worked out" in fill(
        quick, workbook([["id", "HW"], ["zoe", "=1"]])
    )


def test_canvas_needs_no_id_column_and_n_a_excuses_no_one(quick):
    sheet = 'Student,SIS Login ID,Section,HW\n    Points Possible,,,100\n"Sample, Zoe",zoe,A,N/A\n'
    collect(quick, {"zoe/work.ipynb": quick.filled()}, sheet)
    quick.grade()
    assert fill(quick, sheet.encode(), "--partial").endswith(b"zoe,A,60.00\r\n")
    assert "another name" in quick.refuses("export", "--into", "in.csv", "--output", "in.csv")


def test_moodles_columns_may_move_and_the_rows_that_it_will_skip_are_named(quick):
    people = [(1, "zoe"), (2, "abe")]
    sheet = worksheet(*((*each, "5 October 2026, 9:00 PM") for each in people))
    rows = [row[::-1] for row in cells(sheet[1:].replace("Yes", "No", 1))]
    files = {moodle_path(*each): quick.filled() for each in people}
    scale = [
        [{"Maximum Grade": "Scale", "100.00": "Fail\nPass"}.get(c, c) for c in row] for row in rows
    ]
    collect(quick, files, workbook(scale))
    assert (quick.root / "submitted/abe/hw/timestamp.txt").read_text() == "2026-10-05 21:00:00"
    (quick.root / "adjustments.csv").write_text("student,assignment,points\nabe,hw,5\n")
    quick.grade()
    assert "graded on a scale" in fill(quick, workbook(scale), "--partial")
    assert b"110.00" in fill(quick, workbook(rows), "--partial")
    output = quick.ok("export", "--into", "in.csv", "--output", "out.csv", "--partial")
    assert "Moodle will skip (locked): zoe" in output and "(over the maximum): abe" in output


@pytest.mark.parametrize("form", FORMS)
def test_a_resaved_roster_matches_the_same_students(quick, form):
    output = collect(
        quick, downloads(quick)["Brightspace"], FORMS[form](SHEETS["Brightspace"].format("", ""))
    )[1]
    assert "2 new" in output
    assert quick.standings()["zoe"].name == "Zoë Sämple"


def test_an_excused_student_is_left_alone(marked):
    room, system = marked
    filled = fill(room, SHEETS[system].format("", "EX").encode())
    assert b"47.50" in filled and b"15.00" not in filled


def test_unfinished_marking_is_refused_unless_partial(quick):
    sheet = SHEETS["Canvas"]
    collect(quick, downloads(quick)["Canvas"], sheet.format("", ""))
    assert "`eigenlab grade` to run for d_arcy, zoe" in fill(quick, sheet.format("", "").encode())
    quick.grade()
    quick.mark("zoe", 4)
    assert "explain (1) to mark, for d_arcy" in fill(quick, sheet.format("", "").encode())
    assert not (quick.root / "out.csv").exists()
    assert b"d_arcy,A,15.00" in fill(quick, sheet.format("", "").encode(), "--partial")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("Quiz (900)", "HW (900)", "Several columns"),
        ("HW (901)", "Essay (901)", "Choose with --column: 'Quiz (900)', 'Essay (901)'"),
        ("50.00", "", "gives no maximum"),
        ("50.00", "1.000", "can be read in two ways"),
        (",1002,", ",1.00E+03,", "line 5: a spreadsheet has rounded an id"),
        (",1002,", ",1001,", "lines 4 and 5 are both '1001'"),
        ("Nobody", "Nobody\0", "holds bytes that are not text"),
        ("Student,", "PK\3\4", "Save it as .xlsx or CSV"),
    ],
)
def test_an_ambiguous_sheet_gets_a_message(quick, old, new, cause):
    sheet = SHEETS["Canvas"].format("", "")
    collect(quick, downloads(quick)["Canvas"], sheet)
    quick.grade()
    assert cause in fill(quick, sheet.replace(old, new, 1).encode(), "--partial")
    if "Essay" in new:
        assert b",30.00\r" in fill(
            quick, sheet.replace(old, new).encode(), "--partial", "--column", "essay"
        )


def test_a_worksheet_in_another_language_and_one_for_another_assignment(quick):
    german = (
        'ID;"Vollständiger Name";E-Mail-Adresse;Status;Bewertung;Bestwertung;"Bewertung kann geändert werden";'
        '"Zuletzt geändert (Abgabe)";"Zuletzt geändert (Bewertung)"\n'
        'Teilnehmer/in4711;"Zoë Sämple";zoe@example.org;Abgegeben;{};20,00;Ja;"Montag, 5. Oktober 2026, 21:00";-\n'
    )
    collect(quick, downloads(quick)["Moodle"], german.format(""))
    assert (
        (quick.root / "submitted/zoe/hw/timestamp.txt").read_text().startswith("2026-10-05 21:00")
    )
    quick.grade()
    assert fill(quick, german.format("").encode(), "--partial").endswith(
        "Sämple;12,00;20,00;-\r\n".encode()
    )
    assert "another assignment's" in fill(
        quick, german.format("").replace("4711", "5711").encode(), "--partial"
    )


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8", ["Zoë Sämple", "样本样本样本样本样本 学生"]),
        ("cp1252", ["Hélène Modèle", "Ejemplo Señal", "Søren Prøve"]),
        ("cp1250", ["Řehoř Vzorek", "Łucja Próbka"]),
        ("cp1251", ["Первый Образец", "Второй Пример"]),
    ],
)
def test_names_keep_their_letters_and_a_guessed_encoding_is_named(tmp_path, encoding, names):
    rows = [f"sample{number},{name}\n" for number, name in enumerate(names)]
    (tmp_path / "list.csv").write_text("username,name\n" + "".join(rows), encoding)
    roster = read_roster(tmp_path / "list.csv", "hw", encoding)
    assert [person.name for person in roster.rows] == names and not roster.sheet.doubt
    roster = read_roster(tmp_path / "list.csv", "hw")
    assert ([person.name for person in roster.rows] == names) == (encoding in ("utf-8", "cp1252"))
    doubts = roster.sheet.doubt
    assert ("read as cp1252" in doubts and "--encoding" in doubts) == (encoding != "utf-8")


def test_an_encoding_can_be_named_for_a_sheet_and_for_the_course(quick):
    sheet = "username;name;HW\nvzor;Šťastný Vzor;{}\n"
    files, saved = {"Šťastný Vzor/work.ipynb": quick.filled()}, sheet.format("").encode("cp1250")
    assert "--encoding" in collect(quick, files, saved)[1]
    assert "is not an encoding" in collect(quick, files, saved, "--encoding", "hex")[1]
    assert "1 new" in collect(quick, files, saved, "--encoding", "windows-1250")[1]
    quick.grade()
    filled = fill(quick, saved, "--partial", "--encoding", "cp1250")
    assert filled == sheet.format("6,00").encode("cp1250")
    (quick.root / "adjustments.csv").write_text(
        "student,assignment,points\nŠťastný Vzor,hw,1\n", "cp1250"
    )
    assert "c.Course.encoding" in quick.refuses("status")
    quick.configure("c.Course.encoding = 'cp1250'")
    assert quick.standings()["vzor"].score == 7


@pytest.mark.parametrize(
    "text",
    [
        "ann\nbob\n",
        'id,note\nann,"One\n-----\n```\nx = 1\n```"\nbob,\n',
        "id;note\nann;" + "a" * 200_000 + "\nbob;" + "b c" * 70_000,
    ],
    ids=["no header", "dashes and a fence in a cell", "long cells"],
)
def test_odd_cells_leave_the_students_as_they_are(tmp_path, text):
    (tmp_path / "list.csv").write_text(text)
    roster = read_roster(tmp_path / "list.csv", "hw")
    assert [person.wanted_id for person in roster.rows] == ["ann", "bob"]
    assert roster.sheet.content() == text.encode()


def test_a_plain_list_is_scaled_by_its_heading_or_says_that_it_was_not(quick):
    quick.hand_in("sample")
    quick.grade()
    for title in ["HW /20", "HW [max. 20]", "HW（out of 20）", "HW (20 pts)", "HW 2, 20 points"]:
        sheet = f'id,"{title}"\nsample,{{}}\n'
        assert fill(quick, sheet.format("").encode(), "--partial") == sheet.format("12.00").encode()
    assert fill(quick, b"id,HW 1/2\nsample,\n", "--partial").endswith(b"sample,6.00\n")
    output = quick.ok("export", "--into", "in.csv", "--output", "out.csv", "--partial")
    assert "The marks are out of 10." in output


def test_row_numbers_with_a_gap_are_no_ids(tmp_path):
    (path := tmp_path / "roster.csv").write_text(
        "ID,Name,Email\n3,A B,a@x.org\n1,C D,c@x.org\n4,E F,e@x.org"
    )
    keys = [key for person in read_roster(path, "hw").rows for key in person.keys]
    assert len(keys) >= 3 and not any(key[-1].isdigit() for key in keys)
