"""The learning management systems. Another is one more file here, with a subclass of `System`."""

import pkgutil
from importlib import import_module

from .plain import Plain
from .system import System

for _found in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_found.name}")

PLAIN = Plain()
SYSTEMS = [kind() for kind in System.__subclasses__() if kind is not Plain]
SYSTEMS.sort(key=lambda system: system.is_easily_mistaken)


def system_named(name: object) -> System:
    return next((system for system in SYSTEMS if system.name == name), PLAIN)
