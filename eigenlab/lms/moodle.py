"""Moodle: its web service, its download's numbered folders, and its worksheet in any language."""

import json
import re
from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

from ..errors import EigenlabError
from . import site
from .person import Person, person_with, split_name
from .site import Assignment, Entry, File, LmsMark, Returned, Site, Upload
from .system import LOGIN, Context, Delivery, Details, Matches, System
from .table import Row, Table, heading, number_in
from .web import Refused

_PARTICIPANT = re.compile(r"([^\W\d]\D{0,40}?)\s?(\d+)")
_STATUS = ("status", "statut", "estado", "stato")
_GROUP = ("group", "gruppe", "groupe", "grupo", "gruppo", "groep")
_NO_GROUP = re.compile(r"not a member|more than one group|^-$", re.IGNORECASE)
_DRAFT = ("draft", "entwurf", "brouillon", "borrador", "kladwerk", "草稿", "下書き", "مسودة")
# Of all that the status says, only an extension has a date.
_EXTENSION = re.compile(r"[:：] ?([^\n]{0,40}\d{4}(?:(?! - )[^\n]){0,40})")
_ENGLISH = {
    "name": ("fullname",),
    "status": ("status",),
    "due": ("duedate",),
    "grade": ("grade",),
    "maximum": ("maximumgrade", "scale"),
    "open": ("gradecanbechanged",),
    "time": ("lastmodifiedsubmission",),
    "marked": ("lastmodifiedgrade",),
}

_SERVICE_IS_OFF = (
    "does not offer its mobile web service to you. Ask its administrator, or use files."
)
_ADVICE = {  # by error code
    "invalidtoken": site.BAD_TOKEN,
    "accessexception": f"{site.BAD_TOKEN} It may have expired, or not be for the mobile service.",
    "invalidlogin": "does not know that username and password. With single sign-on, ask its "
    "administrator for a token.",
    "enablewsdescription": _SERVICE_IS_OFF,
    "servicenotavailable": _SERVICE_IS_OFF,
    "sitemaintenance": "is down for maintenance. Try again later.",
    "nopermission": f"does not allow this. {site.NOT_ALLOWED}",
    "userisfilteredout": "hides students' due dates while the assignment's table of submissions "
    "is filtered. Clear the filters there, and run this again.",
}


