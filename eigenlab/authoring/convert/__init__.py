"""Turn a solved notebook into an assignment with tests."""
