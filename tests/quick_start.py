"""Loaded before pytest's other plugins, one of which imports jsonschema."""

import sys

# As the command does: it would spend seconds on a grammar for a format that no notebook uses.
sys.modules.setdefault("rfc3987_syntax", None)
