"""One generator per seed, split, scene and purpose, so that no choice disturbs another."""

import zlib
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class SceneSeed:
    seed: int
    split: str
    number: int

    def generator(self, purpose: str) -> np.random.Generator:
        key = (zlib.crc32(self.split.encode()), self.number, zlib.crc32(purpose.encode()))
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))
