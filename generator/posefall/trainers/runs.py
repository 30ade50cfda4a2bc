"""A run's folder. Nothing in it is a pickle, so opening one runs no code."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import trimesh
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ..dataset.claims import locked
from ..dataset.folder import is_vacant
from ..dataset.opening import stored_models
from ..dataset.storage import read_json, write_json
from ..errors import InputError, RunError
from ..models.bop_models import INFO_NAME, model_file_name
from .detector.fast import FastDetector
from .detector.paper import PaperDetector
from .network import Network
from .posecnn.fast import FastLocator
from .posecnn.paper import PaperLocator
from .record import FORMAT, FORMAT_VERSION, Progress, Record
from .viewpoint.fast import FastEstimator
from .viewpoint.paper import PaperEstimator

NETWORKS: dict[tuple[str, str], type[Network]] = {
    ("detector", "fast"): FastDetector,
    ("detector", "paper"): PaperDetector,
    ("viewpoint", "fast"): FastEstimator,
    ("viewpoint", "paper"): PaperEstimator,
    ("posecnn", "fast"): FastLocator,
    ("posecnn", "paper"): PaperLocator,
}
RECORD, WEIGHTS, CHECKPOINT, MODELS, CURVES = (
    "run.json",
    "weights.safetensors",
    "checkpoint.safetensors",
    "models",
    "curves",
)
_PARTIAL = ".partial"
_OPTIMIZER = "optimizer/"


@dataclass(frozen=True, eq=False)
class Run:
    network: Network
    optimizer_state: dict[str, Tensor]  # empty once it is finished


def is_run(root: Path) -> bool:
    try:
        return read_json(root / RECORD)["format"] == FORMAT
    except (InputError, KeyError, TypeError):
        return False


def has_weights(root: Path) -> bool:
    return (root / WEIGHTS).is_file() or (root / CHECKPOINT).is_file()


def read_record(root: Path) -> Record:
    if not is_run(root):
        raise InputError(f"{root} is not a run, since it has no sound {RECORD}; name the --out of `posefall train`")
    content = read_json(root / RECORD)
    if content.get("format_version") != FORMAT_VERSION:
        raise InputError(f"{root} has format version {content.get('format_version')}; upgrade Posefall to open it")
    try:
        return Record.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"{root / RECORD} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}") from error


def open_run(root: Path) -> Run:
    """With its latest checkpoint, if it is not finished."""
    record = read_record(root)
    if not has_weights(root):
        raise InputError(f"{root} has no {WEIGHTS}; run its `posefall train` command again")
    if sorted(models := stored_models(root / MODELS)) != sorted(record.objects):
        raise InputError(f"{root / MODELS / INFO_NAME} is damaged: it is to have objects {record.objects}")
    network = NETWORKS[record.settings.model, record.settings.preset](record, models)
    path = root / (WEIGHTS if (root / WEIGHTS).is_file() else CHECKPOINT)
    try:
        with safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            record.progress = Progress.model_validate_json(file.metadata()["progress"])
        network.load_state_dict({name: one for name, one in tensors.items() if not name.startswith(_OPTIMIZER)})
    except (SafetensorError, OSError, RuntimeError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged, or belongs to another run ({str(error)[:200]})") from error
    state = {name.removeprefix(_OPTIMIZER): one.clone() for name, one in tensors.items() if name.startswith(_OPTIMIZER)}
    return Run(network.eval(), state)


@contextmanager
def claimed(root: Path) -> Iterator[None]:
    if not is_run(root) and not is_vacant(root, RECORD):
        raise InputError(f"{root} holds something other than a Posefall run; choose an empty or new --out")
    lock = locked(root)
    try:
        yield
    finally:
        lock.release()


def start_run(root: Path, network: Network) -> None:
    """Of an earlier run it deletes what a run writes, and nothing else."""
    # Before anything goes, since the meshes may be those of the run that is replaced.
    meshes = {
        key: trimesh.Trimesh(model.geometry[0] * 1000, model.geometry[1], process=False)
        for key, model in network.models.items()
    }
    for path in (root / WEIGHTS, root / CHECKPOINT, *root.glob(f"{MODELS}/obj_{'[0-9]' * 6}.ply")):
        path.unlink(missing_ok=True)
    shutil.rmtree(root / CURVES, ignore_errors=True)
    _write_record(root, network.record)
    (root / MODELS).mkdir(exist_ok=True)
    for key, mesh in meshes.items():
        mesh.export(root / MODELS / model_file_name(key))
    write_json(root / MODELS / INFO_NAME, {key: model.info for key, model in network.models.items()}, indent=1)
    save(root, network, {})


def save(root: Path, network: Network, optimizer_state: dict[str, Tensor]) -> None:
    """Weights, optimiser and progress are one file, which takes the place of the last when it is whole."""
    progress = network.record.progress
    finished = progress.share >= 1
    tensors = network.state_dict() | {_OPTIMIZER + name: one for name, one in optimizer_state.items() if not finished}
    partial = root / _PARTIAL
    try:
        save_file(
            {name: one.cpu().contiguous() for name, one in tensors.items()},
            partial,
            {"progress": progress.model_dump_json()},
        )
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        shutil.copymode(root / RECORD, partial)
        _write_record(root, network.record)
        partial.replace(root / (WEIGHTS if finished else CHECKPOINT))
    except (OSError, SafetensorError) as error:
        partial.unlink(missing_ok=True)
        raise RunError(
            f"cannot write a checkpoint to {root} ({error}); the same command resumes from the last"
        ) from error
    if finished:
        (root / CHECKPOINT).unlink(missing_ok=True)


def _write_record(root: Path, record: Record) -> None:
    write_json(root / RECORD, json.loads(record.model_dump_json()), indent=1)
