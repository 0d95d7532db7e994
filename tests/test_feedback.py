"""Feedback explains the marks and gives nothing away. The report adds them up."""

import zipfile

import pytest
from bs4 import BeautifulSoup

from eigenlab.course.bank import bank_files, load_bank

from .lms import SHEETS, WRONG, collect, downloads
from .support import SECRET, Classroom, insert, program, small_notebook


def page(room, student, name="work"):
    return (room.root / "feedback" / student / room.assignment / f"{name}.html").read_text()


def text_of(html):
    return BeautifulSoup(html, "html.parser").get_text()


@pytest.mark.parametrize("trusted", [True, False])
def test_a_page_shows_no_hidden_test_solution_or_guide(tmp_path, trusted):
    room = Classroom.create(tmp_path, notebooks={"work": small_notebook(trusted)})
    telling = (
        "def double(x):\n    import traceback\n    traceback.print_stack()\n    raise ValueError(x)"
    )
    dump = "import linecache\nfor entry in list(linecache.cache.values()):\n    print(entry[2:3])"
    room.hand_in("sample", insert(room.filled(WRONG | {"double": telling}), "explain", dump))
    room.grade()
    room.mark("sample", 1, "Say *why*, as in $2x$.")
    room.ok("feedback")
    html = page(room, "sample")
    assert SECRET in room.graded_text("sample")
    for secret in (
        "secret_expectation",
        "3675.5",
        "[4, 8, 12]",
        "# model",
        "Model prose",
        "Marking guide",
    ):
        assert secret not in text_of(html)
    assert "<em>why</em>" in html and "<math" in html and "traceback.print_stack()" in text_of(html)


def test_nbgrader_writes_the_same_pages(small):
    small.hand_in("sample", small.filled(WRONG))
    small.hand_in("sample", b"<script>", "evil.html")
    small.hand_in("unreadable", b"")
    small.grade()
    small.ok("feedback")
    ours = {path: path.read_bytes() for path in small.root.glob("feedback/*/hw/*")}
    for path in ours:
        path.write_text("old")
    done = program(small.root, "nbgrader", "generate_feedback", "hw")
    assert done.returncode == 0, done.stdout
    assert {path: path.read_bytes() for path in small.root.glob("feedback/*/hw/*")} == ours
    assert "no mark yet, because work.ipynb is empty" in page(small, "unreadable")


@pytest.mark.parametrize(
    ("system", "name"),
    [
        ("Canvas", "osampledarcy_LATE_1002_55503_work.html"),
        ("Moodle", "Zoë Sämple_4711_assignsubmission_file/work.html"),
        ("Brightspace", "397064-2557369 - D'Arcy O'Sample - Oct 6, 2026 1141 PM/work.html"),
        ("Blackboard", None),
    ],
)
def test_the_zip_is_named_for_bulk_upload(small, system, name):
    collect(small, downloads(small)[system], SHEETS[system].format("", ""))
    small.grade()
    output = small.ok("feedback")
    if name is None:
        assert "There is no zip" in output and not (small.root / "feedback/hw.zip").exists()
        return
    with zipfile.ZipFile(small.root / "feedback/hw.zip") as archive:
        assert len(archive.namelist()) == 2
        assert archive.read(name).decode() == page(small, "zoe" if "Zoë" in name else "d_arcy")


def test_named_mistakes_reach_the_student_and_the_report(pca):
    entry = next(
        e
        for e in load_bank(bank_files(pca.root, "pca")["standardise"]).entries
        if e.label == "unguarded"
    )
    pca.configure("c.Lateness.due = {'pca': '2026-10-05'}")
    for student in ("sample-1", "sample-2"):
        pca.hand_in_model(student, standardise=entry.source)
    pca.hand_in("sample-2", b"2026-10-06 12:00:00 UTC", "timestamp.txt")
    pca.hand_in("sample-<b>3", b"", "pca.ipynb")
    pca.grade()
    pca.mark("sample-2", 2, "Which pixels?", "does_standardising_help", "pca")
    pca.ok("feedback")
    text = text_of(page(pca, "sample-2", "pca"))
    parts = [
        "65 / 100",
        "standardise (−2)",
        entry.cause,
        "−1: the MNIST images",
        "Which pixels?",
        "1 day late",
        "Your notebook",
    ]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)
    assert "Question E (−2) See the marker's comments." in " ".join(text.split())

    pca.ok("report")
    report = BeautifulSoup((pca.root / "reports/pca.html").read_text(), "html.parser")
    rows = [[" ".join(cell.get_text().split()) for cell in row("td")] for row in report("tr")]
    assert ["2", "standardise", entry.cause] in rows
    assert ["standardise", "", "0% (0 of 2)", "4 / 6", ""] in rows
    assert [
        "sample-<b>3",
        "unreadable: pca.ipynb is empty",
    ] in rows
    assert "Mean 69, median 69, from 65 to 73" in report.get_text()
