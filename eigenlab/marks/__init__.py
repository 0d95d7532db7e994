"""The gradebook, standings, lateness, totals and the sheets that go out."""
