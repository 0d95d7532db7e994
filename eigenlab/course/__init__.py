"""The course folder: its settings, releases, answer bank and audit."""
