"""The installed Jupyter kernel that a notebook names, and the files that it needs."""

import re
import shutil
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..errors import EigenlabError

OWN = "python3"


@dataclass(frozen=True)
class OtherKernel:
    name: str
    language: str
    command: list[str]
    environment: dict[str, str]
    files: tuple[Path, ...]


def other_kernel(name: str) -> OtherKernel | None:
    """None for this Python's kernel, by whatever name it is installed."""
    if name in (OWN, "python", ""):  # jupyter_client takes "python" for its own, too
        return None
    from jupyter_client.kernelspec import KernelSpecManager

    try:
        spec = KernelSpecManager().get_kernel_spec(name)
    except KeyError:
        raise EigenlabError(
            f"The kernel {name} is not installed: see `jupyter kernelspec list`. Install it or, to "
            f"use Eigenlab's own Python, set c.Execute.kernel_name = {OWN!r}."
        ) from None
    program, *arguments = (part.replace("{resource_dir}", spec.resource_dir) for part in spec.argv)
    # As in jupyter_client, a bare `python` is the one that is running.
    found = sys.executable if re.fullmatch(r"python[\d.]*", program) else shutil.which(program)
    if not found:
        raise EigenlabError(f"The kernel {name} runs {program}, which is not installed.")
    is_this_python = Path(found).parent == Path(sys.executable).parent
    if is_this_python and "ipykernel_launcher" in arguments and not spec.env:
        return None
    files = (Path(spec.resource_dir), *_installation_of(Path(found).absolute()))
    return OtherKernel(name, spec.language.lower(), [found, *arguments], spec.env, files)


def _installation_of(program: Path) -> Iterator[Path]:
    """A virtual environment's Python is a link into another installation."""
    yield program.resolve()
    for prefix in {path.parents[1] for path in (program, program.resolve()) if path.parents[1:]}:
        names = ["bin", "lib", "lib64", "libexec", "pyvenv.cfg"]
        # Elsewhere, as in ~/.local, these may hold anything.
        names += ["share", "etc", "include", "fonts"] * (prefix / "conda-meta").is_dir()
        yield from (prefix / name for name in names)
