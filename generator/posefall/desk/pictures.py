"""One view's labels as pictures to look at."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..dataset.annotations import viewpoint_entry
from ..geometry.camera import RigCamera
from ..labels.masks import label_view
from ..plan.scene import Scene, View
from ..recipe.labels import ViewpointSpec
from ..report.charts import depth_picture, ramp
from ..report.overlay import tinted_masks

_MOST_HEAT_MAPS = 12
_LEAST_WIDTH_PX, _CAPTION_PX, _GAP_PX = 640, 18, 6


def pictures_of(
    scene: Scene, view: View, member: RigCamera, rgb: np.ndarray, spec: ViewpointSpec
) -> dict[str, Image.Image]:
    meshes, color = scene.meshes_in(view, member), Image.fromarray(rgb)
    labels = label_view(member.camera, meshes, scene.labelled)
    masks = tinted_masks(labels.owners, [body.obj_id or 0 for body in scene.bodies[: scene.labelled]])
    seen_px = np.bincount(labels.owners[labels.owners >= 0])
    maps = []
    for index in np.argsort(-seen_px, kind="stable")[: min(np.count_nonzero(seen_px), _MOST_HEAT_MAPS)]:
        model = scene.bodies[index].model
        assert model
        maps.append((model.name, viewpoint_entry(meshes[index][2], model.centre_m, model.up, model.symmetries, spec)))
    zoom = math.ceil(_LEAST_WIDTH_PX / color.width)
    width, height = color.width * zoom, color.height * zoom
    pictures = {
        "color": color,
        "depth": depth_picture(labels.depth_m),
        "masks": Image.alpha_composite(color.convert("L").convert("RGBA"), masks).convert("RGB"),
        "viewpoints": _heat_maps(maps, spec.bin, width, height),
    }
    sheet = Image.new("RGB", (2 * width, 2 * height))
    for k, picture in enumerate(pictures.values()):
        sheet.paste(picture.resize((width, height), Image.Resampling.NEAREST), (k % 2 * width, k // 2 * height))
    return {"all": sheet, **pictures}


def _heat_maps(entries: list[tuple[str, dict]], bin_deg: float, width: int, height: int) -> Image.Image:
    """For each object, azimuth across and elevation upward, over a strip for the in-plane angle."""
    sheet, font = Image.new("RGB", (width, height), "#202020"), ImageFont.load_default(13)
    pen, around = ImageDraw.Draw(sheet), round(360 / bin_deg)
    pen.text(
        (_GAP_PX, 2), "Soft bins: azimuth 0 to 360 across, elevation -90 to 90 up; under each, in-plane", font=font
    )
    columns = max(math.ceil(math.sqrt(len(entries) * width / height / 2)), 1)
    cell = (width // columns, (height - _CAPTION_PX) // max(math.ceil(len(entries) / columns), 1))
    across = cell[0] - 2 * _GAP_PX
    upward = max(min(across // 2, cell[1] - _CAPTION_PX - 3 * _GAP_PX), 1)
    for k, (name, entry) in enumerate(entries):
        left, top = k % columns * cell[0] + _GAP_PX, k // columns * cell[1] + 2 * _CAPTION_PX
        pen.text((left, top - _CAPTION_PX + 2), name[: across // 7], font=font)
        for key, rows, high, at in (
            ("elevation_azimuth_bins", around // 2, upward, top),
            ("inplane_bins", 1, _GAP_PX, top + upward + 2),
        ):
            indices, values = zip(*entry[key], strict=True)
            weights = np.bincount(indices, values, rows * around).reshape(rows, around)[::-1]
            heat = ramp(weights / weights.max(), np.ones(weights.shape, bool))
            sheet.paste(heat.resize((across, high), Image.Resampling.NEAREST), (left, at))
    return sheet
