"""Whose work is whose: downloads, rosters and people."""
