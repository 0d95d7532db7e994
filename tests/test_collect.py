"""From an LMS's download to submitted/."""

import stat
import zipfile

import pytest

from .lms import SHEETS, WRONG, collect, downloads, snapshot
from .support import zipped

NAMESAKES = (
    "OrgDefinedId,Username,Last Name,First Name,HW Points Grade <Numeric MaxPoints:10>,End-of-Line Indicator\n"
    "#1,#sam1,Sample,Sam,,#\n#2,#sam2,Sample,Sam,,#\n"
)


@pytest.mark.parametrize("system", SHEETS)
def test_each_system_is_recognised_and_collecting_again_changes_nothing(small, system):
    files, sheet = downloads(small)[system], SHEETS[system].format("", "")
    status, output = collect(small, files, sheet)
    assert status == 0 and f"{system}: 2 new" in output, output
    assert (
        "Nothing handed in:\n  nobody (Nobody Sample)" in output and "Not collected" not in output
    )
    scores = {student: standing.score for student, standing in small.grade().items()}
    assert scores == {"zoe": 6, "d_arcy": 3, "nobody": None}
    if system in ("Canvas", "Blackboard", "Brightspace"):
        assert len(list(small.root.glob("attempts/d_arcy/hw/*/work.ipynb"))) == 1

    before = snapshot(small.root / "submitted") | snapshot(small.root / "attempts")
    assert "0 new, 0 updated, 2 unchanged" in collect(small, files)[1]
    assert snapshot(small.root / "submitted") | snapshot(small.root / "attempts") == before


@pytest.mark.parametrize("system", SHEETS)
def test_a_roster_given_later_joins_the_same_students(small, system):
    files = downloads(small)[system]
    with zipfile.ZipFile(small.root / "first.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(f"wrapper/{name}", content if isinstance(content, bytes) else b"{}")
        archive.extractall(small.root / "unzipped")
    assert "2 new" in small.ok("collect", "unzipped")
    output = collect(small, files, SHEETS[system].format("", ""))[1]
    assert "0 new" in output and "Not collected" not in output
    assert len(small.standings()) == 3


def test_an_update_keeps_the_old_attempt_and_an_old_download_does_not_undo_it(small):
    first = {"Sam Sample_1_assignsubmission_file/work.ipynb": small.filled(WRONG)}
    second = {"Sam Sample_1_assignsubmission_file_/work.ipynb": small.filled()}
    collect(small, first)
    assert "1 updated" in collect(small, second)[1]
    assert "the later one stays" in collect(small, first)[1]
    assert small.grade()["sam-sample"].score == 6
    (kept,) = small.root.glob("attempts/sam-sample/hw/*/work.ipynb")
    assert "return x" in kept.read_text()


@pytest.mark.parametrize("roster_first", [True, False])
def test_namesakes_need_the_instructors_word(small, roster_first):
    files = {
        "11-9 - Sam Sample - Oct 5, 2026 926 PM/work.ipynb": small.filled(),
        "12-9 - Sam Sample - Oct 5, 2026 927 PM/work.ipynb": small.filled(WRONG),
    }
    if roster_first:
        output = collect(small, files, NAMESAKES)[1]
        assert "could be sam1 or sam2. Say whose it is with --match '11=STUDENT'" in output
        assert not (small.root / "submitted").exists()
    else:
        assert "2 new" in collect(small, files)[1]
    assert collect(small, files, NAMESAKES, "--match", "11=sam2", "--match", "12=sam1")[0] == 0
    small.grade()
    small.ok("export", "--into", "sheet.csv", "--output", "out.csv", "--partial")
    assert (
        "#sam1,Sample,Sam,3.00,#\n#2,#sam2,Sample,Sam,6.00" in (small.root / "out.csv").read_text()
    )


def test_files_that_match_no_one_are_listed(small):
    files = downloads(small)["Canvas"] | {"stranger_77_1_work.ipynb": b"{}", "notes.txt": b"x"}
    files |= {"LATE_anon_aB3xZ_9_work.ipynb": b"{}"}
    output = collect(small, files, SHEETS["Canvas"].format("", ""))[1]
    assert "stranger_77_1_work.ipynb: stranger (77) matches no one" in output
    assert "notes.txt: its name does not say" in output and "--match 'aB3xZ=STUDENT'" in output
    assert sorted(path.name for path in small.root.glob("submitted/*")) == ["d_arcy", "zoe"]


def test_a_student_cannot_hand_in_their_own_timestamp(small):
    collect(small, {"zoe/work.ipynb": small.filled(), "zoe/timestamp.txt": b"2001-01-01"})
    assert not (small.root / "submitted/zoe/hw/timestamp.txt").exists()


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
def test_an_unsafe_archive_is_refused_before_anything_is_written(small, name, setting, cause):
    small.configure(setting)
    with zipfile.ZipFile(small.root / "bad.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("abe/work.ipynb", "{}")
        entry = zipfile.ZipInfo(name.format(root=small.root))
        entry.external_attr = (stat.S_IFLNK if "link" in name else stat.S_IFREG) << 16
        archive.writestr(entry, bytes(2**21))
    assert cause in small.refuses("collect", "bad.zip")
    assert not (small.root / "submitted").exists() and not list(small.root.parent.rglob("escaped"))


def test_a_damaged_or_unknown_download_is_refused(small):
    whole = zipped(downloads(small)["Canvas"])
    for content, cause in [
        (whole[:-30], "neither a whole zip"),
        (whole[:200] + bytes(20) + whole[220:], "is damaged"),
        (zipped({"work.ipynb": b"{}"}), "is not a download from"),
    ]:
        (small.root / "bad.zip").write_bytes(content)
        assert cause in small.refuses("collect", "bad.zip")
    assert not (small.root / "submitted").exists()
