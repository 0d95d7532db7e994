"""The two ways in which Eigenlab gives up."""


class EigenlabError(Exception):
    """Something that the user can put right. The message says what, in one line."""


class GraderFault(Exception):
    """The grader could not do its job, through no fault of the student's."""
