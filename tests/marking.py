"""A small class to mark, and a marker who uses the page's routes as its script does."""

import contextlib

from eigenlab.course.database import database
from eigenlab.course.folder import CourseFolder
from eigenlab.marking.app import create_app
from eigenlab.marking.server import change_team
from eigenlab.marking.snapshot import OpenAssignment

from .support import RIGHT, Classroom, cell, small_notebook

QUESTION = {"notebook": "work", "cell": "explain"}
PAYLOAD = "<script>window.ran = 1</script><img src=x onerror='window.ran = 1'>"
WRITTEN = {
    "sample-1": "Doubling twice gives four times the number.",
    "sample-2": "Doubling  twice gives four times\nthe number.",
    "sample-3": f"I guessed, $x^2$. {PAYLOAD} ![](https://example.org/a.png)",
    "sample-4": "Doubling twice gives four times the value.",
}


def graded_class(root):
    notebook = small_notebook(True)
    guide = "3: says twice (1 for once).\n1: gives the factor."
    explain = cell(notebook, "explain")
    explain.source = explain.source.replace("4: says twice.", guide)
    room = Classroom.create(root, notebooks={"work": notebook})
    room.configure("c.Course.name = 'Sample <course>'")
    for student, text in WRITTEN.items():
        room.hand_in(student, room.filled(RIGHT | {"explain": text}))
    room.grade()
    return room


def by_hand(room, cell="explain"):
    marks = {name: s.marks["work", cell].given for name, s in room.standings().items()}
    return {name: points for name, points in marks.items() if points is not None}


def repointed(*points):
    return lambda items: [item | {"points": p} for item, p in zip(items, points, strict=True)]


class Marker:
    def __init__(self, opened, token):
        self.opened, self.token, self.client = opened, token, create_app(opened).test_client()

    def get(self, route, **values):
        return self.client.get(f"/{self.token}/{route}", query_string=QUESTION | values)

    def post(self, route, **values):
        return self.client.post(f"/{self.token}/{route}", json=QUESTION | values)

    def open(self, student, **values):
        return self.post("answer", code=self.opened.refreshed().codes[student], **values).json

    def save(self, answer, *numbers, cell="explain", **given):
        ticks = [answer["rubric"]["items"][number - 1]["id"] for number in numbers]
        change = {"code": answer["code"], "seen": answer["seen"], "ticks": ticks, **given}
        return self.post("mark", cell=cell, code=answer["code"], changes=[change])

    def mark(self, student, *numbers, **given):
        reply = self.save(self.open(student), *numbers, **given)
        assert reply.status_code == 200, reply.json
        self.post("leave")
        return reply.json

    def say(self, student, text):
        answer = self.open(student)
        reply = self.post("say", code=answer["code"], text=text, seen=len(answer["thread"]))
        assert reply.status_code == 200, reply.json
        self.post("leave")
        return reply.json

    def revise(self, change, confirm=True):
        rubric = self.get("question").json["rubric"]
        asked = {"items": change(rubric["items"]), "version": rubric["version"]}
        told = self.post("rubric", **asked).json
        return self.post("rubric", told=told["effect"], **asked).json if confirm else told


@contextlib.contextmanager
def markers(room):
    """The instructor, and one more."""
    course = CourseFolder(room.root)
    tokens = change_team(course, room.assignment, ["Sample marker"])
    with database(course) as engine:
        opened = OpenAssignment(course, room.assignment, engine)
        yield Marker(opened, tokens["Instructor"]), Marker(opened, tokens["Sample marker"])
