"""Run the solved notebook, and draft each question's tests and examples. This is a pool's task."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

from ...files import files_under
from ...grading.verdicts import Job
from ...notebooks.code import free_names, program_for, read_by
from ...progress import Progress
from ..trials.inside.layout import listed
from ..trials.session import IMPORTS, Session, session
from ..trials.variants import Case, Trial
from .cells import Cell
from .questions import Question

_HIDDEN_CASES, _EXAMPLES, _SECONDS_EACH = 5, 3, 1.0
_IN_A_BANK = {*IMPORTS, "float", "set", "frozenset", "range"}
_RANDOM = "it draws at random, so many results are right"


@dataclass
class Draft:
    tests: list[str] = field(default_factory=list)
    gap: str = ""  # why a person must write its tests
    untested: list[str] = field(default_factory=list)  # variables
    keeps: list[str] = field(default_factory=list)  # the arguments that it must not change
    bank: str = ""
    caught: int = 0
    tried: int = 0


def drafts_for(
    job: Job, code: list[Cell], questions: list[Question], progress: Progress
) -> tuple[list[Draft], list[str]]:
    """A draft for each question, and the files that the notebook writes."""
    cells, drafts = [cell.source for cell in code], {q: Draft() for q in questions}
    exercises = [q.exercise for q in questions]
    by_value = {q.exercise.position: q for q in questions if q.variables and not q.answer.is_tested}
    other_cells = cells[: max(by_value, default=-1) + 1]
    ways = (
        (1, 2) if re.search("eig|svd|qr|PCA|SVD", "".join(other_cells)) else (1,) * bool(by_value)
    )
    with progress.counting(len(ways) * len(other_cells) + len(cells) + len(questions)) as advance:
        others = [_other_values(job, other_cells, by_value, way, advance) for way in ways]
        with session(job) as first:
            given = {n: p.stat().st_mtime_ns for n, p in files_under(first.kernel.folder).items()}
            for position, cell in enumerate(code):
                failure = first.record(cells, position, exercises)
                if failure and "raises-exception" not in cell.tags:
                    raise cell.refusal(failure)
                if question := by_value.get(position):
                    _test_variables(
                        first, question, [o[position] for o in others], drafts[question]
                    )
                advance()
            first.run("_watching.next_cell({})")
            inputs = {q: first.ask("inputs_for", q.exercise.key, q.told) for q in questions}
            reused = {q: first.ask("reused_by", q.exercise.key) for q in questions}
            now = files_under(first.kernel.folder)
            written = [n for n, p in now.items() if given.get(n) != p.stat().st_mtime_ns]

        names = {n for q in questions for n in (q.exercise.name, *q.variables)}
        names |= {n for q in questions for test in q.own_tests for n in read_by(test.source)}
        names |= {n for found in inputs.values() for n in re.findall(r"\w+", str(found))} & {
            n for cell in cells for n in re.findall(r"def (\w+)", cell)
        }
        with session(job) as second:
            for position, cell_source in enumerate(program_for(cells, names)):
                for question in (q for q in questions if q.exercise.position == position):
                    _draft(second, code, question, inputs[question], reused[question], drafts)
                    advance()
                if any(q.exercise.position > position for q in questions):
                    second.run(cell_source)
    return list(drafts.values()), written


def _other_values(
    job: Job,
    cells: list[str],
    questions: dict[int, Question],
    way: int,
    advance: Callable[[], object],
) -> dict[int, dict[str, bytes]]:
    """The variables as another right notebook might have them."""
    found = {}
    with session(job) as other:
        other.run(f"_watching.way = {way}")
        for position, cell in enumerate(cells):
            other.run("")  # which restarts a kernel that was stopped
            other.kernel.ask(do="stir")
            other.run(cell)
            if position in questions:
                found[position] = other.ask("pickled", questions[position].variables)
            advance()
    return found


def _test_variables(
    run: Session, question: Question, others: list[dict[str, bytes]], draft: Draft
) -> None:
    for name in question.variables:
        test, why = "", _RANDOM
        if not question.is_random:
            pickles = [other.get(name, b"") for other in others]
            test, why = run.ask("test_of_variable", name, pickles, question.told)
        draft.tests += [test] * bool(test)
        draft.untested += [name] * bool(why)
        draft.gap = "" if draft.tests else draft.gap or why


def _draft(
    run: Session,
    code: list[Cell],
    question: Question,
    inputs: object,
    reused: list[str],
    drafts: dict[Question, Draft],
) -> None:
    exercise, draft = question.exercise, drafts[question]
    own = {code.index(test) - exercise.position - 1: test.source for test in question.own_tests}
    between = code[
        exercise.position + 1 : max([question.last, *map(code.index, question.own_tests)]) + 1
    ]
    following = [cell.source for cell in between]
    trial, cases = Trial(run, exercise, following), list[Case]()
    if exercise.kind == "class":
        draft.gap = "it is a class"
    elif exercise.kind == "function":
        found = _RANDOM if question.is_random else trial.cases(inputs, question.told)
        draft.gap, cases = (found, []) if isinstance(found, str) else ("", found)
    if cases:
        cases = _choose(trial, question, cases, reused, draft, len(following))

    def tests() -> dict[int, str]:
        place = question.last - exercise.position
        drafted = "\n".join(draft.tests)
        if place < len(following):  # a cell of the author's runs there
            return own | {place: f"{drafted}\n{following[place]}"}
        return own | {place: drafted}

    if (draft.tests or own) and (found_variants := trial.variants(tests(), cases, _SECONDS_EACH)):
        survivors = found_variants.survivors
        telling = [s.case["test"] for s in survivors if s.case and draft.tests]
        draft.tests += list(dict.fromkeys(telling))[:_HIDDEN_CASES]
        survivors = [s for s in survivors if not telling or trial.passes(s.source, tests())]
        draft.tried, draft.caught = found_variants.tried, found_variants.tried - len(survivors)


def _choose(
    trial: Trial, question: Question, cases: list[Case], reused: list[str], draft: Draft, place: int
) -> list[Case]:
    """Fill in the draft of a function. Returns the cases that are not its examples."""
    name = question.exercise.name
    varied = list({c["result"]: c for c in cases if c["kind"] == "varied"}.values())
    examples = [
        c
        for c in varied
        if free_names(str(tuple(c["arguments"].values())).replace("'", "")) <= _IN_A_BANK
    ]
    examples = sorted(examples, key=lambda case: len(case["test"]))
    examples = [c for c in examples if c["parts"] == examples[0]["parts"]]
    examples = examples[: min(_EXAMPLES, sum(c["kind"] == "varied" for c in cases) // 3)]
    rest = [case for case in cases if case not in examples]
    returning = [case for case in rest if case["kind"] != "raises"]
    different = list({case["result"]: case for case in returning}.values())
    chosen = different[:: len(different) // _HIDDEN_CASES or 1]
    chosen = [*chosen, *(case for case in returning if case not in chosen)][:_HIDDEN_CASES]
    raising = [case for case in rest if case["kind"] == "raises"]
    if chosen and not question.answer.is_tested:
        draft.tests = [case["test"] for case in chosen + raising[:1]]
        typed_in = f"def {name}(*_): return {chosen[0]['result']}"
        if not (
            any(case["kind"] == "varied" for case in returning)
            and not trial.passes(typed_in, {place: "\n".join(draft.tests)})
        ):
            draft.tests = []
    if not draft.tests:
        draft.gap = "a typed-in result would pass; call it on more inputs, and convert again"
    names = list(cases[0]["arguments"])
    changed = {n for case in cases for n in case.get("changes", ())}
    mutable = [n for n, text in cases[0]["arguments"].items() if re.match(r"[\[{]|np\.|pd\.", text)]
    draft.keeps = [n for n in mutable if n in reused and n not in changed] if draft.tests else []
    if draft.keeps:
        free = [
            position for position, n in enumerate(names) if n not in draft.keeps and n in mutable
        ]
        given = [name, *chosen[-1]["arguments"].values(), *[f"may_change={free}"] * bool(free)]
        draft.tests.append(listed("labkit.assert_keeps_arguments(", given, ")"))
    if examples:
        free_to_change = [n for n in mutable if n not in draft.keeps]
        draft.bank = _bank(examples + raising[1:2], free_to_change)
    return rest


def _bank(examples: list[Case], may_change: list[str]) -> str:
    written = []
    for number, case in enumerate(examples, start=1):
        pairs = [f'"{name}": {text}' for name, text in case["arguments"].items()]
        fractions = re.findall(r"\d+\.\d+(?:e-?\d+)?|\d+e-\d+", case["result"])
        slack = case["tolerance"] * max(map(float, fractions), default=0) + 1e-8
        options = [f'view="{case["up_to"]}"'] * bool(case["up_to"]) + [
            "rtol=0",
            f"atol={slack:.2g}",
        ]
        written.append(
            listed("Example(", [f'"example {number}"', listed("{", pairs, "}"), *options], ")")
        )
    settings = [listed("EXAMPLES = [", written, "]")]
    if (parts := examples[0]["parts"]) > 1:
        settings.append(listed("RETURNS = [", [f'"result {n + 1}"' for n in range(parts)], "]"))
    if may_change:
        settings.append(listed("MAY_CHANGE = [", [f'"{name}"' for name in may_change], "]"))
    text = "\n".join(settings)
    return f"{imports_for(text)}\nfrom eigenlab.course.bank import Example\n\n{text}\n".lstrip()


def imports_for(code: str) -> str:
    used = re.findall(r"\b(\w+)[.(]", code)
    return "".join(f"{line}\n" for name, line in IMPORTS.items() if name in used)
