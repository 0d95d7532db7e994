"""Work out why a result is wrong, when no known mistake fits it.

Each thing said here has been seen: an exception was raised, a relation holds on the examples, or
a change to the code makes the function right on all of them.
"""
