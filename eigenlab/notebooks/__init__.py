"""Notebooks as data: the master, its statements, and finding and rebuilding a hand-in."""
