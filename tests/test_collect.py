"""From an LMS's download to submitted/."""

import shutil
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor

import nbformat
import pytest
from nbgrader.apps.api import NbGraderAPI

from eigenlab import Course
from eigenlab.course.folder import CourseFolder as Folder

from .lms import SHEETS, WRONG, collect, downloads, moodle_path, snapshot, worksheet
from .support import exercise_cells, notebook_of, zipped

NAMESAKES = (
    "OrgDefinedId,Username,Last Name,First Name,HW Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator\n"
    "#1,#sam1,Sample,Sam,,#\n#2,#sam2,Sample,Sam,,#\n"
)


@pytest.mark.parametrize("system", SHEETS)
def test_each_system_is_recognised_and_collecting_again_changes_nothing(quick, system):
    files, sheet = downloads(quick)[system], SHEETS[system].format("", "")
    status, output = collect(quick, files, sheet)
    assert status == 0 and f"{system}: 2 new" in output, output
    assert (
        "Nothing handed in:\n  nobody (Nobody Sample)" in output and "Not collected" not in output
    )
    scores = {student: standing.score for student, standing in quick.grade().items()}
    assert scores == {"zoe": 6, "d_arcy": 3, "nobody": None}
    if system in ("Canvas", "Blackboard", "Brightspace"):
        assert len(list(quick.root.glob("attempts/d_arcy/hw/*/work.ipynb"))) == 1

    before = snapshot(quick.root / "submitted") | snapshot(quick.root / "attempts")
    assert "0 new, 0 updated, 2 unchanged" in collect(quick, files)[1]
    assert snapshot(quick.root / "submitted") | snapshot(quick.root / "attempts") == before


