"""Write the zip from which Gradescope builds an autograder."""

import base64
import hashlib
import json
import re
import sys
import tempfile
import zipfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from ..authoring.proof import with_plans
from ..course.bundle import Bundle
from ..course.folder import CourseFolder
from ..course.released import Released
from ..course.settings import CONFIG_FILE
from ..errors import EigenlabError
from ..files import AnyPath, files_under, replacing, write_files
from ..grading.remote import other_kernels
from ..version import __version__
from .run import BUNDLE, SETTINGS

_PACKAGE = Path(__file__).resolve().parents[1]
_SCRIPTS = ("setup.sh", "run_autograder")
_MOST_MINUTES = 40
_FOR_A_GPU = ("nvidia-", "cuda-", "triton")
_ON_GRADESCOPE = {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
_USES = re.compile(r"(?m)(?:^\s*(?:from\s|!|%load_ext\s)|\bimport\s|\s-m\s)\s*(\w[\w., ]*)")


@dataclass
class Autograder:
    path: Path
    automatic_points: float
    manual_points: float
    warnings: list[str]


def pack(
    course: CourseFolder, assignment: str, output: AnyPath, *, minutes: int = 10
) -> Autograder:
    """Write the autograder zip for Gradescope, whose timeout there is `minutes`."""
    if not 1 <= minutes <= _MOST_MINUTES:
        raise EigenlabError(f"Gradescope's timeout is from 1 to {_MOST_MINUTES} minutes.")
    course.refuse_as_output(output := Path(output))
    with course.lock(course.require(assignment)), tempfile.TemporaryDirectory() as temporary:
        released, folder = Released.load(course, assignment), Path(temporary)
        bundle = released.bundle()
        needs = [f"the kernel {other.name}" for other in other_kernels(bundle).values() if other]
        for need in [*needs, *(f"{path}, from c.Sandbox.readable" for path in bundle.readable)]:
            raise EigenlabError(f"{assignment} needs {need}, which Gradescope would not have.")
        (bundle := with_plans(course, bundle)).write(folder / BUNDLE)
        pins, warnings = _pins(bundle)
        texts = {
            "requirements.txt": "".join(f"{pin}\n" for pin in pins),
            # A pinned package may need a recent patch release.
            "python-version": "~={}.{}.{}\n".format(*sys.version_info),
            SETTINGS: json.dumps({"minutes": minutes, "required": course.sandbox.required}),
            CONFIG_FILE: f"c.Sandbox.required = {course.sandbox.required}\n",  # for the doctor
            **{name: Path(__file__).with_name(name).read_text() for name in _SCRIPTS},
        }
        write_files(folder, ((name, text.encode()) for name, text in texts.items()))
        for name in _SCRIPTS:
            (folder / name).chmod(0o755)
        _write_wheel(folder)
        with replacing(output) as new, zipfile.ZipFile(new, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, path in files_under(folder).items():
                archive.write(path, name)
    if edited := released.edited_since():
        warnings.append(
            f"the zip has {', '.join(edited)} as last released, without your later edits. "
            f"Run `eigenlab release {assignment}`, and then this again."
        )
    manual = sum(exercise.points for exercise in released.exercises if exercise.is_manual)
    return Autograder(output, released.points - manual, manual, warnings)


def _write_wheel(folder: Path) -> None:
    """The very code that is running, however it was installed, less the course that it carries."""
    files = {
        f"eigenlab/{name}": path.read_bytes()
        for name, path in files_under(_PACKAGE).items()
        if not name.startswith("template/")
    }
    about, installed = f"eigenlab-{__version__}.dist-info", metadata.distribution("eigenlab")
    for name in ("METADATA", "WHEEL", "entry_points.txt"):
        files[f"{about}/{name}"] = str(installed.read_text(name)).encode()
    record = [f"{name},sha256={_hash(data)},{len(data)}" for name, data in files.items()]
    files[f"{about}/RECORD"] = "\n".join([*record, f"{about}/RECORD,,\n"]).encode()
    with zipfile.ZipFile(folder / f"eigenlab-{__version__}-py3-none-any.whl", "w") as wheel:
        for name, data in files.items():
            (entry := zipfile.ZipInfo(name)).external_attr = 0o100644 << 16
            wheel.writestr(entry, data)


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")


def _pins(bundle: Bundle) -> tuple[list[str], list[str]]:
    """The versions installed here of all that Eigenlab and the assignment use, and warnings."""
    waiting = [Requirement(name) for name in ("eigenlab", *_packages_used_by(bundle))]
    seen, pins, warnings = set(), {}, []
    while waiting:
        needed = waiting.pop()
        name = canonicalize_name(needed.name)
        if (key := (name, *sorted(needed.extras))) in seen or name.startswith(_FOR_A_GPU):
            continue
        seen.add(key)
        try:
            installed = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue  # only Linux needs it, and the installer there will choose a version
        if name != "eigenlab":
            pins[name] = f"{name}=={Version(installed.version).public}"
            if '"dir_info"' in (origin := installed.read_text("direct_url.json") or "") or (
                '"vcs_info"' in origin
            ):
                warnings.append(f"{name} was not installed from PyPI, but Gradescope's will be.")
        for other in map(Requirement, installed.requires or ()):
            places = [{**_ON_GRADESCOPE, "extra": extra} for extra in ("", *needed.extras)]
            if not other.marker or any(map(other.marker.evaluate, places)):
                waiting.append(other)
    return sorted(pins.values()), warnings


def _packages_used_by(bundle: Bundle) -> set[str]:
    support = files_under(bundle.support)
    code = [c.model for master in bundle.masters for c in master.cells if c.cell_type == "code"]
    code += [path.read_text(errors="replace") for path in support.values() if path.suffix == ".py"]
    named = (part for text in code for use in _USES.findall(text) for part in use.split(","))
    modules = {re.split(r"[. ]", part.strip())[0] for part in named}
    modules -= {re.split(r"[./]", name)[0] for name in support}
    owners = metadata.packages_distributions()
    return {package for module in modules for package in owners.get(module, ())}
