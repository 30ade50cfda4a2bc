"""`open_dataset`: tells which layout a folder has, and gives it to that layout's reader."""

from pathlib import Path

from ..errors import InputError
from ..models.bop_models import INFO_NAME, model_file_name, models_folder, read_info
from .layout import MANIFEST
from .manifest import read_manifest
from .reader import Dataset, StoredModel
from .shard_reader import CropDataset
from .ycbv_reader import open_ycbv

_SPLITS = ("train", "val", "test")


def opened(dataset: str | Path | Dataset) -> Dataset:
    return dataset if isinstance(dataset, Dataset) else open_dataset(dataset)


def open_dataset(path: str | Path) -> Dataset:
    """A dataset in BOP's layout, generated or real; one of crops; or one in YCB-Video's layout."""
    root = Path(path)
    folder = models_folder(root) or root / "models"
    if not (folder / INFO_NAME).exists() and (ycbv := open_ycbv(root)):
        return ycbv
    if not folder.is_dir():
        if any(root.glob("*/*/_object_settings.json")):
            raise InputError(
                f"{root} is in Falling Things' format, which is not read; name the dataset that it came from"
            )
        whole = next(filter(models_folder, root.absolute().parents[:3]), "the folder that holds one")
        raise InputError(f"{root} is not a dataset, since it has no models folder; name {whole}")
    manifest = read_manifest(root) if (root / MANIFEST).exists() else None
    crops = bool(manifest and manifest["recipe"]["layout"]["kind"] == "single")
    chunks: dict[str, list[Path]] = {}
    for split in _SPLITS:
        places = [place for place in sorted(root.iterdir()) if place.name.split("_")[0] == split and place.is_dir()]
        found = [chunk for place in places for chunk in sorted(place.iterdir())]
        if found := [chunk for chunk in found if (chunk.match("obj_*.tar") if crops else chunk.name.isdecimal())]:
            chunks[split] = found
    return (CropDataset if crops else Dataset)(root, manifest, stored_models(folder), chunks)


def stored_models(folder: Path) -> dict[int, StoredModel]:
    return {key: StoredModel(key, folder / model_file_name(key), info) for key, info in read_info(folder).items()}
