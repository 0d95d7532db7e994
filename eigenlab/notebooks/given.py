"""The names that a notebook gives its students, as opposed to those that answers set."""

from functools import cache

from .code import Statement, needed, read_by, statements
from .master import Master, MasterCell, Role


@cache
def given_names(master: Master) -> dict[str, Statement]:
    """Each name that only the instructor's cells set, with the last statement that does."""
    parts = [(cell, part) for cell in master.code for part in statements(cell.as_solved)]
    changing = {name for _, part in parts for name in part.changes} - imported_names(master)
    changing |= {
        n for c, part in parts if c.is_for_student and part.kind != "import" for n in part.assigns
    }
    return {n: part for c, part in parts if not c.is_for_student for n in part.assigns - changing}


@cache
def imported_names(master: Master) -> set[str]:
    parts = [part for cell in master.code for part in statements(cell.as_solved)]
    return {name for part in parts if part.kind == "import" for name in part.assigns}


@cache
def given_helpers(master: Master) -> set[str]:
    """The given imports, functions and classes."""
    return {n for n, part in given_names(master).items() if part.kind == "import" or part.defines}


@cache
def statements_down_to(master: Master, test: MasterCell) -> dict[Statement, MasterCell]:
    """All that the models' kernel has run when it comes to a test's hidden lines, in order."""
    found: dict[Statement, MasterCell] = {}
    for cell in master.code[: master.code.index(test) + 1]:
        for part in statements(cell.as_solved):
            found.pop(part, None)  # two cells may have one text
            found[part] = cell
    return found


def cells_behind(master: Master, test: MasterCell, names: set[str]) -> set[MasterCell]:
    """The cells on whose code these names depend. An import is the same wherever it stands."""
    above = statements_down_to(master, test)
    return {above[part] for part in needed(list(above), names) if part.kind != "import"}


def _is_free_of_answers(master: Master, test: MasterCell, name: str) -> bool:
    cells = cells_behind(master, test, {name})
    return bool(cells) and not any(cell.role == Role.ANSWER for cell in cells)


def given_values_read_by(master: Master, test: MasterCell) -> list[str]:
    """Those that a test reads, itself or through a helper, and that no answer seems to affect."""
    helpers = [part for name, part in given_names(master).items() if part.defines]
    read = read_by(test.graded)
    read |= {name for part in needed(helpers, read) for name in part.reads}
    values = read & given_names(master).keys() - given_helpers(master)
    return sorted(name for name in values if _is_free_of_answers(master, test, name))
