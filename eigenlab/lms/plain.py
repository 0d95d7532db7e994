"""No system: a folder for each student, and a list that someone typed."""

from functools import lru_cache

from ..archives import Member
from ..errors import EigenlabError
from .person import Person, key, person_with, split_name
from .system import EMAIL, ID, LOGIN, PLAIN_MAXIMUM, Context, Delivery, System, is_work, names_in
from .table import Row, Table, heading


class Plain(System):
    name = "A folder for each student"
    column_suffix = rf"({PLAIN_MAXIMUM})?$"
    excused_mark = "excused"

    def download(self, files: list[Member], context: Context) -> list[Delivery]:
        """None of them, if a folder that could be a mere wrapping holds all the work."""
        paths = [file.path.split("/") for file in files if is_work(file) and "/" in file.path]
        folders = {path[0] for path in paths}
        if any(map(context.is_student, folders)):
            return self.folders(files, context)
        inner = {tuple(path[:2]) for path in paths if path[2:]}
        if len(inner) > len(folders) > 1 and all(path[2:] for path in paths):
            raise EigenlabError(
                f"Folders such as {min(folders)}/ could each be a student's, or hold several "
                "students' folders. Collect them one at a time, or give a --roster."
            )
        return self.folders(files, context) if len(folders) > 1 else []

    def folders(self, files: list[Member], context: Context) -> list[Delivery]:
        deliveries = []
        for member in (member for member in files if "/" in member.path):
            folder, _, file = member.path.partition("/")
            person = Person([key("folder", folder)], *split_name(folder.replace("_", " ")), folder)
            delivery = Delivery(person, member, file.removeprefix(f"{context.assignment}/"))
            if heading(folder) in context.groups and not context.is_student(folder):
                delivery.group, delivery.is_for_group = context.groups[heading(folder)], True
            deliveries.append(delivery)
        return deliveries

    def person(self, table: Table, row: Row, assignment: str) -> Person:
        first, last = names_in(table, row)
        login, listed, email = (table.cell(row, *names) for names in (LOGIN, ID, EMAIL))
        if (login or email or last) and _ids_count_rows(table):
            listed = ""
        if not (login or first or listed) and (word := table.cell(row, "student")):
            login, email, last = ("", word, "") if "@" in word else (word, email, "")
        ids = {"login": login, "listed": listed, "email": email}
        return person_with(
            ids if any(ids.values()) else {"name": f"{first} {last}"}, first, last, listed
        )


@lru_cache(maxsize=1)
def _ids_count_rows(table: Table) -> bool:
    return table.counts_rows(table.column(*ID))
