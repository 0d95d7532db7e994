"""Join the people in a roster and in a download to the course's students, without guessing."""

from collections import Counter
from collections.abc import Sequence

from ..errors import EigenlabError
from ..lms.person import Person, key, value_of
from .people import ON_ROSTER, People, said
from .rosters import Roster


def enrol(people: People, roster: Roster) -> list[Person]:
    """Add the roster's students. Return the rows that could be any of several already here."""
    for person in roster.rows:
        # Once anonymous marking ends, a number turns out to be someone whom the course knows.
        owner, *others = map(people.owners.get, person.keys)
        if owner and people.is_anonymous(owner) and (known := next(filter(None, others), None)):
            people.give(person.keys[0], known)
    candidates = roster.identify(people)
    for person, students in candidates.items():
        if len(students) <= 1:
            student = students[0] if students else people.add(person)
            _put_on_roster(people, student, person)
            if not people.is_on_roster(people.owners.get(person.keys[0]) or student):
                people.give(person.keys[0], student)  # a group's folder had the same number
    return [person for person, students in candidates.items() if len(students) > 1]


def place_submitters(
    people: People, submitters: list[Person], waiting: list[Person], words: Sequence[str]
) -> tuple[dict[str, Person], dict[Person, str]]:
    """Return each student's submitter, and why any submitter could not be placed."""
    for word in words:
        _follow(people, word, submitters, waiting)
    has_roster = any(map(people.is_on_roster, people.students))
    names_for_id = Counter(person.keys[0] for person in submitters)
    candidates = people.identify(submitters)
    claims = Counter(students[0] for students in candidates.values() if len(students) == 1)

    placed, unplaced = {}, {}
    for person, students in candidates.items():
        advice = f"Say whose it is with --match '{value_of(person.keys[0])}=STUDENT'"
        if names_for_id[person.keys[0]] > 1:
            unplaced[person] = "the download has this id under two names"
        elif len(students) > 1 or (students and claims[students[0]] > 1):
            options = " or ".join(dict.fromkeys(students))
            rival = "" if len(set(students)) > 1 else ", and so could another's files"
            unplaced[person] = f"{person.label} could be {options}{rival}. {advice}"
        elif problem := people.conflict(person, students):
            unplaced[person] = problem
        elif not students and has_roster and not person.keys[0].startswith("anon-"):
            unplaced[person] = f"{person.label} matches no one on the roster. {advice}"
        else:
            student = students[0] if students else people.add(person)
            people.link(student, person)
            placed[student] = person
    return placed, unplaced


def _follow(people: People, word: str, submitters: list[Person], waiting: list[Person]) -> None:
    identifier, _, target = (part.strip() for part in word.partition("="))
    chosen = [p for p in submitters if key("", value_of(p.keys[0])) == key("", identifier)]
    if not target or len(chosen) != 1:
        raise EigenlabError(
            f"--match {word}: write ID=STUDENT, with an id that is in the download."
        )
    person, owner = chosen[0], people.owners.get(chosen[0].keys[0])
    rows = [row for row in waiting if value_of(key("", target)) in map(value_of, row.keys)]
    if owner and len(rows) == 1:  # collected before there was a roster
        _put_on_roster(people, owner, rows[0])
        return
    if len(students := people.called(target)) != 1:
        raise EigenlabError(f"--match {word}: {target!r} must be the id of exactly one student.")
    for own in (person.keys[0], said(person.keys[0])):
        people.give(own, students[0])
    people.link(students[0], person)


def _put_on_roster(people: People, student: str, person: Person) -> None:
    people.link(student, person, rename=True)
    people.link(student, Person([f"{ON_ROSTER}:{student}"]))
