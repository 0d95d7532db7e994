"""Rank pairs of students by what they share that is rare in their class.

Code is read as its syntax tree with the student's own names blanked, so that layout, renaming and
comments change nothing. Sentences, in answers and comments, are read as runs of words.
"""

import ast
import builtins
import math
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import DisjointSet
from sklearn.feature_extraction.text import CountVectorizer

from ..notebooks.code import statements

_CODE_RUN, _PROSE_RUN = 8, 5  # nodes, and words
_MOST_CHARACTERS = 50_000  # of one cell
_LEAST_RING = 3  # so many may share a thing and still be rare, however small the class
_LIKELY_RING = 10
_COMMENT = re.compile(r"#(.*)|\"\"\"((?s:.*?))\"\"\"")


@dataclass(frozen=True)
class Piece:
    """One student's answer to one exercise."""

    code: tuple[str, ...] = ()  # cells
    prose: str = ""
    mistake: str = ""  # what tells its failure from others, if it lost points

    @property
    def text(self) -> str:
        return "\n\n".join(filter(None, [*self.code, self.prose]))


@dataclass
class Pair:
    student_a: str
    student_b: str
    score: float
    stands_out: bool  # far beyond how alike the class is by chance
    exercises: dict[str, float] = field(default_factory=dict)  # each one's part, largest first


def rank_pairs(work: dict[str, dict[str, Piece]], given: Piece, most: int) -> list[Pair]:
    """`work` is by student and exercise. What is `given` to everyone is no evidence."""
    students, reader = sorted(work), _Reader(given)
    if len(students) < _LEAST_RING:
        return []
    evidence = {}
    for exercise in sorted({exercise for pieces in work.values() for exercise in pieces}):
        pieces = [work[student].get(exercise, Piece()) for student in students]
        runs = {piece: reader.runs(piece) for piece in set(pieces)}
        code, prose = zip(*(runs[piece] for piece in pieces), strict=True)
        evidence[exercise] = _evidence(code, _of_code, 1) + _evidence(prose, _of_prose, 3)
    total = sum(evidence.values(), sparse.csr_matrix((len(students),) * 2)).tocoo()
    # Everyone has someone who is nearest, so that is what chance looks like in this class.
    nearest = (total + total.T).max(axis=1).toarray()
    by_chance = 2 * max(float(np.median(nearest)), math.log(len(students)))
    pairs = []
    for index in np.lexsort((total.col, total.row, -total.data))[:most]:
        a, b, score = total.row[index], total.col[index], float(total.data[index])
        parts = {name: float(matrix[a, b]) for name, matrix in evidence.items() if matrix[a, b]}
        ranked = dict(sorted(parts.items(), key=lambda part: -part[1]))
        pairs.append(Pair(students[a], students[b], round(score, 2), score > by_chance, ranked))
    return pairs


@dataclass
class Group:
    """Students who are joined by pairs that stand out, or by identical files; or one other pair."""

    students: list[str]
    pairs: list[Pair]
    identical: list[list[str]]  # those of them whose files are the same, byte for byte

    @property
    def stands_out(self) -> bool:
        return bool(self.identical) or any(pair.stands_out for pair in self.pairs)

    @property
    def exercises(self) -> list[str]:
        """The most alike first."""
        total = sum((Counter(pair.exercises) for pair in self.pairs), Counter[str]())
        return [name for name, _ in total.most_common()]


def grouped(pairs: list[Pair], identical: list[list[str]]) -> list[Group]:
    """The largest that stand out come first."""
    links = [*([p.student_a, p.student_b] for p in pairs if p.stands_out), *identical]
    joined = DisjointSet(student for link in links for student in link)
    for first, *others in links:
        for other in others:
            joined.merge(first, other)
    groups = [
        Group(
            sorted(members),
            [pair for pair in pairs if {pair.student_a, pair.student_b} <= members],
            [same for same in identical if same[0] in members],
        )
        for members in joined.subsets()
    ]
    groups.sort(key=lambda group: (-len(group.students), not group.identical))
    rest = [pair for pair in pairs if not any(pair in group.pairs for group in groups)]
    return groups + [Group([pair.student_a, pair.student_b], [pair], []) for pair in rest]


