"""Canvas: its API, its flat zip with user ids and no times, and its sheets of marks and groups."""

import io
import re
import zipfile
from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from typing import Any

from ..archives import Member
from ..errors import EigenlabError
from . import site
from .person import Person, key, letters_of, person_with, split_name
from .site import EXCUSED, Assignment, Entry, File, LmsMark, Returned, Site, Upload
from .system import EMAIL, LOGIN, WHO, Context, Delivery, Details, Matches, System, names_in
from .table import Row, Table, heading, number_in
from .web import Refused, is_throttled

_ANONYMOUS = r"(?P<late>LATE_)?anon_(?P<late_too>LATE_)?(?P<anon>[A-Za-z0-9]{5})_(?P<file>[0-9]+)_"
_IDS = re.compile(r"(?=(?P<all>_(?P<late>LATE_|late_)?(?P<user>[0-9]+)_(?P<file>[0-9]+)_).)")
_LONGEST_GROUP_NUMBER = 2
_COMMENT = "Your feedback is attached. Download it, and open it in a browser."


class CanvasSite(Site):
    page = re.compile(r"(?P<home>https?://[^/?#@\s]+)/courses/(?P<course>\d+)")
    token_is_header = can_excuse = True
    how_to_get_token = "Make a token in Canvas under Account > Settings > New Access Token."

    def assignments(self) -> list[Assignment]:
        reply = self.web.request("GET", self._url("late_policy"))
        policy = {} if reply.status_code == 404 else self._answer(reply)["late_policy"]
        listed = self._all("assignments", {"override_assignment_dates": "false"})
        self._settings = {each["id"]: each for each in listed}
        charges = bool(policy.get("late_submission_deduction_enabled"))
        return [replace(_assignment(each), charges_lateness=charges) for each in listed]

    def entries(self, assignment: Assignment) -> list[Entry]:
        students = {"enrollment_type[]": "student", "include[]": "email"}
        users = {user["id"]: user for user in self._all("users", students)}
        wanted = {"include[]": ["submission_history", "group"]}
        rows = self._all(f"assignments/{assignment.id}/submissions", wanted)
        return [
            self._entry(assignment, r, users[r["user_id"]]) for r in rows if r["user_id"] in users
        ]

    def _entry(self, assignment: Assignment, row: dict[str, Any], user: dict[str, Any]) -> Entry:
        # Anonymous work goes by the submission's id, which later shows whose it was.
        was_blind = self._settings[assignment.id].get("anonymous_grading")
        ids = {f"canvas-{assignment.ours}": str(row["id"]) if was_blind else ""}
        person = person_with(ids, wanted=f"anon_{row['id']}")
        if not assignment.is_blind:
            known = {"canvas": "id", "login": "login_id", "sis": "sis_user_id", "email": "email"}
            ids |= {kind: str(user.get(name) or "") for kind, name in known.items()}
            names = split_name(user["sortable_name"])
            person = person_with(ids, *names, ids["login"] or ids["canvas"])
            person.has_public_id = not was_blind
        entry = Entry(user["id"], person, [], row["group"]["name"] or "", row["group"]["id"])
        entry.mark = EXCUSED if row["excused"] else row["entered_score"]  # before Canvas's penalty
        if row["late_policy_status"] not in ("none", "extended"):
            entry.due = _time(row["cached_due_date"])
        # The history has a version for each change of mark too.
        attempts = {each["attempt"] or 0: each for each in [*row["submission_history"], row]}
        for _, each in sorted(attempts.items()):
            if (files := _files(each)) and (time := _time(each["submitted_at"])):
                entry.uploads.append(Upload(time, files, max(int(f.version) for f in files)))
        return entry

    def download(self, file: File) -> bytes:
        return self.web.checked(self.web.request("GET", file.url)).content

    def returned(self, assignment: Assignment, entry: Entry) -> Returned:
        row = self._submission(
            "GET", assignment, entry, params={"include[]": "submission_comments"}
        )
        comments = sorted(row["submission_comments"], key=lambda comment: comment["id"])
        files = [f for each in comments if each["author_id"] != entry.user for f in _files(each)]
        is_visible = row.get("posted_at") or not self._settings[assignment.id]["post_manually"]
        return Returned(site.our_page(files), bool(is_visible))

    def send_mark(self, assignment: Assignment, entry: Entry, mark: LmsMark) -> None:
        form: dict[str, object] = {"submission[excuse]": "true"}
        if mark != EXCUSED:
            form = {"submission[posted_grade]": mark, "prefer_points_over_scheme": "true"}
        self._submission("PUT", assignment, entry, data=form)

    def send_page(self, assignment: Assignment, entry: Entry, page: bytes) -> None:
        name = f"{site.page_name(page)}.html"
        about = {"name": name, "size": len(page), "content_type": "text/html"}
        slot = self._submission("POST", assignment, entry, "/comments/files", data=about)
        upload = {"data": slot["upload_params"], "files": {"file": (name, page, "text/html")}}
        reply = self.web.request("POST", slot["upload_url"], **upload)
        if reply.status_code == 201 and "Location" in reply.headers:
            reply = self.web.request("GET", reply.headers["Location"])
        form = {"comment[text_comment]": _COMMENT, "comment[file_ids][]": self._answer(reply)["id"]}
        form["comment[attempt]"] = self._submission("GET", assignment, entry)["attempt"]
        self._submission("PUT", assignment, entry, data=form, once=True)  # each is appended

    def _submission(
        self, method: str, assignment: Assignment, entry: Entry, below: str = "", **more: Any
    ) -> Any:
        url = self._url(f"assignments/{assignment.id}/submissions/{entry.user}{below}")
        return self._answer(self.web.request(method, url, **more))

    def _all(self, path: str, query: dict[str, Any]) -> list[Any]:
        reply = self.web.request("GET", self._url(path), params=query | {"per_page": 100})
        rows = list(self._answer(reply))
        while "next" in reply.links:
            rows += self._answer(reply := self.web.request("GET", reply.links["next"]["url"]))
        return rows

    def _url(self, path: str) -> str:
        return f"{self.home}/api/v1/courses/{self.course}/{path}"

    def _answer(self, reply: Any) -> Any:
        if reply.status_code == 401 and "WWW-Authenticate" in reply.headers:
            raise EigenlabError(f"Canvas {site.BAD_TOKEN}")
        if reply.status_code in (401, 403, 404) and not is_throttled(reply):
            raise Refused(f"Canvas does not allow this. {site.NOT_ALLOWED}")
        if reply.status_code == 400:
            raise Refused(f"Canvas says: {self.web.quoted(reply.text)}")
        return self.web.json(reply)


