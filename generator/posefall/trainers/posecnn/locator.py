"""What the two PoseCNNs have in common: the losses on each cell, and the way from a picture to poses."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional

from ...dataset.reader import StoredModel
from ...geometry.camera import Camera, pixel_rays
from ...geometry.pnp import ransac_pose
from ...geometry.poses import rigid, rotation_onto_z
from ...geometry.reprojection import looked_up, reprojected
from ..network import Batch, Network
from ..photometry import photographed, with_surroundings_recolored
from ..record import Record
from ..scaling import scaled_camera
from .cells import cell_camera, centre_in_camera_m
from .rotations import pose_loss, shape_match_loss
from .shapes import Shapes
from .voting import Centres, vote

LEAST_SCORE, MOST_FOUND = 0.05, 200
_USUAL_LOG_RADIUS = math.log(10)
# A cell is taken for an object from this probability on.
_LEAST_PROBABILITY = 0.35
# An object that fills this share of the square of its radius gets half the score.
_HALF_COVERAGE = 0.08
_PNP_TOLERANCE = 0.12  # radii
_MATCHED_POINTS = 128


class Sighting(NamedTuple):
    obj_id: int
    score: float
    camera_from_model: np.ndarray
    mask: np.ndarray


class Fields(NamedTuple):
    """Pictures x rows x columns x channels."""

    logits: Tensor  # the background's first
    # For each class: the direction to the centre, the logarithm of the apparent radius, and maybe object coordinates.
    values: Tensor

    def of(self, indices: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Those three, of one class for each cell."""
        by_class = self.values.unflatten(-1, (self.logits.shape[-1] - 1, -1))
        own = by_class.take_along_dim(indices[..., None, None], -2)[..., 0, :].float()
        return own[..., :2], own[..., 2] + _USUAL_LOG_RADIUS, own[..., 3:]


class Regions(NamedTuple):
    """Pictures x instances, in cells."""

    indices: Tensor  # into the record's objects
    centres: Tensor
    log_radii: Tensor
    boxes: Tensor  # of what is seen


