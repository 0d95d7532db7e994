"""Feedback explains the marks and gives nothing away. The report adds them up."""

import base64
import json
import zipfile

import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell

from eigenlab.course.bank import bank_files, load_bank
from eigenlab.notebooks.safe_html import markdown_html, output_html

from .lms import SHEETS, WRONG, collect, downloads
from .support import SECRET, Classroom, graded_cell, insert, program, small_notebook

pytestmark = pytest.mark.slow


def page(room, student, name="work"):
    return (room.root / "feedback" / student / room.assignment / f"{name}.html").read_text()


def text_of(html):
    return " ".join(BeautifulSoup(html, "html.parser").get_text().split())


@pytest.mark.parametrize("trusted", [True, False])
def test_a_page_shows_no_hidden_test_solution_or_guide(tmp_path, trusted):
    notebook = small_notebook(trusted)
    drawing = "print('drawn')\n### BEGIN HIDDEN TESTS\nprint(8642 + 1)\n### END HIDDEN TESTS"
    flags = {"grade": True, "solution": True, "points": 1}
    solution = "### BEGIN SOLUTION\nx = 1\n### END SOLUTION\n"
    notebook.cells.insert(2, graded_cell(new_code_cell, "draw", drawing + "\n" + solution, **flags))
    room = Classroom.create(tmp_path, notebooks={"work": notebook})
    telling = (
        "def double(x):\n    import traceback\n    traceback.print_stack()\n    raise ValueError(x)"
    )
    telling += "\nkept = []\ndef double(x):\n    kept.append(x)\n    raise type(f'E{x}', (ValueError,), {})(x)"
    dump = "print(kept)\nimport linecache\nfor entry in list(linecache.cache.values()):\n    print(entry[2:3])"
    handed = insert(room.filled(WRONG | {"double": telling}), "explain", f"{dump}\n{{}}[kept[0]]")
    handed["cells"][-1]["outputs"] = [
        {"output_type": "stream", "name": "stdout", "text": ["as ", "saved"]}
    ]
    room.hand_in("sample", handed)
    room.grade()
    room.mark("sample", 1, "Say *why*, as in $2x$.")
    room.ok("feedback")
    html = page(room, "sample")
    assert SECRET in room.graded_text("sample") and "[3675.5" in room.graded_text("sample")
    assert "<pre>as saved</pre>" in html and "it met KeyError in line 5" in html
    for secret in (
        "secret_expectation",
        "3675.5",
        "8642",
        "8643",
        "[4, 8, 12]",
        "# model",
        "Model prose",
        "Marking guide",
    ):
        assert secret not in text_of(html)
    assert (
        "Say *why*, as in $2x$." in html
        and "<math" in html
        and "traceback.print_stack()" in text_of(html)
    )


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

    small.edit_source("(sample + 1), [4, 8, 12]", "(sample - 1), [-4, 0, 4]")
    small.ok("release")
    done = program(small.root, "nbgrader", "generate_feedback", "hw")
    assert done.returncode == 1 and "graded again first" in done.stdout
    assert "Traceback" not in done.stdout
    assert {path: path.read_bytes() for path in small.root.glob("feedback/*/hw/*")} == ours
    (small.root / "submitted/unreadable/hw/work.ipynb").unlink()
    small.ok("feedback")
    assert [path.parts[-3] for path in small.root.glob("feedback/*/hw/*")] == ["sample"]


