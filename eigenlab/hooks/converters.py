"""What the hooks into nbgrader's converters share."""

from collections.abc import Iterator
from contextlib import contextmanager

from nbgrader.converters import BaseConverter, NbGraderException

from ..course.folder import CourseFolder
from ..errors import EigenlabError, GraderFault


@contextmanager
def refusing_in_one_line(converter: BaseConverter) -> Iterator[CourseFolder]:
    """Give the converter's course, and turn our errors into the kind that nbgrader expects."""
    try:
        yield CourseFolder(converter.config, converter.coursedir)
    except (EigenlabError, GraderFault) as error:
        converter.log.error("%s", error)
        raise NbGraderException(str(error)) from None
