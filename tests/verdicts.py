"""Grade the small notebook with stored verdicts, so that no notebook runs."""

import json
import zipfile
from contextlib import suppress

from eigenlab.course.database import database
from eigenlab.files import digest
from eigenlab.grading.verdicts import NotebookVerdict, State, TestResult
from eigenlab.marks.cutoff import work_to_grade
from eigenlab.marks.store import Store
from eigenlab.notebooks.master import Role

from .support import RIGHT, Classroom


class QuickClassroom(Classroom):
    """A test passes if the answer above it is that in RIGHT, to the letter."""

    def copy_to(self, root, assignment=None):
        return QuickClassroom(super().copy_to(root).root, assignment or self.assignment)

    def store_verdicts(self):
        """Return who was graded."""
        released, graded = self.released(), []
        course, students = released.course, work_to_grade(released.course, released.name)
        with database(course) as engine:
            store = Store(released, engine)
            results = store.results()
            for student in students:
                key = released.key_of(student)
                if key and not store.is_current(student, results.get(student), key):
                    folder = course.path("submitted", released.name, student)
                    store.save(student, key, {m.name: verdict(m, folder) for m in released.masters})
                    graded.append(student)
        return graded

    def grade(self):
        self.store_verdicts()
        return self.standings()


def verdict(master, folder):
    contents = [path.read_bytes() for path in sorted(folder.rglob("*.ipynb"))]
    for path in folder.glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            contents += map(archive.read, archive.namelist())
    with suppress(ValueError, KeyError, IndexError):
        sources = {cell["id"]: "".join(cell["source"]) for cell in json.loads(contents[0])["cells"]}
        found, is_right = NotebookVerdict(text=contents[0].decode()), True
        for cell in master.cells:
            if cell.is_for_student:
                is_right = sources[cell.id] == RIGHT.get(cell.grade_id)
                found.answers[cell.grade_id] = digest([sources[cell.id]])
            elif cell.role == Role.TEST:
                found.tests[cell.grade_id] = TestResult("" if is_right else "AssertionError")
        return found
    return NotebookVerdict(State.UNREADABLE, problem=f"{master.name}.ipynb is cut off or damaged")
