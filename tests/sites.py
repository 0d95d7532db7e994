"""Small stand-ins for Moodle's and Canvas's web APIs, on loopback. All the people are samples.

Moodle's passes the same tests as a real Moodle 4.5, whose replies had each of its fields. Canvas's follows Canvas's source and docs, and
has never been compared with a running Canvas.
"""

import itertools
import json
import logging
import re
import threading
import time
from datetime import UTC, datetime
from urllib.parse import parse_qsl, urlencode

from werkzeug import Request, Response
from werkzeug.serving import make_server
from werkzeug.utils import redirect

NAMES = {"zoe": "Zoë", "ben": "Ben", "cy": "Cy", "di": "Di", "ed": "Ed", "flo": "Flo"}
IDS = {login: number for number, login in enumerate(NAMES, 11)}
TEACHER, TOKEN = 3, "5a3b1e0000000000000000000070ce11"
TEAMS = {11: 1, 12: 1, 13: 2, 14: 2}
DAY = 86400
logging.getLogger("werkzeug").setLevel(logging.ERROR)


def reply(value, status=200, **headers):
    return Response(json.dumps(value), status, headers, mimetype="application/json")


class Server:
    """Each of `faults` is asked about a request first, and is dropped once it gives a reply."""

    def __init__(self, answer):
        self.seen, self.faults, self._answer = [], [], answer
        self._server = make_server("127.0.0.1", 0, Request.application(self._serve), threaded=True)
        self.home = f"http://127.0.0.1:{self._server.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def _serve(self, request):
        self.seen.append(f"{request.method} {request.url}\n{request.headers}{request.get_data()}")
        for fault in self.faults:
            if response := fault(request):
                self.faults.remove(fault)
                return response
        return self._answer(request)

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Moodle(Server):
    """The course that test_moodle.py describes."""

    def __init__(self):
        super().__init__(self.answer)
        self.address = f"{self.home}/course/view.php?id=2"
        self.tokens = {TOKEN: TEACHER} | {f"token{number}": number for number in IDS.values()}
        self.drafts, self.files, self.count = {}, {}, itertools.count(100)
        self.work, self.grades, self.flags, self.gradebook = {}, {}, {}, {}
        kinds = {
            "HW": {"duedate": int(time.time()) // 3600 * 3600 - 3 * DAY // 2},
            "Drafts": {"submissiondrafts": 1},
            "Groups": {"teamsubmission": 1},
            "Blind": {"blindmarking": 1},
            "Workflow": {"markingworkflow": 1},
            "Reopening": {"attemptreopenmethod": "automatic", "maxattempts": -1},
            "Nofiles": {"configs": []},
        }
        off = "submissiondrafts teamsubmission blindmarking revealidentities markingworkflow"
        usual = dict.fromkeys([*off.split(), "preventsubmissionnotingroup"], 0) | {
            "duedate": int(time.time()) + 5 * DAY,
            "grade": 100,
            "attemptreopenmethod": "untilpass",
            "maxattempts": 1,
            "configs": [{"plugin": "file", "subtype": "assignfeedback"}],
        }
        self.tasks = {
            n: usual | more | {"id": n, "cmid": 20 + n, "name": name}
            for n, (name, more) in enumerate(kinds.items(), 1)
        }

    def answer(self, request):
        form = request.form
        if request.path == "/login/token.php":
            is_known = (form["username"], form["password"]) == ("teacher", "sample")
            return reply({"token": TOKEN} if is_known else {"errorcode": "invalidlogin"})
        if not (caller := self.tokens.get(form.get("wstoken") or form.get("token"))):
            return reply({"errorcode": "invalidtoken"})
        if request.path == "/webservice/upload.php":
            item = int(form.get("itemid", 0)) or next(self.count)
            for file in request.files.values():
                name = form.get("filepath", "/") + file.filename
                self.drafts.setdefault(item, {})[name] = file.read()
            return reply([{"itemid": item}])
        if request.path.startswith("/webservice/pluginfile.php"):
            if request.path not in self.files:
                return reply({"error": "The file could not be found", "errorcode": "filenotfound"})
            return Response(self.files[request.path], headers={"Content-Disposition": "attachment"})
        function = form["wsfunction"].removeprefix("mod_assign_")
        if function == "list_participants" and caller != TEACHER:
            return reply({"errorcode": "nopermission"})
        task = next(
            (form[k] for k in ("assignid", "assignmentid", "assignmentids[0]") if k in form), 0
        )
        user = int(form.get("userid", caller))
        return reply(getattr(self, function)(self.tasks.get(int(task)), user, form))

    def _stored(self, item):
        files, folder = [], f"/webservice/pluginfile.php/{next(self.count)}"
        for path, content in self.drafts[int(item)].items():
            self.files[folder + path], (above, _, name) = content, path.rpartition("/")
            files.append(
                {"filename": name, "filepath": f"{above}/", "filesize": len(content)}
                | {"fileurl": self.home + folder + path, "timemodified": int(time.time())}
            )
        return [{"type": "file", "fileareas": [{"files": files}]}]

    def _attempts(self, task, user):
        owner = (0, TEAMS.get(user, 0)) if task["teamsubmission"] else (user, 0)
        new = {"userid": owner[0], "groupid": owner[1], "attemptnumber": 0, "status": "new"}
        return self.work.setdefault((task["id"], owner), [new | {"timemodified": 0, "plugins": []}])

    def _grade(self, task, user, attempt):
        new = {"userid": user, "attemptnumber": attempt, "grade": "-1.00000"}
        return self.grades.setdefault((task["id"], user, attempt), {"grade": new, "plugins": {}})

    def _flags(self, task, user):
        new = {"userid": user, "extensionduedate": 0, "workflowstate": ""}
        return self.flags.setdefault((task["id"], user), new)

    def _listed(self, name, rows):
        return {"assignments": [{name: rows}] if rows else [], "warnings": []}

    def core_webservice_get_site_info(self, task, user, form):
        return {"userid": user}

    def get_assignments(self, task, user, form):
        return {
            "courses": [{"assignments": [*self.tasks.values()]}] * (form["courseids[0]"] == "2")
        }

    def list_participants(self, task, user, form):
        users = []
        for login, user in IDS.items():
            number = 100 * task["id"] + user
            users.append({"id": user, "recordid": number if task["blindmarking"] else -1})
            if task["blindmarking"] and not task["revealidentities"]:
                users[-1]["fullname"] = f"Participant {number}"
            else:
                users[-1] |= {"fullname": f"{NAMES[login]} Sample", "email": f"{login}@example.org"}
            if task["teamsubmission"] and user in TEAMS:
                users[-1] |= {"groupid": TEAMS[user], "groupname": f"Team {TEAMS[user]}"}
        return users

    def get_user_mappings(self, task, user, form):
        rows = [{"id": 100 * task["id"] + user, "userid": user} for user in IDS.values()]
        is_numbered = any(
            k[0] == task["id"] and v[0]["status"] == "submitted" for k, v in self.work.items()
        )
        return self._listed("mappings", rows * is_numbered)

    def get_user_flags(self, task, user, form):
        return self._listed("userflags", [v for k, v in self.flags.items() if k[0] == task["id"]])

    def get_grades(self, task, user, form):
        rows = [self.work.get((task["id"], (user, 0)), [])[-1:] for user in IDS.values()]
        latest = [(task["id"], row["userid"], row["attemptnumber"]) for row in sum(rows, [])]
        return self._listed("grades", [self.grades[k]["grade"] for k in latest if k in self.grades])

    def get_submissions(self, task, user, form):
        return self._listed(
            "submissions", [v[-1] for k, v in self.work.items() if k[0] == task["id"]]
        )

    def get_participant(self, task, user, form):
        return {"duedate": task["duedate"] + 10 * DAY * (user == IDS["di"])}

    def get_submission_status(self, task, user, form):
        *earlier, latest = self._attempts(task, user)
        state = self._flags(task, user)["workflowstate"] if task["markingworkflow"] else "graded"
        status = {"lastattempt": {"gradingstatus": state or "notmarked"}}
        if state in ("graded", "released"):
            given = self._grade(task, user, latest["attemptnumber"])
            status["feedback"] = given | {"plugins": [*given["plugins"].values()]}
        for number, attempt in enumerate(earlier):
            given = self._grade(task, user, number)
            past = {"attemptnumber": number, "submission": attempt, "grade": given["grade"]}
            past["feedbackplugins"] = [*given["plugins"].values()]
            status.setdefault("previousattempts", []).insert(0, past)
        return status

    def gradereport_user_get_grade_items(self, task, user, form):
        usual = {"gradeishidden": False, "gradeislocked": False, "gradeisoverridden": False}
        items = [
            usual | {"cmid": t["cmid"]} | self.gradebook.get(user, {}) for t in self.tasks.values()
        ]
        return {"usergrades": [{"gradeitems": items}]}

    def submit_grading_form(self, task, user, form):
        fields = dict(parse_qsl(json.loads(form["jsonformdata"]), keep_blank_values=True))
        attempts, number = self._attempts(task, user), int(fields["attemptnumber"])
        given = self._grade(task, user, number)
        if not 0 <= float(fields.get("grade") or 0) <= task["grade"]:
            return [{"warningcode": "couldnotsavegrade"}]
        if "grade" in fields:
            given["grade"]["grade"] = fields["grade"] and f"{float(fields['grade']):.5f}"
        if item := fields.get(f"files_{user}_filemanager"):
            (given["plugins"]["file"],) = self._stored(item)
        if text := fields.get("assignfeedbackcomments_editor[text]"):
            given["plugins"]["comments"] = {"type": "comments", "editorfields": [{"text": text}]}
        if "workflowstate" in fields:
            self._flags(task, user)["workflowstate"] = fields["workflowstate"]
        if task["attemptreopenmethod"] == "automatic" and number == len(attempts) - 1:
            attempts.append(
                attempts[-1] | {"attemptnumber": number + 1, "status": "reopened", "plugins": []}
            )
        return []

    def save_submission(self, task, user, form):
        attempt = self._attempts(task, user)[-1]
        attempt["status"] = "draft" if task["submissiondrafts"] else "submitted"
        attempt["timemodified"] = int(time.time())
        attempt["plugins"] = self._stored(form["plugindata[files_filemanager]"])
        for member in (m for m in TEAMS if task["teamsubmission"] and TEAMS[m] == TEAMS[user]):
            self._attempts(task | {"teamsubmission": 0}, member)  # an empty row of their own
        return []

    def submit_for_grading(self, task, user, form):
        self._attempts(task, user)[-1] |= {"status": "submitted", "timemodified": int(time.time())}
        return []

    def save_user_extensions(self, task, user, form):
        self._flags(task, int(form["userids[0]"]))["extensionduedate"] = int(form["dates[0]"])
        return []

    def reveal_identities(self, task, user, form):
        task["revealidentities"] = 1
        return []


def iso(seconds):
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%dT%H:%M:%SZ}"


