"""A course on disk: its settings, its gradebook's tables and what it has released."""
