"""`merge`: joins the folders that the shards of one run wrote."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import InputError, RunError, writing
from ..listener import SILENT, Listener
from ..models.bop_models import INFO_NAME
from .claims import claimed, turn
from .finishing import finish_dataset
from .layout import MODEL_FOLDERS, record_path
from .manifest import differences, own_manifest
from .progress import missing_places, stored_scenes
from .reader import Dataset
from .storage import link, swap_in


def merge(folders: Sequence[str | Path], out: str | Path, listener: Listener = SILENT) -> Dataset:
    """The folders are left as they are, unless `out` is one of them. Files are linked where the file system allows."""
    root, sources = Path(out), [Path(folder) for folder in folders]
    manifest = _common_manifest(sources)
    with writing(root), claimed(root, manifest, replace=False) as work:
        for name in MODEL_FOLDERS:
            source = next((one / name for one in sources if (one / name / INFO_NAME).is_file()), None)
            if source and not (root / name / INFO_NAME).is_file():
                (root / name).mkdir(exist_ok=True)
                # The one that marks the folder as whole comes last.
                for path in sorted(source.glob("*.*"), key=lambda path: path.name == INFO_NAME):
                    shutil.copyfile(path, work / "file")
                    (work / "file").replace(root / name / path.name)
        wanted = missing_places(root, manifest)
        for done, place in enumerate(wanted):
            listener.progress(done, len(wanted))
            if source := next(
                (one for one in sources if stored_scenes(one / place) == manifest["chunks"][place]), None
            ):
                _bring(source / place, root / place, work)
        if missing := missing_places(root, manifest):
            raise RunError(
                f"{len(missing)} of {len(manifest['chunks'])} chunks are in none of the folders, the first being "
                f"{missing[0]}. The others are in {root}: merge the rest into it, or let `generate` finish it"
            )
        if not all((root / name / INFO_NAME).is_file() for name in MODEL_FOLDERS):
            raise RunError(f"none of the folders has its models; let `generate` finish {root}")
        with turn(root):
            return finish_dataset(root, manifest)


def _common_manifest(sources: list[Path]) -> dict[str, Any]:
    manifests = [own_manifest(one) for one in sources]
    if {} in manifests:
        stranger = sources[manifests.index({})]
        raise InputError(f"{stranger} is not a Posefall dataset; name the folders that the shards had as --out")
    if not sources:
        raise InputError("name at least one folder")
    # Some of the shards may have grown since.
    largest = max(range(len(sources)), key=lambda k: sum(manifests[k]["chunks"].values()))
    for source, manifest in zip(sources, manifests, strict=True):
        if change := next(differences(manifest, manifests[largest]), None):
            raise InputError(
                f"{source} and {sources[largest]} are not of one run: from the first to the second, {change}"
            )
    return manifests[largest] | {"complete": False}


def _bring(source: Path, final: Path, work: Path) -> None:
    if source.is_dir():
        swap_in(shutil.copytree(source, work / "chunk", copy_function=link), final)
        return
    final.parent.mkdir(exist_ok=True)
    for own, place in ((source, final), (record_path(source), record_path(final))):
        link(own, work / "file")
        (work / "file").replace(place)
        (work / "file").unlink(missing_ok=True)  # renaming one link onto another of the same file does nothing