class MoodleSite(Site):
    page = re.compile(r"(?P<home>https?://[^?#@\s]+)/course/view\.php\?id=(?P<course>\d+)")
    can_sign_in = True
    how_to_get_token = "Give a token for Moodle's mobile web service, or none to sign in for one."

    def sign_in(self, username: str, password: str) -> str:
        form = {"username": username, "password": password, "service": "moodle_mobile_app"}
        return str(self._post("login/token.php", data=form, allow_redirects=False)["token"])

    def assignments(self) -> list[Assignment]:
        courses = self._call("mod_assign_get_assignments", {"courseids[0]": self.course})["courses"]
        if not courses:
            raise EigenlabError(f"Moodle shows you no course {self.course}. {site.NOT_ALLOWED}")
        self._settings = {each["cmid"]: each for each in courses[0]["assignments"]}
        return [_assignment(each) for each in self._settings.values()]

    def entries(self, assignment: Assignment) -> list[Entry]:
        settings = self._settings[assignment.id]
        everyone = {"assignid": settings["id"], "groupid": 0, "filter": "", "includeenrolments": 0}
        users = self._call("mod_assign_list_participants", everyone)
        numbers = {row["userid"]: row["id"] for row in self._all(settings, "user_mappings")}
        flags = self._all(settings, "user_flags")
        self._extensions = {row["userid"]: row["extensionduedate"] for row in flags}
        grades = {(r["userid"], r["attemptnumber"]): r for r in self._all(settings, "grades")}
        latest = {(r["userid"], r["groupid"]): r for r in self._all(settings, "submissions")}
        entries = []
        for user in users:
            entry = Entry(user["id"], _person(user, numbers.get(user["id"]), assignment))
            owner = (entry.user, 0)
            if settings["teamsubmission"]:
                owner = (0, user.get("groupid", 0))
                if owner[1] or not settings["preventsubmissionnotingroup"]:
                    entry.group, entry.group_id = user.get("groupname", "Default group"), owner[1]
            attempts = [latest[owner]] if owner in latest else []
            # The lists have only latest attempts, and no mark for one who joined their group later.
            if attempts and (attempts[0]["attemptnumber"] or (entry.user, 0) not in latest):
                status = self._status(assignment, entry)
                if grade := status.get("feedback", {}).get("grade"):
                    grades[entry.user, grade["attemptnumber"]] = grade
                for earlier in status.get("previousattempts", []):
                    attempts.insert(0, earlier["submission"])
                    grades[entry.user, earlier["attemptnumber"]] = earlier.get("grade")
                is_unseen = assignment.is_blind or _is_unreleased(settings, status)
                if is_unseen and (entry.user, 0) not in latest:
                    entry.fixed_by = "Moodle hides this member's mark until it is released"
            for attempt in attempts:
                if files := _files(attempt["plugins"]):
                    time = datetime.fromtimestamp(attempt["timemodified"], UTC)
                    entry.uploads.append(Upload(time, files))
                    entry.attempt = attempt["attemptnumber"]
                    entry.is_draft = attempt["status"] == "draft"
            if attempts and entry.attempt != attempts[-1]["attemptnumber"]:
                entry.fixed_by = "a new attempt is open in Moodle"
            mark = float((grades.get((entry.user, entry.attempt)) or {}).get("grade") or -1)
            entry.mark = mark if mark >= 0 else None
            entries.append(entry)
        return entries

    def own_due(self, assignment: Assignment, entry: Entry) -> datetime | None:
        """An extension beats an override, which only a call for each student shows."""
        who = {"assignid": self._settings[assignment.id]["id"], "userid": entry.user}
        extension = self._extensions.get(entry.user)
        return _time(extension or self._call("mod_assign_get_participant", who)["duedate"])

    def download(self, file: File) -> bytes:
        reply = self.web.request("POST", file.url, data={"token": self._token})
        if reply.ok and "Content-Disposition" not in reply.headers and not reply.history:
            self._answer(reply)  # an error comes in the file's place
        return self.web.checked(reply).content

    def returned(self, assignment: Assignment, entry: Entry) -> Returned:
        who = {"courseid": self.course, "userid": entry.user}
        items = self._call("gradereport_user_get_grade_items", who)["usergrades"][0]["gradeitems"]
        item: Any = next((each for each in items if each.get("cmid") == assignment.id), {})
        files, is_released = self._feedback_files(assignment, entry)
        is_hidden = assignment.is_blind or item.get("gradeishidden") or not is_released
        returned = Returned(site.our_page(files), not is_hidden)
        if not is_released:  # until then, not even a teacher's token sees what a page would replace
            returned.takes_no_page = "its marking workflow is not yet at Released"
        if item.get("gradeisoverridden") or item.get("gradeislocked"):
            returned.fixed_by = "the mark is overridden or locked in Moodle's gradebook"
            returned.overridden = item["graderaw"]
        return returned

    def send_mark(self, assignment: Assignment, entry: Entry, mark: LmsMark) -> None:
        self._submit_form(assignment, entry, {"grade": "" if mark is None else mark})

    def send_page(self, assignment: Assignment, entry: Entry, page: bytes) -> None:
        """The draft area replaces all their feedback files, so the others go into it too."""
        present, _ = self._feedback_files(assignment, entry)
        files = {f.name: self.download(f) for f in present if not site.PAGE_NAME.match(f.name)}
        form: dict[str, Any] = {"token": self._token, "itemid": 0}
        for path, content in (files | {f"{site.page_name(page)}.html": page}).items():
            folder, _, name = f"/{path}".rpartition("/")
            form["filepath"] = f"{folder}/"
            (stored,) = self._post("webservice/upload.php", data=form, files={"f": (name, content)})
            if "error" in stored:
                raise Refused(f"Moodle does not take {name}: {self.web.quoted(stored['error'])}")
            form["itemid"] = stored["itemid"]
        self._submit_form(assignment, entry, {f"files_{entry.user}_filemanager": form["itemid"]})

    def _submit_form(self, assignment: Assignment, entry: Entry, fields: dict[str, Any]) -> None:
        """Unlike `save_grade`, the form keeps what is left out: the comment, files and workflow."""
        form = json.dumps(urlencode(fields | {"attemptnumber": entry.attempt, "applytoall": 0}))
        who = {"assignmentid": self._settings[assignment.id]["id"], "userid": entry.user}
        if self._call("mod_assign_submit_grading_form", who | {"jsonformdata": form}):
            raise Refused("Moodle refuses it, as it does a mark below 0 or over the maximum.")

    def _feedback_files(self, assignment: Assignment, entry: Entry) -> tuple[list[File], bool]:
        """And whether any marking workflow has released them."""
        status = self._status(assignment, entry)
        plugins = status.get("feedback", {}).get("plugins", [])
        for earlier in status.get("previousattempts", []):
            if earlier["attemptnumber"] == entry.attempt:
                plugins = earlier.get("feedbackplugins", [])
        return _files(plugins), not _is_unreleased(self._settings[assignment.id], status)

    def _status(self, assignment: Assignment, entry: Entry) -> Any:
        who = {"assignid": self._settings[assignment.id]["id"], "userid": entry.user}
        return self._call("mod_assign_get_submission_status", who)

    def _all(self, settings: dict[str, Any], what: str) -> list[Any]:
        reply = self._call(f"mod_assign_get_{what}", {"assignmentids[0]": settings["id"]})
        if what != "user_mappings" and any(w["warningcode"] == "1" for w in reply["warnings"]):
            raise EigenlabError(f"Moodle {_ADVICE['nopermission']}")
        rows = {"user_mappings": "mappings", "user_flags": "userflags"}.get(what, what)
        return [row for each in reply["assignments"] for row in each[rows]]

    def _call(self, function: str, arguments: dict[str, Any]) -> Any:
        form = {"wstoken": self._token, "wsfunction": function, "moodlewsrestformat": "json"}
        form["moodlewssettingraw"] = "1"  # names as they were typed, not as HTML
        return self._post("webservice/rest/server.php", data=form | arguments)

    def _post(self, path: str, **more: Any) -> Any:
        return self._answer(self.web.request("POST", f"{self.home}/{path}", **more))

    def _answer(self, reply: Any) -> Any:
        """A failure comes as HTTP 200."""
        if reply.status_code == 403:
            raise EigenlabError(f"Moodle {_SERVICE_IS_OFF}")
        answer = self.web.json(reply)
        if not (isinstance(answer, dict) and (code := answer.get("errorcode"))):
            return answer
        if code in _ADVICE:
            raise EigenlabError(f"Moodle {_ADVICE[code]}")
        raise Refused(f"Moodle says: {self.web.quoted(answer.get('message') or answer['error'])}")


