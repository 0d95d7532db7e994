"""What the fork server imports once, for every judge and kernel."""

import gc
from functools import cache
from importlib import import_module

_LIBRARIES = (
    "numpy.testing",
    "scipy.linalg",
    "scipy.sparse.linalg",
    "sklearn.decomposition",
    "sklearn.preprocessing",
    "eigenlab.grading.judge",
    "eigenlab.kernel.inside.kernel_loop",
)


@cache
def import_libraries() -> None:
    gc.disable()
    for library in _LIBRARIES:
        import_module(library)
    import_module("eigenlab.kernel.inside.shell").warm_up()
    gc.enable()
