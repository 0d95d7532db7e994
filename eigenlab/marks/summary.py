"""The standings as text for a terminal."""

from collections.abc import Iterator, Sequence

from .standings import Standing, Standings, Status

_MOST_LISTED = 12


def attention_list(standings: Standings) -> list[tuple[str, str]]:
    """Who needs a person, and why."""
    name = standings.released.name
    rows = [
        (
            s.student,
            "; ".join(s.attention) if s.has_score else f"{s.status}: {'; '.join(s.attention)}",
        )
        for s in standings.students
        if s.attention
    ]
    if stale := standings.with_status(Status.STALE):
        rows.append(
            (some(stale), f"stale: new or changed since grading; run `eigenlab grade {name}`")
        )
    if missing := [s for s in standings.with_status(Status.MISSING) if not s.attention]:
        rows.append((some(missing), "missing: nothing handed in"))
    return rows


def summary(standings: Standings, everything: bool = False) -> Iterator[str]:
    name = standings.released.name
    counts = [f"{n} {status}" for status in Status if (n := len(standings.with_status(status)))]
    yield f"{name}: {', '.join(counts) or 'no students yet'}."
    if everything or len(standings.students) <= _MOST_LISTED:
        yield from marks_table(standings)
    if rows := attention_list(standings):
        yield "\nNeeds attention:"
        yield from (f"  {who}: {why}" for who, why in rows)

    late = [
        f"  {s.student}: {s.late.description}, -{s.penalty:g}"
        + f" (slip days used: {s.late.slip_days})" * bool(s.late.slip_days)
        for s in standings.students
        if s.late.days
    ]
    repairs = [
        f"  {s.student}: {repair}" for s in standings.students for repair in s.result.repairs
    ]
    for heading, lines in [("Late", late), ("Repairs", repairs)]:
        if lines and (everything or len(lines) <= _MOST_LISTED):
            yield from [f"\n{heading}:", *lines]
        elif lines:
            yield f"\n{heading}: {len(lines)}, which `eigenlab status {name} --all` lists."
    unmarked = {s.work_of: s.marks for s in standings.with_status(Status.NEEDS_MARKING)}
    if open_answers := sum(m.is_open for marks in unmarked.values() for m in marks.values()):
        yield f"\nAnswers left to mark: {open_answers}. Run `eigenlab mark {name}`."
    yield from (f"\nWarning: {warning}" for warning in standings.warnings)


def marks_table(standings: Standings) -> Iterator[str]:
    automatic = [exercise for exercise in standings.released.exercises if not exercise.is_manual]
    available = sum(exercise.points for exercise in automatic)
    width = max((len(s.student) for s in standings.students), default=0)
    for s in standings.students:
        line = f"  {s.student:{width}}  {s.status:13}"
        if s.score is not None:
            earned = sum(s.points_for(exercise) or 0 for exercise in automatic)
            line += f"  {s.score:5g} / {standings.released.points:g}"
            line += f"  (automatic: {earned:g} / {available:g})"
        line += f"  {s.adjustment:+g} adjusted" * bool(s.adjustment)
        line += f"  in {s.group}" * bool(s.group)
        yield line.rstrip()


def some(students: Sequence[Standing]) -> str:
    return some_of([standing.student for standing in students])


def some_of(students: Sequence[str]) -> str:
    more = len(students) - _MOST_LISTED
    return ", ".join(students[:_MOST_LISTED]) + f" and {more} more" * (more > 0)
