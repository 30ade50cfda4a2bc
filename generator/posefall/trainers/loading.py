"""Batches from a dataset of any size, in memory that does not grow with it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from ..dataset.reader import Dataset, Frame
from ..dataset.selection import split_chunks
from ..dataset.shard_reader import shard_object
from ..errors import InputError
from ..machine import usable_cores
from .network import Batch, Examples
from .placement import Placement

_OPEN_CHUNKS, _MOST_WORKERS = 12, 16
# Examples wait among so many batches' worth of others, since those of one frame are alike.
_MIXED_BATCHES = 3


@dataclass(frozen=True)
class Source:
    dataset: Dataset
    split: str
    chunks: list[Path]

    @classmethod
    def of(cls, dataset: Dataset, split_name: str | None, obj_ids: list[int]) -> "Source":
        split, chunks = split_chunks(dataset, split_name)
        return cls(dataset, split, dataset.with_poses_of(split, chunks, obj_ids))

    def shuffled(self, rng: np.random.Generator) -> Iterator[Frame]:
        """Each frame once, from a few chunks at a time: more than there are objects, if they are shards of crops."""
        # The objects' shards take turns.
        turns: dict[int, Iterator[int]] = defaultdict(count)
        waiting = [self.chunks[k] for k in rng.permutation(len(self.chunks))]
        waiting.sort(key=lambda chunk: next(turns[shard_object(chunk) if chunk.suffix == ".tar" else 0]), reverse=True)
        opened: list[list[Frame]] = []
        most = _OPEN_CHUNKS + len(turns)
        while waiting or opened:
            while waiting and len(opened) < most:
                chunk = waiting.pop()
                frames = [
                    one
                    for name in self.dataset.cameras
                    for one in self.dataset.read_chunk(self.split, chunk, name, False)
                ]
                opened += [[frames[k] for k in rng.permutation(len(frames))]] * bool(frames)
            if opened:
                yield (frames := opened[(k := rng.integers(len(opened)))]).pop()
                if not frames:
                    del opened[k]


@dataclass(frozen=True)
class Batches(IterableDataset):
    source: Source
    examples: Examples
    batch_size: int
    seed: tuple[int, ...]

    def __iter__(self) -> Iterator[Batch | InputError]:
        """A loader's process would wrap an error in its traceback, so it is handed over as a value."""
        worker = get_worker_info()
        rng, waiting = np.random.default_rng([*self.seed, worker.id if worker else 0]), []
        try:
            for example in self._endless(rng):
                waiting.append(example)
                if len(waiting) == _MIXED_BATCHES * self.batch_size:
                    rng.shuffle(waiting)  # type: ignore[arg-type]
                    yield _stacked([waiting.pop() for _ in range(self.batch_size)])
        except InputError as error:
            yield error

    def _endless(self, rng: np.random.Generator) -> Iterator[dict[str, np.ndarray]]:
        while True:
            epoch = (example for frame in self.source.shuffled(rng) for example in self.examples(frame, rng))
            if (first := next(epoch, None)) is None:
                raise InputError(f"no picture of {self.source.dataset.root} shows enough of the chosen objects")
            yield first
            yield from epoch


def _stacked(examples: list[dict[str, np.ndarray]]) -> Batch:
    """Filled up with zeros where they differ in shape, and never empty."""
    batch = {}
    for name, first in examples[0].items():
        shape = np.max([example[name].shape for example in examples], axis=0, initial=1).astype(int)
        stack = np.zeros((len(examples), *shape), first.dtype)
        for k, example in enumerate(examples):
            stack[(k, *map(slice, example[name].shape))] = example[name]
        batch[name] = torch.from_numpy(stack)
    return batch


def batches(
    source: Source, examples: Examples, batch_size: int, seed: tuple[int, ...], place: Placement
) -> Iterator[Batch]:
    """Without end, on the device. On a CPU the network needs every core, so there is no loader beside it."""
    on_gpu = place.device.type == "cuda"
    workers = min(max(usable_cores() // place.local_processes - 1, 1), _MOST_WORKERS) if on_gpu else 0
    stream = Batches(source, examples, batch_size, (*seed, place.rank))
    for batch in DataLoader(stream, batch_size=None, num_workers=workers, pin_memory=on_gpu):
        if isinstance(batch, InputError):
            raise batch
        yield {name: tensor.to(place.device, non_blocking=True) for name, tensor in batch.items()}
