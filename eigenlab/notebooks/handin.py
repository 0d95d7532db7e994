"""Find each of an assignment's notebooks among whatever a student handed in."""

import io
import re
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from ..archives import ZIP_ERRORS, Member, folder_members, zip_members
from ..files import MB
from .code import statements
from .master import Master, squeezed, text_digest
from .notebook import HandedCell, Unreadable, read_cells
from .rebuild import rebuild
from .receipts import RECEIPT_FILE, TIMESTAMP_FILE

_MOST_ZIP_MEMBERS = 20_000
_MOST_ZIP_DEPTH = 2
# All that is read from one hand-in, as a multiple of the limit on one file.
_TOTAL_ALLOWANCE = 3


@dataclass
class Found:
    """One notebook of a hand-in. With no cells it is missing or, given a problem, unreadable."""

    cells: list[HandedCell] = field(default_factory=list)
    beside: dict[str, Member] = field(default_factory=dict)
    problem: str = ""
    repairs: list[str] = field(default_factory=list)
    flags: list[str] = field(default_factory=list)
    file: Member | None = None


@dataclass
class _Candidate:
    member: Member
    cells: list[HandedCell] = field(default_factory=list)
    problem: str = ""

    @property
    def name(self) -> str:
        return PurePosixPath(self.member.path).name.lower()

    @property
    def claims_to_be_work(self) -> bool:
        return ".ipynb" in self.name or self.name.endswith(".zip")

    @property
    def functions(self) -> set[str]:
        code = [cell.source for cell in self.cells if cell.cell_type == "code"]
        return {name for source in code for part in statements(source) for name in part.functions}

    def is_named_for(self, master: Master) -> bool:
        return bool(re.search(rf"(?<![a-z]){re.escape(master.name.lower())}(?![a-z])", self.name))


def find_notebooks(
    folder: Path,
    masters: Sequence[Master],
    file_mb: float,
    others: Mapping[str, Collection[str]] | None = None,
) -> dict[str, Found]:
    """`others` has the digests of the cells of the course's other notebooks."""
    own_files = [m for m in folder_members(folder) if m.path not in (TIMESTAMP_FILE, RECEIPT_FILE)]
    reader = _Reader(file_mb)
    if excess := reader.excess(own_files):
        return {master.name: Found(problem=excess) for master in masters}
    candidates = list(reader.candidates(own_files, depth=0))
    for candidate in candidates:
        if other := _other_assignments(candidate, masters, others or {}):
            candidate.cells, candidate.problem = [], f"is {other}"
    claims: dict[str, list[_Candidate]] = {master.name: [] for master in masters}
    for candidate in candidates:
        if candidate.cells and (master := _whose(candidate, masters)):
            claims[master.name].append(candidate)
        elif candidate.cells:
            candidate.problem = "is a notebook, but not one of this assignment's"

    for master in masters:
        claims[master.name] = claims[master.name] or [
            candidate for candidate in candidates if _has_most_functions(candidate, master)
        ]

    rejected = [candidate for candidate in candidates if candidate.problem]
    found = {}
    for master in masters:
        suspects = [c for c in rejected if c.claims_to_be_work and _may_be(c, master, masters)]
        if claims[master.name]:
            found[master.name] = _choose(master, claims[master.name], suspects, candidates, file_mb)
            continue
        if not any(claims.values()):
            suspects = suspects or rejected
        suspects += [c for c in rejected if c.is_named_for(master) and not c.cells]
        problem = f"{suspects[0].member.path} {suspects[0].problem}" if suspects else ""
        found[master.name] = Found(problem=problem)
    return found


class _Reader:
    def __init__(self, file_mb: float) -> None:
        self.file_mb = file_mb
        self.allowance = _TOTAL_ALLOWANCE * file_mb * MB

    def excess(self, members: list[Member]) -> str:
        """Why the hand-in is too large as a whole."""
        size, largest = (
            sum(m.size for m in members),
            max(members, key=lambda m: m.size, default=None),
        )
        if not largest or size <= self.allowance:
            return ""
        if largest.size > self.file_mb * MB:
            return f"{largest.path} {self._too_large(largest)}"
        limit = self.allowance / MB
        return f"the hand-in is {size / MB:.1f} MB, over the limit of {limit:g} MB in all"

    def _too_large(self, member: Member) -> str:
        return f"is {member.size / MB:.1f} MB, over the limit of {self.file_mb:g} MB"

    def candidates(self, members: list[Member], depth: int) -> Iterator[_Candidate]:
        for member in sorted(members, key=lambda member: ".ipynb" not in member.path.lower()):
            candidate = _Candidate(member)
            try:
                content = self._content(candidate)
                if content.startswith(b"PK\3\4"):
                    if depth == _MOST_ZIP_DEPTH:
                        raise Unreadable(
                            f"is past the limit of {_MOST_ZIP_DEPTH} zips, one inside another"
                        )
                    inside = list(self.candidates(_inside(member, content), depth + 1))
                    if any(c.cells or c.claims_to_be_work for c in inside):
                        yield from inside
                        continue
                    raise Unreadable("holds no notebook")
                candidate.cells = read_cells(content)
            except Unreadable as error:
                candidate.problem = str(error)
            except (*ZIP_ERRORS, ValueError) as error:
                if depth == 0 and isinstance(error, OSError):
                    raise  # the grader's own disk or permissions
                candidate.problem = f"is damaged or locked ({error})"
            yield candidate

    def _content(self, candidate: _Candidate) -> bytes:
        member = candidate.member
        if member.danger:
            raise Unreadable(member.danger)
        if member.size > self.file_mb * MB:
            raise Unreadable(self._too_large(member))
        with member.open() as file:
            start = file.read(16)
        if not (candidate.claims_to_be_work or b"{" in start or start.startswith(b"PK\3\4")):
            raise Unreadable("is not a notebook")
        self.allowance -= member.size
        if self.allowance < 0:
            limit = _TOTAL_ALLOWANCE * self.file_mb
            raise Unreadable(f"takes the hand-in over the limit of {limit:g} MB in all")
        return member.read()


