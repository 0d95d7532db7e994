"""Marking by hand: the page, rubrics and the team."""
