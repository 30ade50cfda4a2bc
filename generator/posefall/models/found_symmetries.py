"""What the search finds for each model, through the cache."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from .. import cache
from ..geometry.symmetry import Symmetries
from ..machine import usable_cores
from .model import Model

# A model, and whether its colours count.
Subject = tuple[Model, bool]


def found_symmetries(subjects: Sequence[Subject]) -> list[Symmetries]:
    keys = [cache.digest_of(model.key, with_colors) for model, with_colors in subjects]
    known = {key: cache.recall("symmetry", key) for key in keys}
    if unknown := {key: subject for key, subject in zip(keys, subjects, strict=True) if not known[key]}:
        _search(unknown)
    stored = [known[key] or cache.expect("symmetry", key) for key in keys]
    return [Symmetries(tuple(one["discrete"]), tuple(map(tuple, one["continuous"]))) for one in stored]


def _search(subjects: dict[str, Subject]) -> None:
    from .symmetry_search import find_symmetries  # loads scipy.spatial

    def search(key: str) -> None:
        model, with_colors = subjects[key]
        found = find_symmetries(model.mesh, with_colors)
        discrete, continuous = np.reshape(found.discrete, (-1, 4, 4)), np.reshape(found.continuous, (-1, 2, 3))
        cache.store("symmetry", key, {"discrete": discrete, "continuous": continuous})

    with ThreadPoolExecutor(usable_cores()) as pool:
        list(pool.map(search, subjects))