def _inside(member: Member, content: bytes) -> list[Member]:
    if content.count(b"PK\1\2") > _MOST_ZIP_MEMBERS:
        raise Unreadable(f"holds more than {_MOST_ZIP_MEMBERS:,} files")
    members = zip_members(zipfile.ZipFile(io.BytesIO(content)))
    return [replace(inner, path=f"{member.path}/{inner.path}") for inner in members]


def _other_assignments(
    candidate: _Candidate, masters: Sequence[Master], others: Mapping[str, Collection[str]]
) -> str:
    """The notebook of another assignment that this is, if it is more like that than any of ours."""
    texts = {text_digest(cell.source) for cell in candidate.cells if cell.source.strip()}
    ours = {digest for master in masters for digest in master.text_digests}
    for name, digests in others.items():
        theirs = set(digests)
        answers_ours = any(_has_most_functions(candidate, master) for master in masters)
        if len(texts & (theirs - ours)) > 4 * len(texts & (ours - theirs)) and not answers_ours:
            return name
    return ""


def _whose(candidate: _Candidate, masters: Sequence[Master]) -> Master | None:
    """The master that the content resembles most. The file's name only settles a tie."""
    cells = candidate.cells
    marks = {mark for c in cells for mark in (c.grade_id, c.cell_id, squeezed(c.source)) if mark}
    functions = candidate.functions

    def resemblance(master: Master) -> int:
        shared = sum(bool(marks & {c.grade_id, c.id, *c.released_forms}) for c in master.cells)
        return shared + len(functions & master.functions.keys())

    best = max(masters, key=lambda master: (resemblance(master), candidate.is_named_for(master)))
    has_foreign_cells = any(cell.grade_id for cell in cells)
    # Any two notebooks share a few cells, such as a written answer's stub.
    tagged = [cell for cell in cells if cell.grade_id]
    known = {mark for c in best.cells for mark in (c.grade_id, c.id)}
    if len(tagged) > 2 and not (known & marks or functions & best.functions.keys()):
        return None
    if resemblance(best) or (candidate.is_named_for(best) and not has_foreign_cells):
        return best
    return None


def _has_most_functions(candidate: _Candidate, master: Master) -> bool:
    """As when a student has merged two notebooks into one."""
    return 2 * len(candidate.functions & master.functions.keys()) > len(master.functions)


def _may_be(candidate: _Candidate, master: Master, masters: Sequence[Master]) -> bool:
    if candidate.is_named_for(master):
        return True
    return not candidate.cells and not any(candidate.is_named_for(other) for other in masters)


def _choose(
    master: Master,
    claims: list[_Candidate],
    suspects: list[_Candidate],
    everything: list[_Candidate],
    file_mb: float,
) -> Found:
    expected = f"{master.name}.ipynb"

    def preference(candidate: _Candidate) -> tuple[int, bool, list[int]]:
        copy_numbers = [int(digits[:9]) for digits in re.findall("[0-9]+", candidate.member.path)]
        return _answered(candidate, master), candidate.member.path == expected, copy_numbers

    chosen = max(claims, key=preference) if len(claims) > 1 else claims[0]
    path = chosen.member.path
    found = Found(chosen.cells, _beside(chosen, everything, file_mb))
    found.flags += [
        f"was run without {c.member.path}, which {c.problem}"
        for c in everything
        if c.member.size > file_mb * MB and not c.claims_to_be_work
    ]
    found.file = chosen.member
    if path != expected:
        found.repairs.append(f"was read from {path}")
    sources = [cell.source for cell in chosen.cells]
    if rivals := [c.member.path for c in claims if [cell.source for cell in c.cells] != sources]:
        found.flags.append(f"has several versions: took {path}, not {', '.join(rivals)}")
    found.flags += [
        f"was read from {path}, since {c.member.path} {c.problem}"
        for c in suspects
        if c.is_named_for(master) and ".ipynb" in c.name
    ]
    return found


def _answered(candidate: _Candidate, master: Master) -> int:
    cells = rebuild(master, candidate.cells).cells
    return sum(c.master is not None and c.master.is_for_student and not c.is_blank for c in cells)


def _beside(chosen: _Candidate, everything: list[_Candidate], file_mb: float) -> dict[str, Member]:
    """The student's other files, such as modules, by their paths from the notebook."""
    home = PurePosixPath(chosen.member.path).parent
    beside, room = {}, _TOTAL_ALLOWANCE * file_mb * MB
    for member in sorted((c.member for c in everything if c is not chosen), key=lambda m: m.size):
        path = PurePosixPath(member.path)
        is_usable = not member.danger and member.size <= file_mb * MB
        if is_usable and home in path.parents and (room := room - member.size) >= 0:
            beside[path.relative_to(home).as_posix()] = member
    return beside
