"""What the page can ask for. app.py has checked who is asking before any of this runs."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from ..errors import EigenlabError
from . import giving, team, threads
from .answers import own_files
from .marks import Seen, open_answers
from .revising import effect_of, revise, settle_file
from .rubric_files import rubric_path
from .rubrics import Given, read_items, read_points, rubric_of
from .snapshot import Snapshot
from .tables import writing
from .views import Data, QuestionView, history, inbox, overview

routes = Blueprint(
    "marking", __name__, url_prefix="/<token>", static_folder="static", template_folder="templates"
)


@routes.get("/")
def page() -> str:
    names = {"course": g.opened.course.name, "assignment": g.opened.name, "marker": g.marker}
    return render_template("marking.html", is_instructor=g.marker == team.INSTRUCTOR, **names)


@routes.get("/overview")
def whole_assignment() -> Data:
    return overview(g.db, g.opened.refreshed(), g.marker)


@routes.get("/question")
def question() -> Data:
    view = _view(g.opened.refreshed())
    return view.heading() | view.listing()


@routes.post("/pulse")
def pulse() -> Data:
    """Keep this page's claim, and tell it what others have done."""
    view = _view()
    student = view.snapshot.owners.get(_text("code"), "")
    g.opened.claims.renew(view.question, student, g.marker, _page())
    return view.listing() | {"mark": student and view.mark(student)}


@routes.post("/leave")
def leave() -> Data:
    g.opened.claims.take(None, "", g.marker, _page())
    return {}


@routes.post("/answer")
def answer() -> Data:
    """Open the answer asked for, or else the next that needs a mark and that no one else has."""
    view, claims = _view(), g.opened.claims
    snapshot, asked, code = view.snapshot, view.question, _text("code")
    order, after = list(snapshot.answers_to(asked)), snapshot.owners.get(_text("after"), "")
    start = order.index(after) + 1 if after in order else 0
    with claims.lock:
        left, held = open_answers(g.db, asked) & {*order}, claims.of_others(asked, _page())
        taken = {*held, *(s for other in held for s in snapshot.identical_to(asked, other))}
        if g.marker != team.INSTRUCTOR:
            taken |= {student for student, turn in view.turns.items() if turn == team.INSTRUCTOR}
        free = (s for s in order[start:] + order[:start] if s in left and s not in taken)
        student = snapshot.student(code) if code else next(free, "")
        claims.take(asked, "" if student in held else student, g.marker, _page())
    return {"left": len(left)} | (view.answer(student) if student else {})


@routes.post("/mark")
def mark() -> tuple[Data, int]:
    view = _view()
    if not (changes := [_change(view, typed) for typed in _list(request.json, "changes", dict)]):
        abort(400)
    try:
        with writing(g.opened.engine) as db:
            if not g.opened.is_current(db, view.snapshot):
                abort(503, "A new release is under way.")
            giving.give(db, view.question, g.marker, changes)
            now = replace(view, db=db).mark(changes[0].student)  # before anyone else can write
    except giving.Clash as error:
        return view.mark(changes[0].student) | {"error": str(error)}, 409
    if not rubric_path(g.opened.course, view.question.key).exists():
        g.opened.file_rubric(view.question)
    return now, 200


@routes.post("/say")
def say() -> tuple[Data, int]:
    view, clash = _view(), {}
    student, seen = view.snapshot.student(_text("code")), request.json.get("seen")
    try:
        with writing(g.opened.engine) as db:
            threads.say(db, view.question, student, g.marker, _text("text").strip(), seen)
    except giving.Clash as error:
        clash = {"error": str(error)}
    now = view.mark(student) | {"inbox": inbox(g.db, view.snapshot, g.marker)}
    return now | clash, 409 if clash else 200


@routes.post("/undo")
def undo() -> Data:
    snapshot, engine = g.opened.as_released(), g.opened.engine
    try:
        asked, students, what = giving.undo(engine, g.opened.name, snapshot.questions, g.marker)
    except EigenlabError as error:
        raise EigenlabError(f"Nothing was undone. {error}") from None
    return asked.key | {"codes": [snapshot.codes.get(s, "") for s in students], "what": what}