def _assignment(settings: dict[str, Any]) -> Assignment:
    due, maximum = _time(settings["due_at"]), settings["points_possible"] or 0
    is_blind = bool(settings.get("anonymize_students"))
    found = Assignment(settings["id"], settings["name"], due, maximum, is_blind)
    found.marks_whole_groups = not settings["grade_group_students_individually"]
    if not maximum or settings["grading_type"] in ("pass_fail", "not_graded"):
        found.takes_no_marks = "Give it points, and display its grade as points."
    elif settings.get("moderated_grading") and not settings.get("grades_published"):
        found.takes_no_marks = "Turn moderated grading off."
    return found


def _files(holder: dict[str, Any]) -> list[File]:
    attached = holder.get("attachments") or []
    return [File(f["display_name"], f["size"], f["url"], str(f["id"])) for f in attached]


def _time(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


class Canvas(System):
    name = "Canvas"
    site = CanvasSite
    file_name = re.compile(rf"(?:{_ANONYMOUS}|[^/]*?_[0-9]+_[0-9]+_).+")
    is_easily_mistaken = True
    advice_on_groups = "groups.csv, or give Canvas's sheet of the group set as --roster"
    column_suffix = r"\s*\(\d+\)$"
    key_headings = ("sisuserid", "integrationid", "rootaccount", "section")
    excused_mark = "EX"
    excused_cells = ("ex", "excused")  # N/A stands for a mark that has not been posted

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        files = [
            _anonymous(m, f, context) if f["anon"] else _signed(m, context) for m, f in matches
        ]
        return self.as_named_by_students(files, context)

    def as_named_by_students(self, files: list[Delivery], context: Context) -> list[Delivery]:
        namesakes = defaultdict(list)
        for file in files:
            name = re.sub(r"-\d+(\.\w+)$", r"\1", file.file)
            is_own = file.file.lower() in context.notebooks
            namesakes[file.person.keys[0], file.file if is_own else name].append(file)
        return [f for (_, n), files in namesakes.items() for f in _unnumbered(files, n, context)]

    def feedback_file(self, handed_in: str, name: str, page: bytes) -> tuple[str, bytes]:
        """Canvas names it after the student's file, so it must open as one of that kind."""
        if handed_in.lower().endswith(".zip"):
            with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr(name, page)
            return handed_in, content.getvalue()
        if not handed_in.lower().endswith(".ipynb"):
            return name, page
        from nbformat import v4  # slow to import

        shown = v4.new_output("display_data", {"text/html": page.decode()})
        return handed_in, v4.writes(
            v4.new_notebook(cells=[v4.new_code_cell(outputs=[shown])])
        ).encode()

    def owns(self, table: Table) -> bool:
        has = set(table.headings)
        return bool(
            has & {"sisloginid", "sisuserid", "canvasuserid"}
            or (has >= {"id", "section"} and has & {"student", "lastname"})
            or (len(has.intersection(WHO)) > 1 and _points_row(table))
        )

    def person(self, table: Table, row: Row, assignment: str) -> Person | None:
        ids = {"canvas": ("canvasuserid", "id"), "login": LOGIN, "sis": ("sisuserid", "userid")}
        values = {kind: table.cell(row, *names) for kind, names in (ids | {"email": EMAIL}).items()}
        person = person_with(values, *names_in(table, row), values["login"] or values["canvas"])
        is_layout = row is _points_row(table) or not (person.keys or person.name)
        person.has_public_id = True
        return None if is_layout or person.name == "Test Student" else person

    def details(self, table: Table, row: Row) -> Details | None:
        return Details(table.cell(row, "groupname")) if "groupname" in table.headings else None

    def titles(self, table: Table) -> dict[int, str]:
        """A column that was added by hand has no id, but has its points."""
        points = _points_row(table) or Row(0, [])
        added = {i: title for i, title in enumerate(table.header.cells) if number_in(points[i])}
        return added | super().titles(table)

    def maximum(self, table: Table, column: int, row: Row) -> str:
        return points[column] if (points := _points_row(table)) else ""

    def needs(self, table: Table) -> tuple[list[int], list[Row]]:
        return super().needs(table)[0], list(filter(None, [_points_row(table)]))


@lru_cache(maxsize=1)
def _points_row(table: Table) -> Row | None:
    return next((row for row in table.rows if "pointspossible" in map(heading, row.cells)), None)


def _unnumbered(files: list[Delivery], name: str, context: Context) -> list[Delivery]:
    """Canvas adds -1 to a name that was ever used before. `name` is theirs without a number."""
    *earlier, latest = sorted(files, key=lambda file: file.serial)
    if name.lower() in context.notebooks or name.endswith(".py"):  # no import finds helpers-1.py
        kept = replace(latest, file=name) if name.endswith(".py") else latest
        return [*(replace(file, is_replaced=True) for file in earlier), kept]
    # The number may be the student's own, so data has both names.
    is_data = not (earlier or latest.file == name or name.lower().endswith((".ipynb", ".zip")))
    return [*files, replace(latest, file=name)] if is_data else files


def _anonymous(member: Member, found: re.Match[str], context: Context) -> Delivery:
    anon, end, path = found["anon"], found.end("file") + 1, member.path
    person = Person([f"anon-{context.assignment}:{anon}"], wanted_id=f"anon_{anon}")
    late = bool(found["late"] or found["late_too"])
    return Delivery(person, member, path[end:], "", path[:end], int(found["file"]), late)


def _signed(member: Member, context: Context) -> Delivery:
    """A group's file has the group's name, and the id of one of its members."""
    path, ids = member.path, _ids_in(member.path, context)
    name, end = path[: ids.start()], ids.end("all")
    person = Person([key("canvas", ids["user"])], last=name, has_public_id=True)
    file = Delivery(person, member, path[end:], "", path[:end], int(ids["file"]), bool(ids["late"]))
    owner, group = context.owner_of(person.keys[0]), context.groups.get(heading(name))
    if group and not owner:
        file.group, file.is_for_group = group, True
    elif owner and owner.name and not group and not _is_called(owner, name):
        context.notes.append(
            f"{owner.name}: their id is on a file named for {name!r}. If that is a group, list its "
            f"members in {Canvas.advice_on_groups}."
        )
    return file


def _ids_in(path: str, context: Context) -> re.Match[str]:
    """A group's name may end in a number, and a file's may start with one: team_1_1002_555_2_a."""
    options: list[re.Match[str]] = []
    for found in _IDS.finditer(path.partition("/")[0] + "/"):
        if not options or found.start() <= options[-1].start("file"):
            options.append(found)

    def fit(found: re.Match[str]) -> tuple[bool, ...]:
        name, owner = path[: found.start()], context.owner_of(key("canvas", found["user"]))
        is_named = heading(name) in context.groups or bool(owner and _is_called(owner, name))
        return (
            bool(found["late"]),
            is_named,
            len(found["user"]) > _LONGEST_GROUP_NUMBER,
            bool(owner),
        )

    chosen = max(options, key=fit)
    if options[1:] and not any(fit(chosen)[:2]):
        context.notes.append(
            f"{path}: of its numbers, {chosen['user']} was taken for the user's id."
        )
    return chosen


def _is_called(person: Person, name: str) -> bool:
    return letters_of(person.last + person.first) == letters_of(name)
