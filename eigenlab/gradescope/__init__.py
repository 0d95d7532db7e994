"""The autograder for Gradescope: `pack` writes its zip, and `run` is what runs there."""
