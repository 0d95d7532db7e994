"""Releasing an assignment: its proof, its visible checks, its samples and its audit."""