class Locator(Network):
    loss_weights: ClassVar[dict[str, float]]

    def __init__(self, record: Record, models: dict[int, StoredModel]) -> None:
        super().__init__(record, models)
        self.shapes = Shapes([models[obj_id] for obj_id in record.objects])
        self.regresses_rotations = record.settings.head == "centres"

    def read(self, pictures: Tensor) -> tuple[Fields, dict[int, Tensor]]:
        """With the features that `rotations` pools."""
        raise NotImplementedError

    def rotations(self, features: dict[int, Tensor], regions: Regions) -> Tensor:
        raise NotImplementedError

    def label_loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(logits.flatten(0, 2), labels.flatten(), ignore_index=-1)

    def rotation_losses(self, estimated: Tensor, true: Tensor, indices: Tensor) -> Tensor:
        """ShapeMatch-Loss for symmetric objects and PoseLoss for the others, unless the settings name one for all."""
        points, kind = self.shapes.points[indices], self.record.settings.loss
        if kind == "pose" or not (kind or self.shapes.has_symmetries):
            return pose_loss(estimated, true, points)
        matched = shape_match_loss(estimated, true, points[..., :_MATCHED_POINTS, :], points)
        return matched if kind else pose_loss(estimated, true, points).lerp(matched, self.shapes.is_symmetric[indices])

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        pictures, masks = self.as_pictures(batch["pixels"]).split(3, dim=1)
        with torch.autocast(pictures.device.type, enabled=False):
            pictures = photographed(with_surroundings_recolored(pictures, masks))
        fields, features = self.read(pictures)
        indices = (batch["classes"] - 1).clamp(min=0)
        estimated = self.rotations(features, _jittered(indices, batch)) if self.regresses_rotations else None
        with torch.autocast(pictures.device.type, enabled=False):
            losses, areas = self._cell_losses(fields, indices, batch)
            if estimated is not None:
                each, weights = self.rotation_losses(estimated, batch["rotations"], indices), areas.sqrt()
                losses["rotations"] = (each * weights).sum() / weights.sum().clamp(min=1)
        return {name: self.loss_weights[name] * loss for name, loss in losses.items()}

    def _cell_losses(self, fields: Fields, indices: Tensor, batch: Batch) -> tuple[dict[str, Tensor], Tensor]:
        """With each instance's area. A small instance counts for more than its cells."""
        owners = batch["owners"]
        own = (torch.arange(len(owners), device=owners.device)[:, None, None], (owners - 1).clamp(min=0))
        members = (
            owners.flatten(1)[:, None] == 1 + torch.arange(indices.shape[1], device=owners.device)[:, None]
        ).float()
        areas = members.sum(dim=2)
        weights = (owners > 0) * (areas[own] + 8).rsqrt()
        weights = weights / weights.sum().clamp(min=1)

        def loss(guessed: Tensor, true: Tensor) -> Tensor:
            return (functional.smooth_l1_loss(guessed, true, reduction="none", beta=0.03).sum(dim=-1) * weights).sum()

        directions, log_radii, coordinates = fields.of(indices[own])
        down, across = (torch.arange(count, device=owners.device) for count in owners.shape[1:])
        offsets = batch["centres"][own] - torch.stack(torch.meshgrid(across, down, indexing="xy"), dim=2)
        losses = {
            "labels": self.label_loss(fields.logits.float(), batch["classes"][own].where(owners > 0, owners)),
            "directions": loss(directions, functional.normalize(offsets, dim=-1)),
            "distances": loss(log_radii[..., None], batch["log_radii"][own][..., None]),
        }
        if coordinates.shape[-1]:
            true = batch["coordinates"]
            if self.shapes.has_symmetries and self.record.settings.loss != "pose":
                # Each instance is held to whichever of its like poses the network is nearest to.
                products = members @ (coordinates.detach()[..., None] * true[..., None, :]).flatten(3).flatten(1, 2)
                true = (
                    self.shapes.nearest_symmetry(indices, products.unflatten(2, (3, 3)))[own] * true[..., None, :]
                ).sum(-1)
            losses["coordinates"] = loss(coordinates, true)
        return losses, areas

    @torch.inference_mode()
    def locate(self, rgb: np.ndarray, camera: Camera) -> list[Sighting]:
        """The surest first."""
        scaled = scaled_camera(self.record.inputs, camera)
        picture, view = (
            Image.fromarray(rgb).resize((scaled.width, scaled.height), Image.Resampling.BILINEAR),
            scaled.pinhole,
        )
        picture = reprojected(picture, scaled, view, np.eye(3)) if camera.distortion else picture
        pictures, cells = self.as_pictures(np.array(picture)[None]), cell_camera(view)
        fields, features = self.read(functional.pad(pictures, (0, -view.width % 32, 0, -view.height % 32)))
        fields = Fields(*(one[:, : cells.height, : cells.width] for one in fields))
        probabilities, indices = fields.logits.softmax(dim=-1)[..., 1:].max(dim=-1)
        directions, log_radii, coordinates = fields.of(indices)
        centres = vote((indices + 1) * (probabilities > _LEAST_PROBABILITY), directions, log_radii, probabilities)
        scores = (centres.votes / (centres.cells + _HALF_COVERAGE * (2 * centres.log_radii).exp() + 4)).cpu().numpy()
        if not (chosen := [k for k in np.argsort(-scores, kind="stable")[:MOST_FOUND] if scores[k] >= LEAST_SCORE]):
            return []
        owners, points = centres.owners[0].cpu().numpy(), coordinates[0].cpu().numpy()
        classes, places, radii = (
            one.cpu().numpy() for one in (centres.classes, centres.places, centres.log_radii.exp())
        )
        rotations = self.rotations(features, _found(centres))[0].cpu().numpy() if self.regresses_rotations else None
        pixel_owners, sightings = _pixel_owners(owners, cells, camera), []
        for k in chosen:
            model, score = self.models[self.record.objects[classes[k] - 1]], float(scores[k])
            if rotations is not None:
                centre_m = centre_in_camera_m(cells, places[k], radii[k], model.radius_m)
                pose = rigid(rotation_onto_z(centre_m).T @ rotations[k], centre_m)
            else:
                rays, tolerance_rad = (
                    cells.unproject(np.argwhere(owners == k)[:, ::-1]),
                    _PNP_TOLERANCE * radii[k] / cells.fx,
                )
                pose, fit = ransac_pose(points[owners == k] * model.radius_m, rays, tolerance_rad)
                score *= math.sqrt(fit)
            sightings.append(Sighting(model.obj_id, score, pose @ rigid(None, -model.pivot_m), pixel_owners == k))
        return sorted(sightings, key=lambda one: -one.score)


def _jittered(indices: Tensor, batch: Batch) -> Regions:
    """The true regions, about as far off as votes are."""
    radii = batch["log_radii"].exp()[..., None]
    centres, boxes = (batch[name] + 0.04 * radii * torch.randn_like(batch[name]) for name in ("centres", "boxes"))
    return Regions(indices, centres, batch["log_radii"] + 0.04 * torch.randn_like(batch["log_radii"]), boxes)


def _found(centres: Centres) -> Regions:
    places = (centres.owners[0] >= 0).nonzero().flip(1).float()
    owners = centres.owners[centres.owners >= 0][:, None].expand(-1, 2)
    low, high = (centres.places.scatter_reduce(0, owners, places, end, include_self=False) for end in ("amin", "amax"))
    boxes = torch.cat([low - 0.5, high + 0.5], dim=1)
    return Regions(*(one[None] for one in (centres.classes - 1, centres.places, centres.log_radii, boxes)))


def _pixel_owners(owners: np.ndarray, cells: Camera, camera: Camera) -> np.ndarray:
    if camera.distortion:
        return looked_up(owners.astype(np.int16), cells, pixel_rays(camera), -1)
    rows = np.rint((np.arange(camera.height) - camera.cy) * cells.fy / camera.fy + cells.cy).astype(int)
    columns = np.rint((np.arange(camera.width) - camera.cx) * cells.fx / camera.fx + cells.cx).astype(int)
    return owners.astype(np.int16).take(rows, 0, mode="clip").take(columns, 1, mode="clip")
