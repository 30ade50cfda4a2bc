"""How many workers a machine should run."""

import heapq

from ..recipe.schema import Recipe

# The share of a frame's work that a worker's threads cannot divide among them.
_SERIAL = 0.25
# What one more worker must save to be worth its start and its memory.
_LEAST_GAIN = 0.05
_BASE_BYTES, _BYTES_PER_PIXEL, _EEVEE_BYTES = 1.1e9, 1700, 1.7e9


def worker_bytes(recipe: Recipe) -> float:
    """Roughly, at its peak."""
    lens = recipe.camera.lens
    pixels = lens.width * lens.height * (recipe.layout.kind != "single")
    return _BASE_BYTES + _BYTES_PER_PIXEL * pixels + _EEVEE_BYTES * (recipe.renderer.engine == "eevee")


def best_count(chunk_sizes: list[int], cores: int, most: int) -> int:
    """Workers with few threads each use the cores best, until there are too few chunks to keep them all busy."""

    def time_taken(count: int) -> float:
        ends = [0] * count
        # With more, the last of them matter no longer.
        for size in chunk_sizes[: 20 * cores]:
            heapq.heapreplace(ends, ends[0] + size)
        return max(ends) * (_SERIAL + (1 - _SERIAL) / (cores // count))

    times = {count: time_taken(count) for count in range(1, max(min(cores, most, len(chunk_sizes)), 1) + 1)}
    return next(count for count, own in times.items() if own <= (1 + _LEAST_GAIN) * min(times.values()))
