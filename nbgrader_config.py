"""nbgrader's commands and Formgrader look for this name. The settings are in grader_config.py."""

from pathlib import Path

# nbgrader logs an ordinary exception and then grades with no sandbox, so these end the program.
try:
    from eigenlab.hooks import plug_in
except ImportError as error:
    raise SystemExit(f"This course needs eigenlab, installed beside nbgrader: {error}") from error

plug_in(get_config(), Path(__file__).resolve().parent)
