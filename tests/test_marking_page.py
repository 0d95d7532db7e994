"""The marking page in Chromium, most of it with a delay on every request.

Set EIGENLAB_SCREENSHOTS to a folder to keep the pictures.
"""

import os
import re
import shutil
import subprocess
import time
from itertools import takewhile
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect, sync_playwright
from werkzeug.serving import make_server

from eigenlab.marking.app import create_app

from .marking import by_hand, markers
from .support import BIN

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
DELAY = 0.25

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(
        not CHROMIUM and not os.environ.get("EIGENLAB_REQUIRE_BROWSER"),
        reason="skipped the marking page's tests, since Chromium is not installed",
    ),
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=quiet)


@pytest.fixture
def page(browser):
    """It fails its test if a script raises, or if it asks for anything from elsewhere."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 800}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "TypeError" in line.text and faults.append(line.text))
    page.route(
        lambda url: not url.startswith("http://127.0.0.1"),
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def room(graded_template, tmp_path):
    return graded_template.copy_to(tmp_path / "course")


@pytest.fixture
def team(room, page):
    """Each marker can `visit` an answer in the page, through a slow connection."""
    with markers(room) as both:
        app = create_app(both[0].opened)

        def slowly(environ, respond):
            time.sleep(DELAY * ("/static/" not in environ["PATH_INFO"]))
            return app(environ, respond)

        server = make_server("127.0.0.1", 0, slowly, threaded=True)
        Thread(target=server.serve_forever, args=[0.05]).start()
        for marker in both:
            marker.link = f"http://127.0.0.1:{server.port}/{marker.token}/"
        yield both
        server.shutdown()


def visit(page, marker, student, cell="explain"):
    code = marker.opened.snapshot.codes[student]
    page.goto(f"{marker.link}#notebook=work&cell={cell}&code={code}")
    shows(page, marker, student)


def shows(page, marker, student):
    expect(page.locator("#whose")).to_contain_text(marker.opened.snapshot.codes[student][:5])


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def choose(page, text):
    press(page, "l")
    page.locator(".row", has_text=text).first.click()
    expect(page.locator("#answer")).to_contain_text(text)


def saved(page):
    expect(page.locator("#saving")).to_have_text("Saved")


def return_to(page):
    """A page asks for news when its window gets the focus, as it does every few seconds."""
    page.evaluate("dispatchEvent(new Event('focus'))")


def photograph(page, name):
    if folder := os.environ.get("EIGENLAB_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"{name}.png"))


@pytest.mark.parametrize("is_between_her_keys", [False, True])
def test_a_colleagues_mark_on_an_identical_answer_is_not_replaced_unasked(
    room, page, team, is_between_her_keys
):
    instructor, other = team
    visit(page, other, "sample-1")
    expect(page.locator("#identical")).to_contain_text("Same mark for 1 identical answer")
    if is_between_her_keys:
        press(page, "3")
        saved(page)
    instructor.mark("sample-2", adjustment="3.5", comment="Nearly.")
    press(page, *("a" if is_between_her_keys else "3a"), "Enter", "0")
    expect(page.locator("#dialog")).to_contain_text("Instructor gave 3.5, with the comment")
    photograph(page, "identical")
    assert by_hand(room) == {"sample-1": 1, "sample-2": 3.5}
    page.get_by_text("Replace the marks, and keep any comments").click()
    expect(page.locator("#answer")).not_to_contain_text("the number")
    assert by_hand(room) == {"sample-1": 1, "sample-2": 1}
    assert instructor.open("sample-2")["given"]["comment"] == "Nearly."
    press(page, "u")
    expect(page.locator("#notices")).to_contain_text("Undid “gave 1 (item 3), was 3.5”")
    assert by_hand(room) == {"sample-1": 1, "sample-2": 3.5}


def test_typed_points_stay_with_their_answer_when_the_browser_goes_back(room, page, team):
    visit(page, team[1], "sample-3")
    choose(page, "times the value")
    press(page, "p", *"2.5")
    page.go_back()
    shows(page, team[1], "sample-3")
    assert by_hand(room) == {"sample-4": 2.5}
    page.go_forward()
    page.locator("#adjustment").fill("1")  # while the other answer is on its way
    shows(page, team[1], "sample-4")
    assert by_hand(room) == {"sample-3": 1, "sample-4": 2.5}


@pytest.mark.parametrize("first", [(), ("Enter",)], ids=["this answer", "the next"])
def test_a_marker_is_told_that_the_rubric_has_changed(room, page, team, first):
    instructor, other = team
    visit(page, other, "sample-3")
    instructor.revise(lambda items: [items[0], items[2]])
    press(page, *first, "1", "2", "c", *"Hm", "Escape", "Enter")
    told = "Not saved. The rubric has been changed. Item 2, “once”, was removed."
    expect(page.locator("#trouble")).to_contain_text(told)
    expect(page.locator("#comment")).to_have_value("Hm")
    photograph(page, "rubric-changed")
    assert by_hand(room) == {}
    press(page, "r", "1", "2")
    expect(page.locator("#score")).to_contain_text("4 / 4")
    (student,) = by_hand(room)
    assert instructor.open(student)["given"]["comment"] == "Hm"


def test_typing_ahead_of_the_page_is_kept_as_it_was_typed(page, team):
    visit(page, team[1], "sample-3")
    press(page, "Enter", "c", *"Okk", "Backspace", "Escape", "2")
    press(page, "Enter", "c", *"ood", "Home", "G", "Escape", "p", *"3", "Escape")
    expect(page.locator("#score")).to_contain_text("3 / 4")
    rows = team[0].get("question").json["answers"]
    answers = [team[0].post("answer", code=row["code"]).json for row in rows]
    found = {a["given"]["comment"]: a["by_hand"] for a in answers}
    assert found == {"": None, "Ok": 1, "Good": 3}


def test_an_open_page_learns_of_changes(room, page, team):
    instructor, other = team
    visit(page, other, "sample-3")
    instructor.mark("sample-1", 1)
    instructor.mark("sample-3", 1, comment="Guess less.")
    expect(page.locator("#trouble")).to_contain_text("Instructor has given this answer 3")
    expect(page.locator("#place")).to_contain_text("3 of 4 left")
    press(page, "3")
    page.get_by_text("Replace it with mine").click()
    saved(page)
    assert by_hand(room)["sample-3"] == 1 and page.input_value("#comment") == "Guess less."

    room.hand_in("sample-3", b"A proof.", "proof.pdf")
    room.grade()
    return_to(page)
    expect(page.locator("#trouble")).to_contain_text("A file that was handed in beside")
    press(page, "r")
    expect(page.locator("#notices")).to_contain_text("A file handed in beside this answer has")
    photograph(page, "file-changed")

    instructor.post("markers", name="Sample marker", revoke=True)
    return_to(page)
    expect(page.locator("#trouble")).to_contain_text("was revoked")
    page.reload()
    expect(page.get_by_role("heading", name="This page cannot be shown")).to_be_visible()


def test_a_question_and_its_reply_are_in_view(page, team):
    instructor, other = team
    for student in ("sample-1", "sample-2", "sample-4"):
        other.mark(student, 1)
    visit(page, other, "sample-3")
    press(page, "q", *"Is <b>this</b> enough?", "Escape", "Enter")
    expect(page.locator("#answer")).to_contain_text("With the instructor: 1 answer")
    expect(page.locator("#place")).to_contain_text("1 of 4 left")

    page.goto(instructor.link)
    page.locator("#inbox", has_text="1 question for you").click()
    for text in ("Sample marker", "Is <b>this</b> enough?"):
        expect(page.locator("#thread").get_by_text(text)).to_be_in_viewport()
    press(page, "q", *"No.", "Escape", "s")
    expect(page.locator("#turn")).to_have_text("With Sample marker")

    visit(page, other, "sample-1")
    page.locator("#inbox", has_text="1 reply for you").click()
    expect(page.locator("#thread").get_by_text("No.")).to_be_in_viewport()
    photograph(page, "thread")
    press(page, "s", "h")
    expect(page.locator("#dialog")).to_contain_text(re.compile("settled.*No.*enough"))
    expect(page.locator("#inbox")).to_be_hidden()


def test_a_change_outlives_a_lost_reply_and_a_reload(room, page, team):
    visit(page, team[1], "sample-3")
    page.route("**/mark", lambda route: (route.fetch(), route.abort()), times=1)
    page.on("dialog", lambda asked: asked.accept())
    press(page, "1")
    expect(page.locator("#trouble")).to_contain_text("Not saved")
    page.route("**/mark", lambda route: route.abort())
    press(page, "3")
    page.reload()
    expect(page.locator("#trouble")).to_contain_text("Not saved")
    assert by_hand(room) == {"sample-3": 3}
    page.unroute("**/mark")
    saved(page)
    assert by_hand(room) == {"sample-3": 4}


def test_leaving_the_rubric_editor_asks_before_edits_are_lost(page, team):
    visit(page, team[1], "sample-3")
    press(page, "e")
    page.get_by_label("Wording").first.fill("says two times")
    for answer, is_open in [("dismiss", True), ("dismiss", True), ("accept", False)]:
        page.once("dialog", lambda asked, answer=answer: getattr(asked, answer)())
        press(page, "Escape")
        expect(page.locator("#dialog")).to_be_visible(visible=is_open)


def serve(room):
    command = [BIN / "eigenlab", "mark", "hw", "--no-browser", "--marker", "Sample marker"]
    port = [] if (room.root / ".eigenlab/marking").exists() else ["--port", "0"]
    server = subprocess.Popen(command + port, cwd=room.root, stdout=subprocess.PIPE, text=True)
    with server.stdout:
        lines = list(takewhile(lambda line: "Ctrl+C" not in line, server.stdout))
    return server, re.findall(r"http://127\.0\.0\.1\S+", "".join(lines))


def test_a_class_is_marked_by_keyboard_though_the_server_is_killed(room, page):
    server, links = serve(room)
    try:
        page.goto(links[1])
        expect(page.locator("header")).to_contain_text("Sample <course>")
        expect(page.locator("#start")).to_be_focused()
        press(page, "Enter")
        expect(page.locator("#model")).to_contain_text("Model prose")
        choose(page, "I guessed")
        assert page.locator("#answer msup").count() == 1 and page.evaluate("window.ran") is None
        press(page, "p", *"4,5", "Enter")
        expect(page.locator("#refusal")).to_contain_text("That makes 4.5")
        press(page, "u", "1", "2", "c", *"of u", "Escape")
        expect(page.locator("#saving")).to_have_text("Saved")
        assert by_hand(room) == {"sample-3": 1} and page.input_value("#comment") == "of u"

        room.mark("sample-3", 4)
        press(page, "3")
        expect(page.locator("#trouble")).to_contain_text("Formgrader has given this answer 4")
        assert by_hand(room) == {"sample-3": 4}
        page.get_by_text("Replace it with mine").click()
        choose(page, "times the value")

        server.kill()
        server.wait()
        press(page, "1", "Enter")
        expect(page.locator("#trouble")).to_contain_text("Not saved. The server cannot be reached")
        server, again = serve(room)
        assert again == links
        expect(page.locator("#saving")).to_have_text("Saved")
        press(page, "Enter", "f", "a")
        expect(page.get_by_text("Nothing is left to mark here")).to_be_visible()
        assert by_hand(room) == {"sample-1": 4, "sample-2": 4, "sample-3": 2, "sample-4": 3}

        press(page, "e")
        page.get_by_label("Points", exact=True).first.fill("2,5")
        press(page, "Enter")
        expect(page.get_by_text("1 mark will move")).to_be_visible()
        press(page, "Enter")
        expect(page.locator("#dialog")).to_be_hidden()
        assert by_hand(room)["sample-4"] == 2.5
        press(page, "l")
        page.locator("select").select_option(label="Without item 3: gives the factor (1)")
        page.locator(".row").click()
        expect(page.locator("#score")).to_contain_text("2.5 / 4")
        press(page, "n")
        expect(page.locator("#dialog .here")).to_be_in_viewport()
    finally:
        server.kill()
        server.wait()
