"""Load a course's settings: with nbgrader's own loader, and then from grader_config.py."""

import logging
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import chdir, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

from nbgrader.apps.baseapp import NbGrader
from sqlalchemy import URL, make_url
from traitlets.config import Application, Config
from traitlets.config.loader import LazyConfigValue

from ..errors import EigenlabError
from .options import problems_in
from .settings import CONFIG_FILE, NBGRADERS_FILE

SILENT = logging.Logger("nbgrader", logging.CRITICAL)
is_loading = ContextVar("is_loading", default=False)  # then `plug_in` has nothing to add


@contextmanager
def inside(root: Path) -> Iterator[None]:
    """As nbgrader runs: a course's paths and plugins are found from its folder."""
    sys.path.insert(0, str(root))
    try:
        with chdir(root):
            yield
    finally:
        with suppress(ValueError):  # a settings file may have tidied the list
            sys.path.remove(str(root))


class _Loader(NbGrader):
    """It keeps each file's settings apart, so that a message can name the file."""

    files: dict[Path, Config]

    def _load_config_files(self, name: str, path: Any, **_: Any) -> Iterator[tuple[Config, str]]:
        try:
            for config, file in super()._load_config_files(name, path, SILENT, True):
                _drop_unset(config)
                self._load_config(config)  # which renames outdated options
                self.files.pop(Path(file), None)
                self.files[Path(file)] = config
                yield Config(), file
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            places = [f"{f.filename}, line {f.lineno}" for f in frames if "_config." in f.filename]
            place = [name, *places][-1].removeprefix(f"{Path.cwd()}/")
            raise EigenlabError(f"{place}: {type(error).__name__}: {error}") from error


def _drop_unset(config: Config) -> None:
    """A file that only reads an option leaves an empty value behind."""
    for section in (each for each in config.values() if isinstance(each, Config)):
        for name, value in list(section.items()):
            if isinstance(value, LazyConfigValue) and not value.to_dict():
                del section[name]


def settings_files(here: Path) -> dict[Path, Config]:
    """What each file sets, for a course in `here`. A later one overrides an earlier."""
    loader, token = _Loader(log=SILENT), is_loading.set(True)
    loader.files, loader.raise_config_file_errors = {}, True
    try:
        with inside(here):
            loader.load_config_file()
            Application.load_config_file(loader, CONFIG_FILE, str(here))
            if (root := _root(here, loader.files)) != here:
                Application.load_config_file(loader, NBGRADERS_FILE, str(root))
    finally:
        is_loading.reset(token)
    return loader.files


def read_config(here: Path) -> Config:
    files = settings_files(here) if here.is_dir() else {}
    if (here / CONFIG_FILE).is_file():
        return merged(here, files)
    # On a hub, ~/.jupyter/nbgrader_config.py usually names the course's folder.
    named = [str(c.CourseDirectory.root) for c in files.values() if "root" in c.CourseDirectory]
    if named and (here / named[-1] / CONFIG_FILE).is_file():
        return read_config((here / named[-1]).resolve())
    raise EigenlabError(
        f"{CONFIG_FILE} is missing from {here}. Go to the course's folder, restore the file, or "
        "run `eigenlab init DIR`, which starts a course or moves one in from nbgrader."
    )


def merged(here: Path, files: dict[Path, Config]) -> Config:
    """Refuse any setting that would be passed over."""
    config, problems = Config(), list[str]()
    with inside(here):
        for path, given in files.items():
            name = path.name if path.parent == here else path
            is_shared = path.stem == "jupyter_config"  # with Jupyter's other programs
            problems += [f"{name}: {problem}" for problem in problems_in(given, is_shared)]
            config.merge(Config({s: Config(v) for s, v in given.items() if isinstance(v, dict)}))
    ours, theirs = (files.get(here / name, Config()) for name in (CONFIG_FILE, NBGRADERS_FILE))
    problems = problems or [
        f"{NBGRADERS_FILE} and {CONFIG_FILE} give c.{section}.{name} different values. Keep one."
        for section, names in ours.collisions(theirs).items()
        for name in names
    ]
    if problems:
        raise EigenlabError(" ".join(problems))
    config.CourseDirectory.root = str(root := _root(here, files))
    if not root.is_dir():
        raise EigenlabError(f"c.CourseDirectory.root is {root}, and there is no such folder.")
    # nbgrader would put the path into the URL as it is, with any ? or % in it.
    url = URL.create("sqlite", database=str(root / "gradebook.db"))
    url = make_url(config.CourseDirectory.get("db_url") or url)
    if url.get_backend_name() == "sqlite":
        url = url.set(database=str(here / (url.database or "")))
    config.CourseDirectory.db_url = url.render_as_string(hide_password=False)
    return config


def _root(here: Path, files: dict[Path, Config]) -> Path:
    """Only the course's own files can move it, since one outside may be about another course."""
    own = [c.CourseDirectory.get("root") for path, c in files.items() if path.parent == here]
    return Path(os.path.normpath(here / str(next(filter(None, reversed(own)), ""))))
