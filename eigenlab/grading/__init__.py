"""Running hand-ins.

The main process sends each hand-in to a judge, which holds the tests. The judge runs the student's
code in a sandboxed kernel. Both are forked from a server that has only imported libraries.
"""
