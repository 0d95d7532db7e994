"""Try an exercise in a confined kernel: on the inputs that its notebook gives it, and mutated."""
