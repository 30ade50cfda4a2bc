"""The one training loop."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel
from torch.utils.tensorboard import SummaryWriter

from ..errors import RunError
from ..listener import Listener
from .network import Batch, Network, Stage
from .placement import Placement
from .runs import CURVES, save

VALIDATIONS = 5
_SECONDS_BETWEEN_POINTS = 3
# Checkpoints come early, and then ever more rarely, but never so often that writing them takes over 3% of the time.
_CHECKPOINT_GAP_S, _CHECKPOINT_COST = (3, 300), 0.03
# Of a time budget, what is left for starting, for the last validation and for writing the weights.
_KEPT_BACK = 0.02


class Loop:
    """A schedule is laid over shares of the whole, so that it fits a time budget as well as a number of images."""

    def __init__(self, root: Path, network: Network, place: Placement, batch_size: int, listener: Listener) -> None:
        self._root, self._place, self._listener, self._batch_size = root, place, listener, batch_size
        self._network = network.to(place.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._progress, self._settings = network.record.progress, network.record.settings
        self._origin_s = time.monotonic() - self._progress.seconds
        self._first = self._progress.model_copy()
        self._scaler = torch.amp.GradScaler(place.device.type, enabled=place.precision == torch.float16)
        self._losses: dict[str, list[Tensor]] = defaultdict(list)
        self._point_due_s = self._checkpoint_due_s = self._spent_s() + _SECONDS_BETWEEN_POINTS

    def run(
        self, batches: Iterator[Batch], optimizer_state: dict[str, Tensor], validate: Callable[[], dict[str, float]]
    ) -> None:
        progress, leads = self._progress, self._place.rank == 0
        progress.device = str(self._place)
        self._listener.progress(0, 0)
        self._curves = SummaryWriter(self._root / CURVES, purge_step=progress.images + 1) if leads else None
        try:
            for number, stage in enumerate(self._network.stages(self._batch_size * self._place.processes)):
                restore(stage, number, optimizer_state)
                model = self._prepared(stage)
                while progress.share < stage.until:
                    for group in stage.optimizer.param_groups:
                        group["lr"] = group["initial_lr"] * stage.rate(progress.share)
                    before = progress.share
                    self._step(model, stage, batches)
                    is_due = int(progress.share * VALIDATIONS) > int(before * VALIDATIONS)
                    if is_due or self._spent_s() >= self._point_due_s:
                        self._note_losses(stage)
                    if leads and is_due:
                        self._validate(validate)
                    if leads and (progress.share >= 1 or self._spent_s() >= self._checkpoint_due_s):
                        self._checkpoint(stage, number)
        finally:
            if self._curves:
                self._curves.close()

    def _spent_s(self) -> float:
        return time.monotonic() - self._origin_s

    def _prepared(self, stage: Stage) -> nn.Module:
        self._network.requires_grad_(False)
        for group in stage.optimizer.param_groups:
            for parameter in group["params"]:
                parameter.requires_grad_()
        self._set_training()
        if self._place.processes == 1:
            return self._network
        idle = self._network.has_idle_parameters
        return DistributedDataParallel(self._network, broadcast_buffers=False, find_unused_parameters=idle)

    def _set_training(self) -> None:
        """Frozen normalisation keeps its statistics too."""
        for layer in self._network.train().modules():
            if isinstance(layer, nn.BatchNorm2d) and not layer.weight.requires_grad:
                layer.eval()

    def _step(self, model: nn.Module, stage: Stage, batches: Iterator[Batch]) -> None:
        start_s, place, progress = time.monotonic(), self._place, self._progress
        batch = next(batches)
        progress.loading_seconds += time.monotonic() - start_s
        with torch.autocast(place.device.type, place.precision, enabled=place.precision != torch.float32):
            losses = model(batch)
        stage.optimizer.zero_grad()
        self._scaler.scale(torch.stack(list(losses.values())).sum()).backward()
        if stage.clip_norm:
            self._scaler.unscale_(stage.optimizer)
            nn.utils.clip_grad_norm_(self._network.parameters(), stage.clip_norm)
        self._scaler.step(stage.optimizer)
        self._scaler.update()
        for name, loss in losses.items():
            self._losses[name].append(loss.detach())
        progress.images += self._batch_size * place.processes
        progress.stepping_seconds += time.monotonic() - start_s
        progress.share = place.agreed(self._share())
        done, gained = progress.images - self._first.images, progress.share - self._first.share
        self._listener.progress(done, round(done * (1 - self._first.share) / max(gained, 1e-9)))

    def _share(self) -> float:
        minutes, images = self._settings.minutes, self._settings.images
        images = images or (None if minutes else self._network.default_images())
        shares = [self._progress.images / images] if images else []
        shares += [self._spent_s() / (60 * minutes * (1 - _KEPT_BACK))] if minutes else []
        return min(max(shares), 1)

    def _note_losses(self, stage: Stage) -> None:
        """Only now and then, since reading a loss makes a GPU wait."""
        self._point_due_s, progress = self._spent_s() + _SECONDS_BETWEEN_POINTS, self._progress
        for name, losses in self._losses.items():
            if not math.isfinite(mean := torch.stack(losses).float().mean().item()):
                raise RunError(
                    f"the {name} loss is {mean} after {progress.images} images; try another --seed or --backbone"
                )
            self._plot(f"loss/{name}", mean)
        self._losses.clear()
        self._plot("learning_rate", stage.optimizer.param_groups[-1]["lr"])

    def _plot(self, name: str, value: float) -> None:
        if self._curves:
            self._curves.add_scalar(name, value, self._progress.images)

    def _validate(self, validate: Callable[[], dict[str, float]]) -> None:
        self._network.eval()
        self._progress.validation = scores = validate()
        self._set_training()
        for name, score in scores.items():
            self._plot(f"validation/{name}", score)
        if scores:
            listed = ", ".join(f"{name} {score:.3f}" for name, score in scores.items())
            self._listener.say(f"Validation at {self._progress.share:.0%}: {listed}")

    def _checkpoint(self, stage: Stage, number: int) -> None:
        # Weights that have gone bad must not take the place of good ones.
        self._note_losses(stage)
        if not torch.stack([one.isfinite().all() for one in self._network.parameters()]).all():
            raise RunError(
                f"the weights overflowed after {self._progress.images} images; try another --seed or --backbone"
            )
        self._progress.seconds = start_s = self._spent_s()
        save(self._root, self._network, stored_state(stage, number))
        gap_s = min(max(start_s / 5, _CHECKPOINT_GAP_S[0]), _CHECKPOINT_GAP_S[1])
        self._checkpoint_due_s = self._spent_s() + max(gap_s, (self._spent_s() - start_s) / _CHECKPOINT_COST)


def stored_state(stage: Stage, number: int) -> dict[str, Tensor]:
    state = stage.optimizer.state_dict()["state"]
    rates = torch.tensor([group["initial_lr"] for group in stage.optimizer.param_groups], dtype=torch.float64)
    return {f"{number}/{k}/{name}": one for k in state for name, one in state[k].items()} | {f"rates/{number}": rates}


def restore(stage: Stage, number: int, stored: dict[str, Tensor]) -> None:
    """The rates are stored too, since they may have come from the weights as they were at the start."""
    state: dict[int, dict[str, Tensor]] = defaultdict(dict)
    groups, rates = stage.optimizer.param_groups, stored.get(f"rates/{number}")
    for k, group in enumerate(groups):
        group["lr"] = group["initial_lr"] = group["lr"] if rates is None else rates[k].item()
    parameters = [one for group in groups for one in group["params"]]
    for key, tensor in stored.items():
        if key.startswith(f"{number}/"):
            _, index, name = key.split("/")
            # Fused optimisers pair a weight with its state by their places in memory.
            like = parameters[int(index)]
            state[int(index)][name] = torch.empty_like(like).copy_(tensor) if tensor.dim() else tensor
    stage.optimizer.load_state_dict(stage.optimizer.state_dict() | {"state": dict(state)})
