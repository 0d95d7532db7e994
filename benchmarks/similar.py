"""How `eigenlab similar` does on a made-up class with planted copies, and on one with none."""

import argparse
import ast
import random
import tempfile
import time

from eigenlab.commands.init import init
from eigenlab.commands.release import release
from eigenlab.commands.similar import similar
from eigenlab.commands.status import status
from eigenlab.course.bank import bank_files, load_bank
from eigenlab.course.released import Released
from eigenlab.notebooks.master import Role

from .classes import sample_sentences, store_class

Answers = dict[str, str]
_PLANTED = 5  # pairs of each kind
_KINDS = ("all the code, disguised", "four functions, disguised", "one written answer, edited")
_HABITS = (
    "assert {a} is not None",
    "print({a})",
    "{b} = np.shape({a})",
    "{b} = np.array({a}).copy()",
    "if np.size({a}) < {n}:\n    print('too small:', np.size({a}))",
    "{b} = [{b} * {n} for {b} in range({m})]",
    "{b} = np.round(np.ravel({a})[:{n}], {m})",
    "try:\n    {b} = len({a}) - {n}\nexcept TypeError:\n    {b} = {m}",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--students", type=int, default=1000)
    size = parser.parse_args().students
    for has_copies in (True, False):
        with tempfile.TemporaryDirectory() as scratch:
            course = init(scratch)
            release(course, "pca")
            released = status(course, "pca").released
            answers, planted = _class(released, size, has_copies)
            store_class(released, answers)
            started = time.perf_counter()
            pairs = similar(course, "pca").pairs
            seconds = time.perf_counter() - started
        found = {(pair.student_a, pair.student_b): pair for pair in pairs}
        false = sum(pair.stands_out for names, pair in found.items() if names not in planted)
        print(f"{size} students, {len(planted)} copies, in {seconds:.0f} s")
        print(f"  pairs that stand out and are not copies: {false}")
        for kind in _KINDS if has_copies else ():
            own = [names for names in planted if planted[names] == kind]
            ranks = [list(found).index(names) + 1 if names in found else None for names in own]
            clear = sum(found[names].stands_out for names in own if names in found)
            print(f"  {kind}: {clear} of {len(own)} stand out; ranks {ranks}")


def _class(
    released: Released, size: int, has_copies: bool
) -> tuple[dict[str, Answers], dict[tuple[str, str], str]]:
    chance, words = random.Random(size), " ".join(sample_sentences()).split()
    banks = {
        name: load_bank(path) for name, path in bank_files(released.course.root, "pca").items()
    }
    cells = [cell for master in released.masters for cell in master.cells]
    written = [c.grade_id for c in cells if c.role == Role.MANUAL and c.cell_type != "code"]

    def function(name: str) -> str:
        """Four in five are right, and one in four has a line of the student's own as well."""
        is_right = chance.random() < 0.8
        entry = chance.choice([e for e in banks[name].entries if (e.kind == "right") == is_right])
        tree = ast.parse(entry.source)
        if isinstance(node := tree.body[-1], ast.FunctionDef) and chance.random() < 0.25:
            numbers = {"n": chance.randint(1, 5), "m": chance.randint(1, 5)}
            habit = chance.choice(_HABITS).format(a=node.args.args[0].arg, b="own", **numbers)
            node.body.insert(chance.randrange(len(node.body)), ast.parse(habit).body[0])
        return ast.unparse(tree)

    def prose() -> str:
        """Stock phrases, in an order of the student's own."""
        starts = chance.choices(range(len(words)), k=12)
        return " ".join(word for start in starts for word in words[start : start + 4])

    students = [f"sample-{number:04}" for number in range(size)]
    answers = {s: {n: function(n) for n in banks} | {n: prose() for n in written} for s in students}
    planted = {}
    for number, kind in enumerate(_KINDS * _PLANTED * has_copies):
        author, copier = students[2 * number : 2 * number + 2]
        planted[author, copier] = kind
        if kind == _KINDS[2]:
            text = answers[author][name := chance.choice(written)].split()
            answers[copier][name] = " ".join(word for word in text if chance.random() > 0.05)
        else:
            for name in chance.sample(list(banks), len(banks) if kind == _KINDS[0] else 4):
                answers[copier][name] = f"# {prose()}\n{_renamed(answers[author][name])}"
    return answers, planted


def _renamed(source: str) -> str:
    tree = ast.parse(source)
    names = [node for node in ast.walk(tree) if isinstance(node, ast.Name)]
    given = {node.arg for node in ast.walk(tree) if isinstance(node, ast.arg)}
    own = {name.id for name in names if isinstance(name.ctx, ast.Store)} - given
    for name in (name for name in names if name.id in own):
        name.id = f"my_{name.id}"
    return ast.unparse(tree)


if __name__ == "__main__":
    main()
