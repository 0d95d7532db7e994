"""Loaded before pytest's other plugins, one of which imports jsonschema."""

import os
import sys
from pathlib import Path

# For this process, and the programs that tests start.
ABSENT = str(Path(__file__).with_name("absent"))
sys.path.insert(0, ABSENT)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [ABSENT, os.environ.get("PYTHONPATH")]))
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each would compile the package again
