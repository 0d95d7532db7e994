"""Make unseeded randomness the same on every run, so that the same work earns the same mark."""

import os
import random
import sys
from collections.abc import Iterable
from functools import cache
from typing import Any

import numpy as np

_entropy = random.Random()
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def seed_process(seed: int) -> None:
    _replace_system_entropy()
    _entropy.seed(seed)
    random.seed(seed)
    np.random.seed(seed)
    seed_torch.cache_clear()
    seed_late_imports()


def seed_late_imports() -> None:
    if hasattr(sys.modules.get("torch"), "manual_seed"):
        seed_torch()


@cache
def seed_torch() -> None:
    sys.modules["torch"].manual_seed(_entropy.getrandbits(32))


def stir(values: Iterable[Any]) -> None:
    """Draw from every generator, as a student's cell might."""
    _entropy.random()
    for generator in (random, np.random, *(v for v in values if type(v) in _GENERATORS)):
        generator.random()
    if hasattr(sys.modules.get("torch"), "rand"):
        sys.modules["torch"].rand(1)


@cache
def _replace_system_entropy() -> None:
    """`default_rng()`, `Random()` and a forked child would each ask the system for a seed."""
    seed_with = random.Random.seed

    def seed(self: random.Random, a: Any = None, version: int = 2) -> None:
        seed_with(self, _entropy.getrandbits(128) if a is None else a, version)

    random.Random.seed = seed  # type: ignore[method-assign]
    random.seed = vars(random)["_inst"].seed
    vars(np.random.bit_generator)["randbits"] = _entropy.getrandbits
    os.register_at_fork(before=lambda: _entropy.seed(), after_in_child=random.seed)