class Canvas(Server):
    """One assignment. Lists come two to a page, and files lie on another host, `store`."""

    DUE = 1_790_000_040

    def __init__(self):
        super().__init__(self.answer)
        self.address, self.store = f"{self.home}/courses/7", Server(self.answer_for_store)
        self.files, self.count, self.late_policy = {}, itertools.count(501), None
        self.upload_redirects = True  # as S3 does; Canvas's own file service answers 201
        self.task = {
            "id": 90,
            "name": "HW 1: Doubling",
            "due_at": iso(self.DUE),
            "points_possible": 50.0,
        }
        self.task |= {"grading_type": "points", "post_manually": False, "group_category_id": None}
        self.task |= dict.fromkeys(["anonymous_grading", "anonymize_students"], False)
        self.task["grade_group_students_individually"] = False
        empty = "attempt submitted_at excused entered_score late_policy_status posted_at"
        self.rows = {
            login: dict.fromkeys(empty.split())
            | {"id": 7000 + user, "user_id": user, "cached_due_date": iso(self.DUE)}
            | {
                "group": {"id": None, "name": None},
                "submission_history": [],
                "submission_comments": [],
            }
            for login, user in IDS.items()
        }

    def close(self):
        self.store.close()
        super().close()

    def file(self, name, content):
        number = next(self.count)
        url = f"{self.home}/files/{number}/download?verifier=v{number}"
        self.files[number] = (
            {"id": number, "display_name": name, "size": len(content), "url": url},
            content,
        )
        return self.files[number][0]

    def hand_in(self, logins, days_late, files, group=None):
        attached = [self.file(name, content) for name, content in files.items()]
        for row in (self.rows[login] for login in logins.split()):
            now = {"attempt": (row["attempt"] or 0) + 1, "attachments": attached}
            now["submitted_at"] = iso(self.DUE + days_late * DAY)
            row |= now | {"group": {"id": group and IDS[logins.split()[0]], "name": group}}
            row["submission_history"].append(now)

    def answer_for_store(self, request):
        if request.method == "GET":
            return Response(self.files[int(request.path[1:])][1])
        if b'name="key"' not in request.get_data().partition(b'name="file"')[0]:
            return Response("the file must come last", 400)
        about = self.file(request.form["key"], request.files["file"].read())
        place = f"{self.home}/api/v1/files/{about['id']}"
        return redirect(place, 303) if self.upload_redirects else reply({}, 201, Location=place)

    def answer(self, request):
        if found := re.fullmatch(r"/files/(\d+)/download", request.path):
            return redirect(f"{self.store.home}/{found[1]}?signature=s")
        if request.headers.get("Authorization") == "Bearer student":
            return reply({"status": "unauthorized"}, 401)
        if request.headers.get("Authorization") != f"Bearer {TOKEN}":
            return reply({"errors": []}, 401, **{"WWW-Authenticate": 'Bearer realm="canvas-lms"'})
        match request.path.removeprefix("/api/v1/").removeprefix("courses/7/").split("/"):
            case ["files", number]:
                return reply(self.files[int(number)][0])
            case ["late_policy"] if self.late_policy:
                return reply({"late_policy": self.late_policy})
            case ["assignments"]:
                others = [self.task | {"id": n, "name": f"Quiz {n}"} for n in (1, 2)]
                return self._page(request, [*others, self.task])
            case ["users"]:
                users = [
                    {"id": user, "sortable_name": f"Sample, {NAMES[login]}", "login_id": login}
                    for login, user in IDS.items()
                ]
                return self._page(request, users)
            case ["assignments", _, "submissions"]:
                test_student = self.rows["flo"] | {"id": 7999, "user_id": 999}
                return self._page(
                    request, [self._shown(request, r) for r in [*self.rows.values(), test_student]]
                )
            case ["assignments", "90", "submissions", _, "comments", "files"]:
                slot = {
                    "upload_url": f"{self.store.home}/",
                    "upload_params": {"key": request.form["name"]},
                }
                return reply(slot)
            case ["assignments", "90", "submissions", user]:
                row = next(row for row in self.rows.values() if row["user_id"] == int(user))
                return self.update(row, request.form) or reply(self._shown(request, row))
        return reply({"errors": []}, 404)

    def update(self, row, form):
        mark, excuse = form.get("submission[posted_grade]"), form.get("submission[excuse]")
        if mark and excuse:
            return reply({"error": "Cannot simultaneously grade and excuse an assignment"}, 400)
        if excuse:
            row |= {"excused": True, "entered_score": None}
        is_shared = row["group"]["name"] and not self.task["grade_group_students_individually"]
        for each in self.rows.values() if mark else ():
            if each is row or (is_shared and each["group"] == row["group"] and not each["excused"]):
                each |= {"excused": False, "entered_score": float(mark)}
                each["submission_history"] += each["submission_history"][-1:]
        if "comment[text_comment]" in form:
            files = [self.files[int(number)][0] for number in form.getlist("comment[file_ids][]")]
            comment = {"id": next(self.count), "author_id": TEACHER, "attachments": files}
            row["submission_comments"].append(comment)
        return None

    def _shown(self, request, row):
        optional = {"group", "submission_history", "submission_comments"}
        return {
            k: v
            for k, v in row.items()
            if k not in optional or k in request.args.getlist("include[]")
        }

    def _page(self, request, rows):
        page, query = int(request.args.get("page", 1)), request.args.to_dict(flat=False)
        link = f"{request.base_url}?{urlencode(query | {'page': page + 1}, doseq=True)}"
        more = {"Link": f'<{link}>; rel="next"'} if rows[2 * page :] else {}
        return reply(rows[2 * page - 2 : 2 * page], **more)
