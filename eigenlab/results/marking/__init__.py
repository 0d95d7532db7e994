"""Marking by hand, as data: questions, rubrics, marks, markers and the log."""
