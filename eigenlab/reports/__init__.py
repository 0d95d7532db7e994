"""Pages to read: feedback, the class report and similar work."""