@routes.post("/rubric")
def rubric() -> Data:
    """Say what a change would do, or make it if it still does just what the marker was told."""
    view = _view()
    asked = view.question
    with writing(g.opened.engine) as db:
        settle_file(g.opened.course, db, asked)
    with writing(g.opened.engine) as db:
        if (old := rubric_of(db, asked)).version(asked) != _text("version"):
            return {"clash": view.rubric(old)}
        items = read_items(_list(request.json, "items", dict), asked.points)
        new = replace(old, items=items, out_of=asked.points, guide=old.from_guide(asked).guide)
        effect = effect_of(db, asked, new)
        told = {"up": effect.up, "down": effect.down, "reworded": effect.reworded}
        outside = [view.snapshot.codes.get(student, "") for student in effect.out_of_range]
        if outside or request.json.get("told") != told:
            return {"effect": told, "outside": outside}
        revise(db, asked, new, g.marker)
    g.opened.file_rubric(asked)
    return {"effect": told, "done": view.rubric(new)}


@routes.post("/wording")
def wording() -> Data:
    _require_instructor()
    for named in _list(request.json, "questions", dict):
        asked = g.opened.as_released().question(_text("notebook", named), _text("cell", named))
        with writing(g.opened.engine) as db:
            settle_file(g.opened.course, db, asked)
            old = rubric_of(db, asked)
            if old.withheld != bool(request.json.get("withheld")):
                revise(db, asked, replace(old, withheld=not old.withheld), g.marker)
        g.opened.file_rubric(asked)
    return {}


@routes.post("/markers")
def markers() -> Data:
    _require_instructor()
    with writing(g.opened.engine) as db:
        change = team.revoke if request.json.get("revoke") else team.invite
        change(db, g.opened.name, _text("name"))
    return {}


@routes.get("/notebook")
def notebook() -> Data:
    view = _view()
    return {"html": view.notebook(view.snapshot.student(_text("code")))}


@routes.get("/history")
def changes() -> Data:
    view = _view()
    about = view.question.key | {"student": view.snapshot.student(_text("code"))}
    return {"log": history(g.db, view.snapshot, about)}


@routes.get("/file/<code>/<int:number>")
def file(code: str, number: int) -> Response:
    files = list(own_files(g.opened.snapshot.released, g.opened.snapshot.student(code)).items())
    if number >= len(files):
        abort(404)
    name, path = files[number]
    name = f"answer-{code[:5]}{PurePosixPath(name).suffix}"
    return send_file(path, "application/octet-stream", as_attachment=True, download_name=name)


def _view(snapshot: Snapshot | None = None) -> QuestionView:
    snapshot = snapshot or g.opened.as_released()
    asked = snapshot.question(_text("notebook"), _text("cell"))
    held = g.opened.claims.of_others(asked, _page())
    return QuestionView(g.db, snapshot, asked, g.marker, held, bool(_text("names")))


def _change(view: QuestionView, typed: Data) -> giving.Change:
    student = view.snapshot.student(_text("code", typed))
    seen = Seen(*(_text(part, typed.get("seen", {})) for part in Seen.__match_args__))
    ticks, adjustment = tuple(_list(typed, "ticks", str)), read_points(typed.get("adjustment"))
    given = Given(ticks, adjustment, _text("comment", typed).strip(), bool(typed.get("is_full")))
    text = view.read(student)[1].text
    return giving.Change(student, seen, given, text, bool(typed.get("confirms")))


def _text(name: str, within: Any = None) -> str:
    if within is None:
        within = request.json if request.method == "POST" else request.args
    if not isinstance(within, dict) or not isinstance(value := within.get(name) or "", str):
        abort(400, f"{name} must be text.")
    return value.replace("\0", "").encode(errors="replace").decode()


def _list(within: Any, name: str, kind: type) -> list[Any]:
    values = within.get(name, [])
    if not isinstance(values, list) or not all(isinstance(value, kind) for value in values):
        abort(400, f"{name} must be a list.")
    return values


def _page() -> str:
    return f"{g.marker}/{_text('page')[:32]}"


def _require_instructor() -> None:
    if g.marker != team.INSTRUCTOR:
        abort(403, "Only the instructor can do that.")