def _assignment(settings: dict[str, Any]) -> Assignment:
    is_blind = bool(settings["blindmarking"] and not settings["revealidentities"])
    due, maximum = _time(settings["duedate"]), settings["grade"]
    found = Assignment(settings["cmid"], settings["name"], due, maximum, is_blind)
    found.charges_lateness = bool(settings.get("gradepenalty"))  # from Moodle 5
    reopens = settings["attemptreopenmethod"] in ("automatic", "untilpass")
    if maximum <= 0:
        found.takes_no_marks = "Make its grade type Point."
    elif settings["teamsubmission"] and reopens and settings["maxattempts"] != 1:
        found.takes_no_marks = (
            "Grant attempts manually, or one member's mark shuts out the others'."
        )
    if ("assignfeedback", "file") not in {(c["subtype"], c["plugin"]) for c in settings["configs"]}:
        found.takes_no_pages = 'the feedback type "Feedback files" is off'
    return found


def _is_unreleased(settings: dict[str, Any], status: dict[str, Any]) -> bool:
    state = status.get("lastattempt", {}).get("gradingstatus")
    return bool(settings["markingworkflow"]) and state != "released"


def _person(user: dict[str, Any], number: int | None, assignment: Assignment) -> Person:
    """With the keys that the download and the worksheet would give them, and their user id."""
    if assignment.is_blind:
        number = int(re.findall(r"\d+", user["fullname"])[0])
        return person_with(
            {f"moodle-{assignment.ours}": str(number)}, wanted=f"participant-{number}"
        )
    number = number or max(user.get("recordid", 0), 0)
    ids = {f"moodle-{assignment.ours}": str(number or ""), "moodle": str(user["id"])}
    ids |= {"login": user.get("username", ""), "email": user.get("email", "")}
    return person_with(ids, *split_name(user["fullname"]))


def _files(plugins: list[Any]) -> list[File]:
    areas = [area for each in plugins if each["type"] == "file" for area in each["fileareas"]]
    return [
        File(
            name, f["filesize"], f["fileurl"], f"{f['fileurl']} {f['timemodified']} {f['filesize']}"
        )
        for area in areas
        for f in area.get("files", [])
        for name in [f["filepath"].lstrip("/") + f["filename"]]
    ]


def _time(seconds: int | None) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


