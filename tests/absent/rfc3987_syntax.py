"""With it, jsonschema spends seconds on a grammar for a format that no notebook uses."""

raise ImportError