@pytest.mark.parametrize("system", SHEETS)
def test_a_roster_given_later_joins_the_same_students(quick, system):
    files = downloads(quick)[system]
    with zipfile.ZipFile(quick.root / "first.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(f"wrapper/{name}", content if isinstance(content, bytes) else b"{}")
        archive.extractall(quick.root / "unzipped")
    assert "2 new" in quick.ok("collect", "unzipped")
    output = collect(quick, files, SHEETS[system].format("", ""))[1]
    assert "0 new" in output and "Not collected" not in output
    assert len(quick.standings()) == 3


def test_with_no_times_the_last_download_counts_and_every_attempt_is_kept(quick):
    first = {"Sam Sample_1_assignsubmission_file/work.ipynb": quick.filled(WRONG)}
    second = {"Sam Sample_1_assignsubmission_file_/work.ipynb": quick.filled()}
    collect(quick, first)
    assert "1 updated" in collect(quick, second)[1]
    assert quick.grade()["sam-sample"].score == 6
    assert "an earlier attempt again, and now counts" in collect(quick, first)[1]
    assert formgraders_graded(quick) == set()
    assert quick.grade()["sam-sample"].score == 3 and formgraders_graded(quick) == {"sam-sample"}
    kept = [path.read_text() for path in quick.root.glob("attempts/sam-sample/hw/*/work.ipynb")]
    assert sorted("double(double(x))" in text for text in kept) == [False, True]


def formgraders_graded(room):
    folder = Folder(room.root)
    return NbGraderAPI(folder.directory, config=folder.config).get_autograded_students("hw")


def test_with_times_an_old_download_does_not_undo_a_newer_one(quick):
    name = "1-9 - Sam Sample - Oct {}, 2026 926 PM/work.ipynb"
    collect(quick, {name.format(6): quick.filled()})
    assert "the later one stays" in collect(quick, {name.format(5): quick.filled(WRONG)})[1]
    assert "double(double(x))" in (quick.root / "submitted/sam-sample/hw/work.ipynb").read_text()


@pytest.mark.parametrize("knows_source", [True, False])
def test_a_corrected_match_moves_the_work_and_voids_the_marks(quick, knows_source):
    files = {"11-9 - Sam Sample - Oct 5, 2026 926 PM/work.ipynb": quick.filled()}
    collect(quick, files, NAMESAKES, "--match", "11=sam1")
    if not knows_source:  # as the first release wrote it
        receipt = quick.root / "submitted/sam1/hw/.receipt.json"
        receipt.write_text(receipt.read_text().replace('"source"', '"other"'))
    quick.grade()
    quick.mark("sam1", 3, "Nearly.")
    assert "was filed under sam1" in collect(quick, files, None, "--match", "11=sam2")[1]
    assert {s: (t.status, t.score, t.attention) for s, t in quick.grade().items()} == {
        "sam1": ("missing", None, []),
        "sam2": ("needs-marking", 6, []),
    }
    assert not list(quick.root.glob("*/sam1/hw/*"))
    assert "Nearly." in next(quick.root.glob("dropped-marks/*.csv")).read_text()
    with quick.gradebook() as gradebook:
        assert [s.student_id for s in gradebook.assignment_submissions("hw")] == ["sam2"]


def test_two_matches_can_be_swapped(quick):
    files = {
        "11-9 - Sam Sample - Oct 5, 2026 926 PM/a.ipynb": quick.filled(),
        "12-9 - Sam Sample - Oct 5, 2026 927 PM/b.ipynb": quick.filled(WRONG),
    }
    collect(quick, files, NAMESAKES, "--match", "11=sam1", "--match", "12=sam2")
    collect(quick, files, None, "--match", "11=sam2", "--match", "12=sam1")
    for student, name in [("sam1", "b.ipynb"), ("sam2", "a.ipynb")]:
        assert {p.name for p in quick.root.glob(f"*/{student}/hw/**/*.ipynb")} == {name}


@pytest.mark.parametrize(
    "name",
    [
        "1-9 - Sam Sample - Oct 5, 2026 92{} PM/{}",
        "HW_sam-sample_attempt_2026-10-05-21-2{}-00_{}",
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_notebooks_uploaded_one_after_the_other_are_both_kept(quick, name, together):
    other = notebook_of(exercise_cells("half", "x = 1", "y = x / 2", "assert y == 0.5"))
    nbformat.write(other, quick.root / "source/hw/other.ipynb")
    both = zipped({"work.ipynb": quick.filled(WRONG), "mine.ipynb": other})
    first, second = {name.format(6, "all.zip"): both}, {name.format(7, "x.ipynb"): quick.filled()}
    if not together:
        collect(quick, first)
    download = first | second if together else second
    assert "mine.ipynb came with an earlier upload" in collect(quick, download)[1]
    kept = quick.root.glob("submitted/sam-sample/hw/*.[iz]*")
    assert sorted(path.name for path in kept) == ["mine.ipynb", "x.ipynb"]
    assert "1 unchanged" in collect(quick, download)[1]


def test_a_name_in_another_order_is_said_to_be_assumed(quick):
    files = {"1-9 - Li Wei - Oct 5, 2026 926 PM/work.ipynb": quick.filled()}
    output = collect(quick, files, "username,name\nwli,Wei Li\n")[1]
    assert "'Li Wei' was taken to be Wei Li (wli). If not, collect with --match '1=" in output
    output = collect(quick, {"liwei_7_8_work.ipynb": b"{}"}, "username,name\nlw,Li Wei\n")[1]
    assert "could be lw or wli" in output


@pytest.mark.parametrize("name", ["d/" * 1000 + "x", "/".join(["n" * 200] * 25), "n" * 5000])
def test_a_path_past_the_limits_is_refused_alone(quick, name):
    files = {"abe/work.ipynb": b"{}", f"zoe/{name}": b"x", "zoe/work.ipynb": b"{}"}
    status, output = collect(quick, files)
    assert status == 0 and "2 new" in output and "has too long a name" in output
    assert len(output) < 600 and len(list(quick.root.glob("submitted/*/hw/[!.]*"))) == 2


def test_a_folder_past_the_limits_is_refused_alone(quick):
    (deep := quick.root / "class/zoe" / ("d/" * 60)).mkdir(parents=True)
    for folder in (deep, quick.root / "class/zoe"):
        (folder / "work.ipynb").write_text("{}")
    output = quick.ok("collect", "class", "--roster", written(quick, "id\nzoe\n"))
    assert "1 new" in output and "40 folders deep" in output


def written(room, text):
    (room.root / "list.csv").write_text(text)
    return room.root / "list.csv"


@pytest.mark.parametrize("second", ["hw", "hw2"])
def test_two_collects_at_once_both_work(quick, second):
    shutil.copytree(quick.root / "source/hw", quick.root / "source/hw2")
    roster = written(quick, "id\n" + "".join(f"sample{n}\n" for n in range(50)))
    (download := quick.root / "a.zip").write_bytes(zipped({"sample1/work.ipynb": b"{}"}))
    with ThreadPoolExecutor() as threads:
        runs = threads.map(
            lambda name: Course(quick.root).collect(name, download, roster=roster),
            ["hw", second],
        )
        assert [run.new + run.unchanged for run in runs] == [["sample1"]] * 2


@pytest.mark.parametrize("roster_first", [True, False])
def test_namesakes_need_the_instructors_word(quick, roster_first):
    files = {
        "11-9 - Sam Sample - Oct 5, 2026 926 PM/work.ipynb": quick.filled(),
        "12-9 - Sam Sample - Oct 5, 2026 927 PM/work.ipynb": quick.filled(WRONG),
    }
    if roster_first:
        output = collect(quick, files, NAMESAKES)[1]
        assert "could be sam1 or sam2. Say whose it is with --match '11=STUDENT'" in output
        assert not (quick.root / "submitted").exists()
    else:
        assert "2 new" in collect(quick, files)[1]
    assert collect(quick, files, NAMESAKES, "--match", "11=sam2", "--match", "12=sam1")[0] == 0
    quick.grade()
    quick.ok("export", "--into", "sheet.csv", "--output", "out.csv", "--partial")
    assert (
        "#sam1,Sample,Sam,3.00,#\n#2,#sam2,Sample,Sam,6.00" in (quick.root / "out.csv").read_text()
    )


def test_files_that_match_no_one_are_listed(quick):
    files = downloads(quick)["Canvas"] | {"stranger_77_1_work.ipynb": b"{}", "notes.txt": b"x"}
    output = collect(quick, files, SHEETS["Canvas"].format("", ""))[1]
    assert "stranger_77_1_work.ipynb: stranger (77) matches no one" in output
    assert "notes.txt: its name does not say" in output and "--match '77=STUDENT'" in output
    assert sorted(path.name for path in quick.root.glob("submitted/*")) == ["d_arcy", "zoe"]


def test_a_student_cannot_hand_in_their_own_timestamp(quick):
    collect(quick, {"zoe/work.ipynb": quick.filled(), "zoe/timestamp.txt": b"2001-01-01"})
    assert not (quick.root / "submitted/zoe/hw/timestamp.txt").exists()


@pytest.mark.parametrize(
    ("name", "setting", "cause"),
    [
        ("zoe/../../escaped", "", "leads out of its folder"),
        ("zoe\\..\\..\\escaped", "", "leads out of its folder"),
        ("{root}/escaped", "", "leads out of its folder"),
        ("zoe/link", "", "is a link"),
        ("zoe/large", "c.Downloads.max_mb = 1", "over c.Downloads.max_mb"),
        ("zoe/many", "c.Downloads.max_files = 1", "over c.Downloads.max_files"),
    ],
)
def test_an_unsafe_archive_is_refused_before_anything_is_written(quick, name, setting, cause):
    quick.configure(setting)
    with zipfile.ZipFile(quick.root / "bad.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("abe/work.ipynb", "{}")
        entry = zipfile.ZipInfo(name.format(root=quick.root))
        entry.external_attr = (stat.S_IFLNK if "link" in name else stat.S_IFREG) << 16
        archive.writestr(entry, bytes(2**21))
    assert cause in quick.refuses("collect", "bad.zip")
    assert not (quick.root / "submitted").exists() and not list(quick.root.parent.rglob("escaped"))


def test_a_damaged_or_unknown_download_is_refused(quick):
    whole = zipped(downloads(quick)["Canvas"])
    for content, cause in [
        (whole[:-30], "neither a whole zip"),
        (whole[:200] + bytes(20) + whole[220:], "is damaged"),
        (zipped({"work.ipynb": b"{}"}), "is not a download from"),
    ]:
        (quick.root / "bad.zip").write_bytes(content)
        assert cause in quick.refuses("collect", "bad.zip")
    assert not (quick.root / "submitted").exists()


@pytest.mark.parametrize("first", ["No.", "#", "id"])
def test_marks_follow_the_people_when_a_roster_is_renumbered(quick, first):
    def roster(*students):
        rows = [f"{n},{s.title()} Sample,{s}@example.org," for n, s in enumerate(students, 1)]
        return "\n".join([f"{first},Name,Email,HW", *rows])

    files = {"abe/work.ipynb": quick.filled(WRONG), "cy/work.ipynb": quick.filled()}
    collect(quick, files, roster("abe", "bo", "cy"))
    assert collect(quick, files, roster("bo", "cy"))[0] == 0
    assert {t.name: t.score for t in quick.grade().values()} == {
        "Abe Sample": 3,
        "Bo Sample": None,
        "Cy Sample": 6,
    }
    quick.ok("export", "--into", "sheet.csv", "--output", "out.csv", "--partial")
    assert (quick.root / "out.csv").read_text() == roster("bo", "cy") + "6.00"


@pytest.mark.parametrize(
    ("sheet", "other"),
    [
        ("id,email\n10,bo@example.org", "20 (Bo Sample)"),
        ("id,name\n10,Bo Sample", "20 (Bo Sample)"),
        ("id,name\n10,Another Example", "Another Example"),
        ("id,name,email\n10,Cy Sample,cy@example.org", "Cy Sample"),
    ],
)
def test_a_row_that_fits_two_people_is_refused(quick, sheet, other):
    files = {"10/work.ipynb": quick.filled()}
    collect(
        quick, files, "id,name,email\n10,Abe Sample,abe@example.org\n20,Bo Sample,bo@example.org"
    )
    status, output = collect(quick, files, sheet)
    assert (
        status == 1 and f"sheet.csv, line 2: this fits both 10 (Abe Sample) and {other}" in output
    )
    assert collect(quick, files, "id,name,email\n10,Abe Renamed,abe@example.org")[0] == 0
    assert [t.name for t in quick.standings().values()] == ["Abe Renamed", "Bo Sample"]


def test_a_file_that_canvas_numbered_has_its_own_name_again(quick):
    names = ["work-1.ipynb", "helpers.py", "helpers-1.py", "data-2.csv", "part-1.txt", "part-2.txt"]
    collect(quick, {f"zoe_1001_{n}_{name}": name.encode() for n, name in enumerate(names, 50)})
    assert {p.name: p.read_text() for p in quick.root.glob("submitted/1001/hw/[!.]*")} == {
        "helpers.py": "helpers-1.py",
        "data.csv": "data-2.csv",
        **{name: name for name in names if "helpers" not in name},
    }


def test_folders_that_lie_deeper_are_found_or_refused(quick):
    files = {"marks.xlsx": b"x", "all/list.xlsx": b"x", "all/hw/abe/work.ipynb": b"{}"}
    output = collect(quick, files | {"all/hw/zoe/work.ipynb": b"{}"})[1]
    assert "2 new" in output and "all/list.xlsx: its name does not say" in output
    files = {f"{folder}/work.ipynb": b"{}" for folder in ("a/cy", "a/di", "b/ed")}
    assert "several students' folders" in collect(quick, files)[1]
    assert sorted(quick.standings()) == ["abe", "zoe"]


def test_moved_work_counts_if_it_is_the_later_and_a_deleted_hand_in_comes_back(quick):
    name = "{}-9 - Sam Sample - Oct {}, 2026 926 PM/work.ipynb"
    early, late = {name.format(11, 5): quick.filled(WRONG)}, {name.format(12, 6): quick.filled()}
    collect(quick, early | late, NAMESAKES, "--match", "11=sam1", "--match", "12=sam2")
    collect(quick, late, None, "--match", "12=sam1")
    assert [standing.score for standing in quick.grade().values()] == [6, None]
    shutil.rmtree(quick.root / "submitted")
    assert "1 new" in collect(quick, late)[1] and quick.grade()["sam1"].score == 6


def test_another_assignments_worksheet_leaves_no_trace(quick):
    files, time = {moodle_path(1, "zoe"): quick.filled()}, "5 October 2026, 9:00 AM"
    assert collect(quick, files, worksheet((7, "zoe", time)))[0] == 1
    assert "1 new" in collect(quick, files, worksheet((1, "zoe", time)))[1]


def test_a_file_whose_id_and_name_fit_two_students_is_left_out(quick):
    files, roster = {"samplebo_20_5_work.ipynb": b"{}"}, "id,name\n20,Abe Sample\n30,Bo Sample\n"
    assert "fits both 20 (Abe Sample) and 30 (Bo Sample)" in collect(quick, files, roster)[1]
    assert "1 new" in collect(quick, files, None, "--match", "20=30")[1]
    assert [path.name for path in quick.root.glob("submitted/*")] == ["30"]
