"""`train`: from a dataset to a run's folder."""

from collections.abc import Sequence
from contextlib import ExitStack
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError

from ..cache import digest_of
from ..dataset.opening import opened
from ..dataset.reader import Dataset
from ..dataset.shard_reader import CropDataset
from ..errors import InputError
from ..listener import SILENT, Listener
from ..recipe.labels import ViewpointSpec
from ..version import __version__
from . import runs
from .loading import Source, batches
from .loop import Loop
from .placement import placed
from .predictor import Predictor
from .record import Record, Settings
from .validation import Validation

_SURVEYED_FRAMES = 200


def train(
    model: str,
    dataset: str | Path | Dataset,
    out: str | Path,
    *,
    preset: str = "fast",
    head: str | None = None,
    loss: str | None = None,
    minutes: float | None = None,
    images: int | None = None,
    objects: Sequence[int] | None = None,
    split: str = "train",
    seed: int = 0,
    backbone: str | Path | None = None,
    batch_size: int | None = None,
    device: str = "auto",
    replace: bool = False,
    listener: Listener = SILENT,
) -> Predictor:
    """Makes or resumes a run. `model` is detector, viewpoint or posecnn. It ends at `minutes` or `images`."""
    root = Path(out)
    dataset = opened(dataset)
    chosen = sorted(set(objects or dataset.models))
    # A folder's own name, since runs get shared and should tell little about the machine.
    named = Path(backbone).resolve().name if backbone and Path(backbone).is_dir() else backbone and str(backbone)
    settings = _settings(
        model=model,
        preset=preset,
        head=head or ("centres" if model == "posecnn" else None),
        loss=loss,
        objects=chosen,
        split=split,
        seed=seed,
        backbone=named or None,
        minutes=minutes,
        images=images,
    )
    if absent := [one for one in chosen if one not in dataset.models]:
        raise InputError(f"{dataset.root} has no object {absent[0]}; its ids are {sorted(dataset.models)}")
    if model != "posecnn" and (head or loss):
        raise InputError(f"--head and --loss are posecnn's; leave them out for a {model}")
    if model != "viewpoint" and isinstance(dataset, CropDataset):
        raise InputError(f"{dataset.root} holds crops, and a {model} needs scenes; generate them with another layout")
    if batch_size is not None and batch_size < (least := 2 if model == "viewpoint" else 1):
        raise InputError(f"a batch holds at least {least}")
    source = Source.of(dataset, split, chosen)
    with placed(device) as place, ExitStack() as held:
        listener = listener if place.rank == 0 else SILENT
        if place.rank == 0:
            held.enter_context(runs.claimed(root))
            _prepare(root, settings, source, str(backbone) if backbone else None, replace)
        place.agreed(0)
        run = runs.open_run(root)
        network, record = run.network, run.network.record
        if record.progress.share >= 1:
            listener.say(f"{root} is already trained; --replace starts afresh")
            return Predictor([network], place.device)
        resuming = f", resuming at {record.progress.share:.0%}" * bool(record.progress.images)
        listener.say(f"Training on {place}, from {record.backbone.started_from}{resuming}")
        torch.manual_seed(int(np.random.SeedSequence([seed, record.progress.images, place.rank]).generate_state(1)[0]))
        torch.backends.cudnn.benchmark = place.device.type == "cuda"
        size = batch_size or network.batch_sizes[place.device.type]
        stream = batches(source, network.examples(dataset.models), size, (seed, record.progress.images), place)
        predictor = Predictor([network], place.device)
        validate = Validation(predictor, source, record, listener)
        Loop(root, network, place, size, listener).run(stream, run.optimizer_state, validate)
        network.eval()
        progress = record.progress
        rate = progress.images / progress.stepping_seconds
        listener.say(
            f"Trained on {progress.images:,} images in {progress.seconds / 60:.1f} min, at {rate:.1f} a second"
        )
        return predictor


def _settings(**given: Any) -> Settings:
    try:
        return Settings(**given)
    except ValidationError as error:
        raise InputError(f"{error.errors()[0]['loc'][0]}: {error.errors()[0]['msg']}") from error


def _prepare(root: Path, settings: Settings, source: Source, backbone: str | None, replace: bool) -> None:
    """Leaves a run in the folder that can be continued."""
    dataset, objects = source.dataset, settings.objects
    assert objects
    frames = list(islice(source.shuffled(np.random.default_rng(0)), _SURVEYED_FRAMES))
    everything = chain(frames, source.shuffled(np.random.default_rng(0)))
    if not any(one.obj_id in objects for frame in everything for one in frame.instances):
        raise InputError(f"the split `{source.split}` of {dataset.root} shows none of objects {objects}")
    poses = [one.camera_from_model.round(6).tolist() for frame in frames for one in frame.instances]
    digest = digest_of([chunk.name for chunk in source.chunks], poses, frames[0].rgb().tobytes())
    if runs.has_weights(root) and not replace:
        old = runs.read_record(root)
        changes = [
            f"{key} was {was} and is now {getattr(settings, key)}"
            for key, was in old.settings
            if was != getattr(settings, key)
        ]
        if changes := changes + ["it was trained on other data"] * (old.dataset != digest):
            raise InputError(
                f"cannot continue the run in {root}: {'; '.join(changes)}. Choose another --out, or add --replace."
            )
        return
    kind, models = runs.NETWORKS[settings.model, settings.preset], {key: dataset.models[key] for key in objects}
    inputs = kind.inputs_for(frames, dataset.models, objects)
    if dataset.manifest:
        inputs.bins = ViewpointSpec.model_validate(dataset.manifest["recipe"]["labels"]["viewpoint"])
    spec, weights = kind.starting_weights(backbone)
    torch.manual_seed(settings.seed)
    network = kind(
        Record(posefall=__version__, settings=settings, dataset=digest, objects=objects, backbone=spec, inputs=inputs),
        models,
    )
    network.start_from(weights)
    runs.start_run(root, network)
