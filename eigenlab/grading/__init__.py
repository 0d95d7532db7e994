"""From an assignment's bundle and one hand-in to a verdict."""
