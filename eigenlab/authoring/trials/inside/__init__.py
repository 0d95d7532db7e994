"""This is copied beside the notebook, and runs in its kernel."""
