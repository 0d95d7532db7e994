"""The course that comes with Eigenlab, and giving a folder its teaching material or settings."""

import ast
import re
import shutil
from contextlib import suppress
from pathlib import Path
from zoneinfo import available_timezones

from ..errors import EigenlabError
from ..files import copy_files, files_under, replacing
from .folder import CourseFolder
from .settings import CONFIG_FILE, NBGRADERS_FILE

_PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries the course inside the package. In a checkout, it is the checkout.
TEMPLATE = _PACKAGE / "template" if (_PACKAGE / "template").is_dir() else _PACKAGE.parent
FOLDERS = ("source", "bank", "labkit", "data", "rubrics")
_PROOFS = ".eigenlab/proofs"  # these spare an unchanged assignment from proving itself again
COPIES = "before-eigenlab"  # of what moving in changed
FILES = (NBGRADERS_FILE, ".gitignore", "autograded/README.md", CONFIG_FILE)

# These belong to one term, or would tie the new course to the old one's folders and marks.
_OF_ONE_TERM = (
    r"c\.(Lateness\.due(?! = \{\})|CourseDirectory\.(root|db_url|\w+_directory|directory_str))"
)
# nbgrader's own quickstart once wrote these, and it now passes over them.
_OBSOLETE = r"c\.\w+\.(db_assignments|db_students|comment_mark)\b"


def copy_course(origin: Path, target: Path, settings: Path = TEMPLATE) -> None:
    """Copy a course's teaching material, with no due dates and nothing of any student's."""
    for name in (*FOLDERS, _PROOFS):
        copy_files(files_under(origin / name, follow_links=True), target / name)
    copy_files({name: TEMPLATE / name for name in FILES}, target)
    for path in settings.glob("*.py"):  # with any plugins that they name
        text = path.read_text("utf-8-sig")
        text = _without(text, _OF_ONE_TERM) if path.name in FILES else text
        (target / path.name).write_text(text, "utf-8")
    new, root = CourseFolder(target), target.resolve()
    places = [*new.private_folders(), new.gradebook_file or Path()]
    if not all(place.is_relative_to(root) for place in places):
        (target / CONFIG_FILE).rename(target / f"{CONFIG_FILE}.unused")
        raise EigenlabError(
            f"c.CourseDirectory would have {target} use another course's folders or marks. All is "
            f"copied: give it its own in {CONFIG_FILE}.unused, and drop that name's ending."
        )


def join_settings(here: Path) -> tuple[CourseFolder, list[str]]:
    """Add our settings to nbgrader's, and say what changed. If they are refused, nothing does."""
    from .config import settings_files

    ours, theirs, copies, notes = here / CONFIG_FILE, here / NBGRADERS_FILE, here / COPIES, []
    before = theirs.read_bytes() if theirs.exists() else b""
    found = settings_files(here).values()  # which refuses a file that cannot run
    text = _without(given := before.decode("utf-8-sig", "surrogateescape"), _OBSOLETE)
    if text != given:
        notes.append(f"Commented out options in {NBGRADERS_FILE} that nbgrader no longer has.")
    if "eigenlab.hooks" not in text:
        hook = (TEMPLATE / NBGRADERS_FILE).read_text("utf-8")
        text = "\n".join([text, *hook.split("\n")[1:]]) if text else hook
        notes.append(f"Added lines to {NBGRADERS_FILE}, so that nbgrader's commands use Eigenlab.")
    if is_new := not ours.exists():
        zones = [str(c.Exchange.timezone) for c in found if "timezone" in c.Exchange]
        ours.write_text(_first_settings("".join(zones[-1:])), "utf-8")
        notes.append(f"Wrote {CONFIG_FILE}, which changes none of the course's settings.")
    if before and text != given and not (copies / theirs.name).exists():
        copies.mkdir(0o700, exist_ok=True)
        shutil.copy2(theirs, copies)
    try:
        if text != given:
            with replacing(theirs) as new:
                new.write_text(text, "utf-8", "surrogateescape")
        course = CourseFolder(here)
    except EigenlabError as error:
        theirs.write_bytes(before) if before else theirs.unlink()
        if is_new:
            ours.unlink()
            (copies / theirs.name).unlink(missing_ok=True)
            with suppress(OSError):
                copies.rmdir()
        raise EigenlabError(f"Nothing was changed. {error}") from error
    if notes:
        copies.mkdir(0o700, exist_ok=True)
        (copies / ".gitignore").write_text("*\n")
    return course, notes


def _first_settings(zone: str) -> str:
    """Ours, commented out. nbgrader takes nothing off for lateness unless it is told to."""
    text = re.sub(r"(?m)^c\.", "# c.", (TEMPLATE / CONFIG_FILE).read_text("utf-8"))
    text = text.replace("# c.Lateness.percent_per_day = 10", "c.Lateness.percent_per_day = 0")
    if zone != "UTC" and zone in available_timezones():
        text = text.replace('# c.Lateness.time_zone = ""', f'c.Lateness.time_zone = "{zone}"')
    return text


def _without(text: str, pattern: str) -> str:
    """Comment out the statements that start like this."""
    lines = text.split("\n")
    for node in ast.parse(text.encode(errors="replace").decode()).body:
        if re.match(pattern, ast.unparse(node)):
            span = slice(node.lineno - 1, node.end_lineno)
            lines[span] = [f"# {line}" for line in lines[span]]
    return "\n".join(lines)
