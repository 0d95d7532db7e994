import keyring.backends.fail
import platformdirs
import pytest

from eigenlab.lms import web

from .marking import graded_class
from .support import Classroom, eigenlab
from .verdicts import QuickClassroom


@pytest.fixture(scope="session")
def small_template(tmp_path_factory):
    return Classroom.create(tmp_path_factory.mktemp("small"))


@pytest.fixture
def small(small_template, tmp_path):
    return small_template.copy_to(tmp_path / "course")


@pytest.fixture
def quick(small):
    """The same course, whose `grade()` stores verdicts and runs nothing."""
    small.configure("c.Lateness.time_zone = 'UTC'")
    return QuickClassroom(small.root, small.assignment)


@pytest.fixture(scope="session")
def graded_template(tmp_path_factory):
    return graded_class(tmp_path_factory.mktemp("graded"))


@pytest.fixture(scope="session")
def real_template(tmp_path_factory):
    root = tmp_path_factory.mktemp("real") / "course"
    assert eigenlab(root.parent, "init", root)[0] == 0
    status, output = eigenlab(root, "release")
    assert status == 0, output
    return Classroom(root, "pca")


@pytest.fixture
def pca(real_template, tmp_path):
    return real_template.copy_to(tmp_path / "course")


@pytest.fixture
def nmf(real_template, tmp_path):
    return real_template.copy_to(tmp_path / "course", "nmf")


@pytest.fixture
def offline(quick, tmp_path, monkeypatch):
    """A course to connect, with no keyring, a token folder of its own, and no waits."""
    keyring.set_keyring(keyring.backends.fail.Keyring())
    monkeypatch.setattr(platformdirs, "user_config_path", lambda name: tmp_path / "config" / name)
    monkeypatch.setattr(web, "RETRY", web.RETRY.new(backoff_factor=0))
    monkeypatch.delenv("EIGENLAB_LMS_TOKEN", raising=False)
    return quick