def _of_code(runs: np.ndarray) -> np.ndarray:
    """One choice of method fixes much of a function, so each further run says less."""
    return np.asarray(np.log2(1 + runs / 10))


def _of_prose(runs: np.ndarray) -> np.ndarray:
    """Two people seldom word a sentence alike, so each run counts, up to a paragraph."""
    return np.asarray(np.minimum(runs / 6, 8))


def _evidence(
    runs: Sequence[set[str]], amount: Callable[[np.ndarray], np.ndarray], reach: int
) -> sparse.csr_matrix:
    """For each pair: how rare their shared runs are, times the `amount` of them.

    A run is rare if no more have it than `reach` times the root of the class's size. In a small
    class, more may share one, which then counts for less.
    """
    count = len(runs)
    rare = max(_LEAST_RING, min(count // 2, max(reach * math.isqrt(count), _LIKELY_RING)))
    try:
        has = CountVectorizer(analyzer=iter, min_df=2, max_df=rare).fit_transform(runs)
    except ValueError:  # nothing rare is shared
        return sparse.csr_matrix((count, count))
    holders = np.asarray(has.sum(axis=0)).ravel()
    surprise = np.log(count / (holders - 1)) * np.minimum(reach * math.sqrt(count) / holders, 1)
    shared = sparse.triu(has @ has.T, 1, "csr")
    weighted = sparse.triu(has.multiply(surprise) @ has.T, 1, "csr")
    shared.data = amount(shared.data) / shared.data
    return weighted.multiply(shared).tocsr()


class _Reader:
    def __init__(self, given: Piece) -> None:
        self._known = {*dir(builtins), *re.findall(r"\w+", "\n".join(given.code))}
        self._given: set[str] = set()
        self._given = set.union(*self.runs(given))

    def runs(self, piece: Piece) -> tuple[set[str], set[str]]:
        """Those of code, and those of words."""
        found: set[str] = set()
        said: set[str] = set()
        prose = [piece.prose[:_MOST_CHARACTERS]]
        for cell in (cell[:_MOST_CHARACTERS] for cell in piece.code):
            found.update(_runs(self._nodes(cell), _CODE_RUN))
            prose += [" ".join(comment) for comment in _COMMENT.findall(cell)]
        for text in prose:
            # Chinese and Japanese have no spaces, so each character counts as a word.
            words = re.findall(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+", text.casefold())
            said.update(_runs(words, _PROSE_RUN))
        found -= self._given
        if piece.mistake:  # odd code that is wrong in the same way counts twice
            found |= {f"{piece.mistake} {run}" for run in found} | {piece.mistake}
        return found, said - self._given

    def _nodes(self, cell: str) -> list[str]:
        nodes = [node for tree in _trees(cell) for node in _in_order(tree)]
        own = {node.arg for node in nodes if isinstance(node, ast.arg)}
        own |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}

        def label(node: ast.AST) -> str:
            if isinstance(node, ast.Name):
                return node.id if node.id in self._known and node.id not in own else "name"
            if isinstance(node, ast.Constant):
                return hex(node.value) if isinstance(node.value, int) else repr(node.value)
            if isinstance(node, ast.Attribute):
                return f".{node.attr}"
            return f"{node.arg}=" if isinstance(node, ast.keyword) else type(node).__name__

        return [label(node) for node in nodes]


def _trees(cell: str) -> list[ast.AST]:
    with warnings.catch_warnings(action="ignore"):
        try:
            return [ast.parse(cell)]
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return [ast.parse(part.source) for part in statements(cell)]


def _in_order(tree: ast.AST) -> Iterator[ast.AST]:
    waiting = [tree]
    while waiting:
        node = waiting.pop()
        is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
        if not (is_docstring or isinstance(node, ast.expr_context)):
            yield node
            waiting += reversed(list(ast.iter_child_nodes(node)))


def _runs(words: list[str], length: int) -> Iterable[str]:
    return (" ".join(words[start : start + length]) for start in range(len(words) - length + 1))
