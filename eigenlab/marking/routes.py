"""What the page can ask for. app.py has checked who is asking before any of this runs."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from flask import Blueprint, Response, abort, g, render_template, request, send_file

from ..errors import EigenlabError
from . import giving, team, threads
from .answers import own_files
from .marks import Seen
from .revising import followers, revise
from .rubric_files import rubric_path
from .rubrics import Given, read_items, read_points, rubric_of
from .snapshot import Snapshot
from .tables import writing
from .views import Data, QuestionView, history, overview

routes = Blueprint(
    "marking", __name__, url_prefix="/<token>", static_folder="static", template_folder="templates"
)


@routes.get("/")
def page() -> str:
    names = {"course": g.opened.course.name, "assignment": g.opened.name, "marker": g.marker}
    return render_template("marking.html", is_instructor=g.marker == team.INSTRUCTOR, **names)


@routes.get("/overview")
def progress() -> Data:
    return overview(g.db, g.opened.refreshed(), g.marker)


@routes.get("/question")
def question() -> Data:
    view = _view(g.opened.refreshed())
    return view.heading() | view.rows()


@routes.post("/pulse")
def pulse() -> Data:
    """Keep this page's claim, and tell it what others have done."""
    view = _view()
    student = view.snapshot.owners.get(_text("code"), "")
    g.opened.claims.renew(view.question, student, g.marker, _page())
    news = {"mark": student and view.mark(student), "left": len(view.left())}
    return news | view.rows() if _text("rows") else news


@routes.post("/leave")
def leave() -> Data:
    g.opened.claims.take(None, "", g.marker, _page())
    return {}


@routes.post("/answer")
def answer() -> Data:
    """Open the answer asked for, or else the next that needs a mark and that no one else has."""
    view, claims = _view(), g.opened.claims
    snapshot, asked = view.snapshot, view.question
    order, after = list(snapshot.answers_to(asked)), snapshot.owners.get(_text("after"), "")
    start = order.index(after) + 1 if after in order else 0
    with claims.lock:
        left, held = view.left(), claims.of_others(asked, _page())
        taken = {*held, *(s for other in held for s in snapshot.identical_to(asked, other))}
        if g.marker != team.INSTRUCTOR:
            taken |= {student for student, turn in view.turns.items() if turn == team.INSTRUCTOR}
        free = (s for s in order[start:] + order[:start] if s in left and s not in taken)
        student = _student() if _text("code") else next(free, "")
        claims.take(asked, "" if student in held else student, g.marker, _page())
    return {"left": len(left)} | (view.answer(student) if student else {})


@routes.post("/mark")
def mark() -> Data:
    """For the open answer, and any others with it."""
    view = _view()
    changes = [_change(view, typed) for typed in _list(request.json, "changes", dict)]
    with writing(g.opened.engine) as db:
        if not g.opened.is_current(db, view.snapshot):
            abort(503, "A new release is under way.")
        giving.give(db, view.question, g.marker, changes)
        now = replace(view, db=db).mark(_student())  # before anyone else can write
    if not rubric_path(g.opened.course, view.question.key).exists():
        g.opened.file_rubric(view.question)
    return now


@routes.post("/say")
def say() -> Data:
    view, text = _view(), _text("text").strip()
    with writing(g.opened.engine) as db:
        threads.say(db, view.question, _student(), g.marker, text, request.json.get("seen"))
    return view.mark(_student())


@routes.errorhandler(giving.Clash)
def clash(error: giving.Clash) -> tuple[Data, int]:
    return _view().mark(_student()) | {"error": str(error)}, 409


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
    with g.opened.editing_rubric(asked) as db:
        if (old := rubric_of(db, asked)).version(asked) != _text("version"):
            return {"clash": view.rubric(old)}
        items = read_items(_list(request.json, "items", dict), asked.points)
        new = replace(old, items=items, out_of=asked.points, guide=old.from_guide(asked).guide)
        marks, before = followers(db, asked, new), {(item.id, item.text) for item in old.items}
        reworded = {item.id for item in items if (item.id, item.text) not in before}
        told = {"up": sum(m.rise > 0 for m in marks), "down": sum(m.rise < 0 for m in marks)}
        told["reworded"] = sum(bool(reworded & {*m.mark.given.ticks}) for m in marks)
        outside = [m.mark.student for m in marks if m.rise and not asked.allows(m.points)]
        if outside or request.json.get("told") != told:
            return {"effect": told, "outside": list(map(view.snapshot.codes.get, outside))}
        revise(db, asked, new, g.marker)
    return {"effect": told, "done": view.rubric(new)}


@routes.post("/wording")
def wording() -> Data:
    _require_instructor()
    for named in _list(request.json, "questions", dict):
        asked = g.opened.as_released().question(_text("notebook", named), _text("cell", named))
        with g.opened.editing_rubric(asked) as db:
            old = rubric_of(db, asked)
            if old.withheld != bool(request.json.get("withheld")):
                revise(db, asked, replace(old, withheld=not old.withheld), g.marker)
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
    return {"html": _view().notebook(_student())}


@routes.get("/history")
def changes() -> Data:
    return {"log": history(g.db, g.opened.snapshot, _view().question.key | {"student": _student()})}


@routes.get("/file/<code>/<int:number>")
def file(code: str, number: int) -> Response:
    files = list(own_files(g.opened.snapshot.released, _student({"code": code})).items())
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


def _student(within: Any = None) -> str:
    if not (student := g.opened.snapshot.owners.get(_text("code", within))):
        raise EigenlabError("There is no such answer.")
    return str(student)


def _change(view: QuestionView, typed: Data) -> giving.Change:
    student = _student(typed)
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
