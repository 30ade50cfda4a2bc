"""One view's labels as pictures to look at."""

import math

import numpy as np
from PIL import Image

from ..geometry.camera import RigCamera
from ..geometry.viewpoint import alike_angles_deg, soft_bins
from ..labels.masks import label_view
from ..plan.scene import Scene, View
from ..recipe.labels import ViewpointSpec
from ..report.charts import depth_picture
from ..report.overlay import tinted_masks
from ..report.viewpoint_maps import viewpoint_maps

_MOST_HEAT_MAPS = 12
_LEAST_WIDTH_PX = 640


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
        angles = alike_angles_deg(meshes[index][2], model.centre_m, model.up, model.symmetries, spec.symmetry)
        maps.append((model.name, *soft_bins(angles, spec.bin, spec.sigma)))
    zoom = math.ceil(_LEAST_WIDTH_PX / color.width)
    width, height = color.width * zoom, color.height * zoom
    pictures = {
        "color": color,
        "depth": depth_picture(labels.depth_m),
        "masks": Image.alpha_composite(color.convert("L").convert("RGBA"), masks).convert("RGB"),
        "viewpoints": viewpoint_maps(maps, width, height),
    }
    sheet = Image.new("RGB", (2 * width, 2 * height))
    for k, picture in enumerate(pictures.values()):
        sheet.paste(picture.resize((width, height), Image.Resampling.NEAREST), (k % 2 * width, k // 2 * height))
    return {"all": sheet, **pictures}
