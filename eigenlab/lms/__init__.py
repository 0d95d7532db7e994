"""The learning management systems. Another is one more file here, and one more entry below."""

from .blackboard import Blackboard
from .brightspace import Brightspace
from .canvas import Canvas
from .gradescope import Gradescope
from .moodle import Moodle
from .plain import Plain
from .system import System

# Tried in this order, so those whose files are harder to mistake come first.
SYSTEMS: tuple[System, ...] = (
    Gradescope(),
    Moodle(),
    Brightspace(),
    Blackboard(),
    Canvas(),
)
NO_SYSTEM = Plain()


def system_named(name: str) -> System:
    return next((system for system in SYSTEMS if system.name == name), NO_SYSTEM)