class Moodle(System):
    name = "Moodle"
    site = MoodleSite
    # The default group's folder has no number.
    file_name = re.compile(
        r"(?P<prefix>(?P<name>[^/]*?)(?:_(?P<user>[0-9]+))?_assignsubmission_file(?:_?/|_))"
        r"(?P<file>.+)"
    )
    advice_on_times = " Moodle's worksheet has them: pass it as --roster."
    advice_on_groups = "groups.csv, or give Moodle's worksheet as --roster"
    advice_on_upload = (
        "Moodle also skips each row that changed after this worksheet was downloaded, and "
        "uploading feedback changes them all. Use a fresh worksheet, and upload the marks first."
    )

    def deliveries(self, matches: Matches, context: Context) -> list[Delivery]:
        sharing = Counter(name for name, _ in {found.group("name", "user") for _, found in matches})
        deliveries = []
        for member, found in matches:
            name, group = found["name"], context.groups.get(heading(found["name"]))
            is_for_group = bool(group)
            # Each member may have a copy, in a folder such as "Team 1-Zoë Sample".
            for dash in () if group or context.is_student(name) else re.finditer("-", name):
                if known := context.groups.get(heading(found["name"][: dash.start()])):
                    name, group = found["name"][dash.end() :], known
            ids = {f"moodle-{context.assignment}": found["user"] or found["name"]}
            person = person_with(ids, *split_name(name))
            if name == "Participant" or (" " not in name and sharing[name] > 1):
                person = person_with(ids, wanted=f"participant-{found['user']}")
            prefix = found["prefix"] if found["user"] else ""  # Moodle takes none back without it
            deliveries.append(file := Delivery(person, member, found["file"], "", prefix))
            file.group, file.is_for_group = group, is_for_group
        return deliveries

    def owns(self, table: Table) -> bool:
        return bool(_columns(table))

    def person(self, table: Table, row: Row, assignment: str) -> Person:
        if not (found := _PARTICIPANT.fullmatch(_cell(table, row, "id"))):
            return Person([])
        before = row.cells[: _columns(table).get("grade")]
        email = table.cell(row, "emailaddress") or next((c for c in before if "@" in c), "")
        ids = {f"moodle-{assignment}": found[2], "login": table.cell(row, *LOGIN), "email": email}
        person = person_with(ids, *split_name(_cell(table, row, "name")))
        person.wanted_id = person.wanted_id or f"participant-{found[2]}"
        return person

    def details(self, table: Table, row: Row) -> Details:
        group, status = table.cell(row, *_GROUP), _cell(table, row, "status")
        time, due = (_cell(table, row, name).strip("-") for name in ("time", "due"))
        extension = found[1] if (found := _EXTENSION.search(status)) else ""
        is_draft = status.casefold().startswith(_DRAFT)
        return Details("" if _NO_GROUP.search(group) else group, time, due, extension, is_draft)

    def only_column(self, table: Table) -> int | None:
        return _columns(table).get("grade")

    def maximum(self, table: Table, column: int, row: Row) -> str:
        if "\n" in (text := _cell(table, row, "maximum")) or "scale" in table.headings:
            raise table.error(
                row, "this is graded on a scale. Make its grade type Point in Moodle."
            )
        return text

    def needs(self, table: Table) -> tuple[list[int], list[Row]]:
        if "marked" not in (columns := _columns(table)):
            raise table.error(table.header, "Moodle needs the column 'Last modified (grade)'.")
        return [columns[n] for n in ("id", "name", "maximum", "marked") if n in columns], []

    def skips(self, table: Table, row: Row, share: float) -> str:
        if heading(_cell(table, row, "open")) in ("no", "nein", "non", "nee", "não"):
            return "locked"
        return "over the maximum" if share > 1 else "below 0" if share < 0 else ""


def _cell(table: Table, row: Row, name: str) -> str:
    return row[_columns(table).get(name)]


@lru_cache(maxsize=1)
def _columns(table: Table) -> dict[str, int]:
    """Empty unless this is a worksheet. In English, its columns may be in any order."""
    if "identifier" not in table.headings:
        return _columns_in_order(table)
    found = {name: table.column(*headings) for name, headings in _ENGLISH.items()}
    columns = {name: column for name, column in found.items() if column is not None}
    is_own = any(_PARTICIPANT.fullmatch(table.cell(row, "identifier")) for row in table.rows)
    is_own &= bool(columns.keys() & {"maximum", "time", "marked"})
    return columns | {"id": table.headings.index("identifier")} if is_own else {}


def _columns_in_order(table: Table) -> dict[str, int]:
    """Rows start "Participant 7" in any language, and the two times' headings end in brackets."""
    header, rows = table.header, table.rows
    first = next(column for column in range(len(header.cells)) if header[column])
    times = [i for i in range(first, len(header.cells)) if header[i].endswith((")", "）"))][-2:]
    found = (_PARTICIPANT.fullmatch(row[first]) for row in rows)
    if len(times) < 2 or len(words := {each and each[1] for each in found}) != 1 or None in words:
        return {}
    values = {i: {row[i] for row in rows} for i in range(first + 2, times[0])}
    fixed = [i for i, (v, *more) in values.items() if not more and (number_in(v) or "\n" in v)]
    if not fixed:
        return {}
    grade, status = fixed[-1] - 1, table.column(*_STATUS)
    dashed = (i for i in range(first + 1, grade) if any(" - " in row[i] for row in rows))
    columns = {"id": first, "grade": grade, "maximum": grade + 1, "open": times[0] - 1}
    columns |= {"time": times[0], "marked": times[1], "status": status or next(dashed, grade - 1)}
    optional = {"name": first + 1} if columns["status"] > first + 1 else {}
    # Between the status and the grade come when it opens, is due and is cut off, or none of them.
    return columns | optional | ({"due": grade - 2} if grade - columns["status"] > 3 else {})
