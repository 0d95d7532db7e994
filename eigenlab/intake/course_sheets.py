"""The course's own sheets, in which each row is about a student and an assignment."""

import re
from collections.abc import Iterator
from pathlib import Path

from ..course.folder import CourseFolder
from ..errors import EigenlabError
from ..lms.system import EMAIL, FIRST, LAST, WHO
from ..lms.table import Row, Table
from .people import People
from .sheets import Sheet, read_sheet

Columns = dict[str, tuple[str, ...]]  # the headings that each may have
_STUDENT = (*WHO, "member")
_ASSIGNMENT = ("assignment", "assignmentid", "assignmentname")
_NOTES = ("note", "comment", "reason", "remark", "why")
_SHEET_KINDS = "csv|tsv|txt|xlsx|xlsm|xls|ods|numbers"
_ROW_NUMBERS = ("", "n", "no", "nr", "number", "row", "sno", "srno")


class CourseSheet:
    """Every column must be understood, since one that is passed over could change a mark."""

    def __init__(self, course: CourseFolder, name: str, columns: Columns) -> None:
        self.path, self._course, self.warnings = _find(course.root / name), course, list[str]()
        self.sheet, self.table = Sheet([]), Table(name, Row(0, []), [])
        self.unmatched = list[str]()  # the warnings for rows that fit no one
        self._columns = {"assignment": _ASSIGNMENT} | columns
        if not self.path.is_file() or not self.path.read_bytes().strip(b"\xef\xbb\xbf ,;\r\n"):
            return
        known = {*_STUDENT, *(heading for each in self._columns.values() for heading in each)}
        self.sheet, table = read_sheet(
            self.path, course.encoding, lambda table: len(known.intersection(table.headings))
        )
        self.table, table.name = table, self.path.name
        if None in (table.column(*_STUDENT), table.column(*sum(columns.values(), ()))):
            example = ",".join(["student", *self._columns])
            raise EigenlabError(f"{table.name} needs a header such as: {example}")
        self._who = {table.column(heading) for heading in _STUDENT} - {None}
        self._who = {c for c in self._who if not table.counts_rows(c)} or self._who
        read = self._who | {table.column(*headings) for headings in self._columns.values()}
        width = len(table.headings)
        for row in table.rows:
            # A reason with a comma needs no quotes, unless it could be the end of a number.
            if table.headings[-1].startswith(_NOTES) and not row[width - 1].isdecimal():
                row.cells[width - 1 :] = [",".join(row.cells[width - 1 :]).rstrip(", ")]
        read |= {0} if table.counts_rows(0) and table.headings[0] in _ROW_NUMBERS else set()
        for column in sorted(set(range(max(len(r.cells) for r in self.sheet.rows))) - read):
            first, title = next((r for r in table.rows if r[column]), None), table.header[column]
            if first and not title.lower().startswith(_NOTES):
                raise table.error(
                    first,
                    f"{first[column][:40]!r} is under the heading {title!r}, which is not "
                    f"understood. A row has one student, {', '.join(self._columns)}, and any "
                    "notes under headings that start with 'note'.",
                )

    def cell(self, row: Row, name: str) -> str:
        return self.table.cell(row, *self._columns[name])

    def rows_for(self, assignment: str) -> Iterator[Row]:
        """A row with no assignment is for all of them."""
        known = {name.casefold() for name in self._course.assignments()} if self.table.rows else ()
        for row in self.table.rows:
            if (which := self.cell(row, "assignment")) and which.casefold() not in known:
                raise self.table.error(row, f"{which!r} is not an assignment of this course.")
            if which.casefold() in ("", assignment.casefold()):
                yield row

    def student(self, row: Row, people: People) -> str | None:
        """None, with a warning, for a row that fits no one: they may yet be collected."""
        table = self.table
        parts = [table.column(*names) for names in (FIRST, LAST)]
        words = [row[column] for column in sorted(self._who - set(parts), key=str)]
        words = list(filter(None, [*words, " ".join(row[column] for column in parts).strip()]))
        fits = {word: set(found) for word in words if (found := people.called(word))}
        if not fits:
            self.warn(
                row, f"no student is called {next(iter(words), '')!r} yet. {self.sheet.doubt}"
            )
            self.unmatched.append(self.warnings[-1])
            return None
        if len(students := set.intersection(*fits.values())) != 1:
            verb = "could be" if students else "is"
            told = ", but ".join(f"{w!r} {verb} {' or '.join(sorted(s))}" for w, s in fits.items())
            raise table.error(row, f"{told}. Give each row one student, by their id.")
        (student,) = students
        for word in words:
            if word not in fits and word != table.cell(row, *EMAIL):
                self.warn(row, f"{word!r} is not known, and the row was taken to be {student}'s.")
            elif doubt := people.assumption(word, student):
                self.warn(row, f"{doubt}. An id leaves no doubt.")
        return student

    def warn(self, row: Row, problem: str) -> None:
        self.warnings.append(str(self.table.error(row, problem)).strip())


def _find(path: Path) -> Path:
    """The sheet may have been saved as a workbook, or with a name that a computer altered."""
    stem = re.escape(path.stem.removesuffix("s"))
    pattern = re.compile(rf"{stem}s?( ?\(\d+\)| copy)?(\.({_SHEET_KINDS}))+", re.IGNORECASE)
    found = sorted(each for each in path.parent.glob("*") if pattern.fullmatch(each.name))
    if found[1:]:
        raise EigenlabError(f"Both {found[0].name} and {found[1].name} are here. Keep only one.")
    return found[0] if found else path
