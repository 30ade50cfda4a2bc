"""Which of a dataset's chunks a split's name and a list of scenes mean."""

from collections.abc import Collection
from pathlib import Path

from ..errors import InputError
from .reader import Dataset


def split_chunks(dataset: Dataset, name: str | None) -> tuple[str, list[Path]]:
    """A split may be named with its type, as in test_primesense. By default it is `test`, or else the first."""
    if not dataset.chunks:
        raise InputError(f"{dataset.root} has no train, val or test folder with scenes in it")
    name = name or ("test" if "test" in dataset.splits else dataset.splits[0])
    split = name.partition("_")[0]
    chunks = [chunk for chunk in dataset.chunks.get(split, []) if name in (split, chunk.parent.name)]
    if not chunks:
        raise InputError(f"{dataset.root} has no split `{name}`; it has {dataset.splits}")
    return split, chunks


def held_out_chunks(dataset: Dataset, name: str | None) -> tuple[str, list[Path]]:
    """Of one type, so that a scene's id means one folder. By default the split is test, or else val, or else train."""
    split, chunks = split_chunks(dataset, name or next(reversed(dataset.splits), None))
    check_one_type(chunks)
    return split, chunks


def scene_id(chunk: Path) -> int:
    return int(chunk.name) if chunk.name.isdecimal() else 0


def check_one_type(chunks: list[Path]) -> None:
    if len({chunk.name for chunk in chunks}) < len(chunks):
        raise InputError(f"the split could be any of {sorted({one.parent.name for one in chunks})}; name one of them")


def chosen_scenes(chunks: list[Path], scene_ids: Collection[int] | None) -> list[Path]:
    known = {scene_id(chunk) for chunk in chunks}
    if absent := sorted(set(scene_ids or ()) - known):
        raise InputError(f"the split has no scene {absent[0]}; it has {sorted(known)[:50]}")
    return [chunk for chunk in chunks if not scene_ids or scene_id(chunk) in scene_ids]