@pytest.mark.parametrize(
    ("system", "name"),
    [
        ("Canvas", "osampledarcy_LATE_1002_55503_work-1.ipynb"),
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
        sent = archive.read(name).decode()
    if system == "Canvas":
        sent = json.loads(sent)["cells"][0]["outputs"][0]["data"]["text/html"]
    assert "".join(sent) == page(small, "zoe" if "Zoë" in name else "d_arcy")


def test_named_mistakes_reach_the_student_and_the_report(pca):
    entry = next(
        e
        for e in load_bank(bank_files(pca.root, "pca")["standardise"]).entries
        if e.label == "unguarded"
    )
    pca.configure("c.Lateness.due = {'pca': '2026-10-05'}", "c.Lateness.time_zone = 'UTC'")
    for student in ("sample-1", "sample-2"):
        pca.hand_in_model(student, standardise=entry.source)
    pca.hand_in("sample-2", b"2026-10-06 12:00:00 UTC", "timestamp.txt")
    pca.hand_in("sample-<b>3", b"", "pca.ipynb")
    pca.grade()
    pca.mark("sample-2", 2, "Which pixels?", "does_standardising_help", "pca")
    with pca.gradebook() as gradebook:
        gradebook.find_grade(
            "does_standardising_help", "pca", "pca", "sample-2"
        ).extra_credit = 0.125
        gradebook.db.commit()
    pca.ok("feedback")
    assert page(pca, "sample-2", "pca") == page(pca, "sample-2", "spring")
    text = text_of(page(pca, "sample-2", "pca"))
    parts = [
        "65.125 / 100",
        "1 day late",
        "costs 10% of the assignment's points",
        "Look at these first",
        "standardise (−2)",
        entry.cause,
        "Extra credit for Question E+0.125",
        "−1the MNIST images",
        "Which pixels?",
        "Your notebook: pca.ipynb",
        "Your notebook: spring.ipynb",
    ]
    assert [text.index(part) for part in parts] == sorted(text.index(part) for part in parts)

    pca.ok("report")
    report = text_of((pca.root / "reports/pca.html").read_text())
    assert f"What most of the class got wrong 2 of 2{entry.cause}" in report
    assert "standardise mean 4 / 6 0 of 2" in report
    assert "sample-<b>3unreadable: pca.ipynb is empty" in report
    assert "Mean 69.06, median 69.0625, from 65.125 to 73" in report
    assert "Late: 1 of 2, which cost 10 points in all" in report


PICTURE = base64.b64encode(bytes(45_000)).decode()
ATTACHED = {
    "a b.svg": {"image/svg+xml": "<svg/>"},
    "w": {"image/webp": "AAAA"},
    "t": {"image/tiff": "AAAA"},
}


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("![](attachment:a%20b.svg)", 'src="data:image/svg+xml;base64,PHN2Zy8+"'),
        ("<img src='attachment:w'>", 'src="data:image/webp;base64,AAAA"'),
        ("![](attachment:t)", "image/tiff here cannot be shown"),
        ("![](https://example.org/a.png)", "on the web is not loaded"),
        ("![](../outside.png)", "A picture is missing"),
        (f"*See* ![](data:image/png;base64,{PICTURE})", f'base64,{PICTURE}">'),
        (
            "$$\\begin{aligned}\na &= b \\\\\n- c &< d\n\\end{aligned}$$",
            '</mtr><mtr><mtd columnalign="right">',
        ),
        ("<font color='blue'>\n\nBlue.", '<font color="blue">'),
        ("<span style='color:red; position:fixed'>a</span>", '<span style="color:red">a'),
        ("`$x$` and a<b and c>d", "<code>$x$</code> and a&lt;b and c&gt;d"),
        (f"*a*{' ' * 49_000}b", "<em>a</em> b"),
        ("<b>" * 16_000, "<pre>&lt;b&gt;"),
    ],
    ids=lambda text: text[:20],
)
def test_what_students_write_is_shown_or_said_not_to_be(tmp_path, source, shown):
    (tmp_path / "outside.png").write_bytes(b"picture")
    (tmp_path / "own").mkdir()
    assert shown in markdown_html(source, ATTACHED, tmp_path / "own")


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ({"image/gif": "AAAA", "text/plain": "<Image>"}, 'src="data:image/gif;base64,AAAA"'),
        ({"application/vnd.plotly.v1+json": {"data": []}}, "plotly.v1+json here cannot be shown"),
        ({"text/html": "<div> </div><script>draw()</script>"}, "text/html here cannot be shown"),
        ({"text/html": "<table><tr><td>1</td></tr></table>"}, "<td>1</td>"),
    ],
)
def test_an_output_is_shown_or_said_not_to_be(data, shown):
    assert shown in output_html({"output_type": "display_data", "data": data})
