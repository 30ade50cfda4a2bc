"""What may be written to an output folder, or deleted from it: never at the cost of anything that is not ours."""

import re
import shutil
from pathlib import Path
from typing import Any

from ..errors import InputError
from .exports import records
from .layout import LOCK, LOG, MANIFEST, REPORT, WORK, export_folders
from .manifest import differences, own_manifest

# `--replace` deletes these and nothing else, so notes and weights kept beside a dataset survive.
_GENERATED = re.compile(
    r"(train|val|test)(_pbr)?/(\d{6}|obj_\d{6}_\d{6}\.(tar|json))|coco/(train|val|test)\.json|models(_eval)?/(obj_\d{6}\.(ply|png)|models_info\.json)"
    r"|camera\.json|dataset_info\.md|test_targets_bop19\.json|" + f"{re.escape(LOG)}|{re.escape(REPORT)}"
)
_MOST_DIFFERENCES = 4


def check_folder(root: Path, manifest: dict[str, Any], replace: bool) -> None:
    """Raise if a run with this manifest may not write to `root`."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file; choose a folder for --out")
    if not (old := own_manifest(root)):
        # Another shard may have written its manifest just now.
        if not is_vacant(root, MANIFEST) and not own_manifest(root):
            raise InputError(f"{root} holds something other than a Posefall dataset; choose an empty or new --out")
    elif not replace and (changes := list(differences(old, manifest))):
        listed = "; ".join(changes[:_MOST_DIFFERENCES]) + "; and more" * (len(changes) > _MOST_DIFFERENCES)
        raise InputError(f"cannot continue the dataset in {root}: {listed}. Choose another --out, or add --replace.")
    for name in export_folders(manifest["recipe"]["output"]["formats"]):
        records.check_folder(root / name, {})


def check_inputs_survive(root: Path, inputs: list[Path]) -> None:
    """Raise if `--replace` would delete a file that the recipe reads."""
    for path in map(Path.resolve, inputs):
        name = path.relative_to(root.resolve()).as_posix() if path.is_relative_to(root.resolve()) else ""
        if _GENERATED.match(name) or name.startswith(
            tuple(f"{export.name}/" for export in records.exports_within(root))
        ):
            raise InputError(f"--replace would delete {path}, which the recipe reads; choose another --out")


def is_vacant(root: Path, first_file: str, *others: str) -> bool:
    """But for what a run that was killed before its first file, or a file manager, leaves behind."""
    harmless = {LOCK, f".{first_file}.partial", ".DS_Store", "Thumbs.db", "desktop.ini", *others}
    return not root.exists() or (root.is_dir() and {entry.name for entry in root.iterdir()} <= harmless)


def is_generated(name: str) -> bool:
    return bool(_GENERATED.fullmatch(name))


def delete_generated(root: Path) -> None:
    for export in records.exports_within(root):
        records.remove_export(export)
    doomed = [path for path in (*root.glob("*"), *root.glob("*/*")) if is_generated(path.relative_to(root).as_posix())]
    # Moved away first, so that an interruption leaves no half-deleted chunk to be taken for whole.
    (trash := root / WORK / "replaced").mkdir(parents=True)
    for number, path in enumerate(doomed):
        shutil.move(path, trash / str(number))
    shutil.rmtree(trash)
    for folder in {path.parent for path in doomed} - {root}:
        if not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()
