"""Collects triangles, props, lamps and locations, and saves them as a .blend. Lengths are metres."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

from posefall.blender.freezing import SOFT_COLLECTION
from posefall.blender.meshes import add_triangles
from posefall.blender.nodes import add_node
from posefall.blender.versions import emptied_node_tree
from posefall.geometry.color import linear_from_srgb, to_bytes
from posefall.geometry.poses import rigid, rotation_onto_z
from posefall.models.mesh import unique_rows
from posefall.models.shapes import box_mapped_uvs

Rgb = tuple[float, float, float]
WHITE = (1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Finish:
    name: str
    picture: np.ndarray | None = None  # sRGB from 0 to 1; it tiles
    tile_m: float = 1
    roughness: float = 0.7
    metallic: float = 0
    crease_deg: float = 35


@dataclass(frozen=True, eq=False)
class Part:
    triangles: np.ndarray
    finish: Finish
    # An sRGB colour that multiplies the picture: one for all, or one for each corner.
    tint: Rgb | np.ndarray = WHITE


class Set:
    def __init__(self, scratch: Path) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._scene, self._scratch = bpy.context.scene, scratch
        self._scene.render.engine = "CYCLES"
        self._soft = bpy.data.collections.new(SOFT_COLLECTION)
        self._scene.collection.children.link(self._soft)
        self._parts: dict[tuple[Finish, bool], list[Part]] = defaultdict(list)
        self._materials: dict[Finish, Any] = {}

    def add(self, triangles: np.ndarray, finish: Finish, tint: Rgb | np.ndarray = WHITE, soft: bool = False) -> None:
        self._parts[finish, soft].append(Part(triangles, finish, tint))

    def prop(self, name: str, *parts: Part) -> Any:
        """A mesh that `put` places any number of times."""
        mesh, finishes = bpy.data.meshes.new(name), list(dict.fromkeys(part.finish for part in parts))
        triangles = np.concatenate([part.triangles for part in parts])
        tints = np.concatenate([np.broadcast_to(part.tint, part.triangles.shape) for part in parts]).reshape(-1, 3)
        corners = np.hstack([triangles.reshape(-1, 3).round(4), to_bytes(tints) / 255])
        kept, faces = unique_rows(corners)
        mesh.vertices.add(len(kept))
        mesh.vertices.foreach_set("co", corners[kept, :3].astype(np.float32).ravel())
        add_triangles(mesh, faces)
        for finish in finishes:
            mesh.materials.append(self._material(finish))
        slots = np.repeat([finishes.index(part.finish) for part in parts], [len(part.triangles) for part in parts])
        mesh.polygons.foreach_set("material_index", slots.astype(np.int32))
        if any(finish.picture is not None for finish in finishes):
            # Each part starts somewhere else in its picture, so that neighbours do not match.
            shifts = np.random.default_rng(len(triangles)).random((len(parts), 2))
            uvs = [box_mapped_uvs(part.triangles, part.finish.tile_m) + shifts[k] for k, part in enumerate(parts)]
            mesh.uv_layers.new().uv.foreach_set(
                "vector", (np.concatenate(uvs) * 4096).round().astype("f4").ravel() / 4096
            )
        rgba = np.column_stack([corners[kept, 3:], np.ones(len(kept))]).astype(np.float32)
        mesh.color_attributes.new("tint", "BYTE_COLOR", "POINT").data.foreach_set("color_srgb", rgba.ravel())
        mesh.update(calc_edges=True)
        mesh.validate()
        mesh.shade_smooth()
        mesh.set_sharp_from_angle(angle=math.radians(finishes[0].crease_deg))
        return mesh

    def put(self, data: Any, pose: np.ndarray, soft: bool = False, name: str | None = None) -> Any:
        collection = self._soft if soft else self._scene.collection
        thing = bpy.data.objects.new(name or f"{data.name} {len(bpy.data.objects)}", data)
        thing.matrix_world = pose.T.tolist()
        collection.objects.link(thing)
        return thing

    def location(self, name: str, position: Sequence[float], heading_deg: float = 0) -> None:
        marker = self.put(None, rigid(translation=position), name=name)
        marker.rotation_euler.z, marker.empty_display_type, marker.empty_display_size = (
            math.radians(heading_deg),
            "ARROWS",
            0.3,
        )

    def lamp(
        self, kind: str, position: Sequence[float], color: Rgb, towards: Sequence[float] = (0, 0, -1), **settings: float
    ) -> None:
        light = bpy.data.lights.new(kind.lower(), kind)
        light.color = color
        for name, value in settings.items():
            setattr(light, name, value)
        self.put(light, rigid(rotation_onto_z(np.negative(towards)).T, position))

    def sky(self, horizon: Rgb, zenith: Rgb, strength: float) -> None:
        self._scene.world = bpy.data.worlds.new("sky")
        self._scene.world.cycles.sampling_method, self._scene.world.cycles.sample_map_resolution = "MANUAL", 64
        tree = emptied_node_tree(self._scene.world)
        height = add_node(tree, "SeparateXYZ", {0: add_node(tree, "TexCoord").outputs["Generated"]}).outputs["Z"]
        ramp = add_node(tree, "ValToRGB", {0: height})
        for element, position, color in zip(ramp.color_ramp.elements, (0, 0.6), (horizon, zenith), strict=True):
            element.position, element.color = position, (*linear_from_srgb(color), 1)
        shader = add_node(tree, "Background", {"Color": ramp.outputs[0], "Strength": strength})
        add_node(tree, "OutputWorld", {"Surface": shader.outputs[0]})

    def save(self, path: Path) -> None:
        for (finish, soft), parts in self._parts.items():
            self.put(self.prop(finish.name, *parts), np.eye(4), soft)
        # Unlike a saved session, this holds no windows, and so no path on this machine.
        bpy.data.libraries.write(str(path), {self._scene}, compress=True)

    def _material(self, finish: Finish) -> Any:
        if finish not in self._materials:
            material = self._materials[finish] = bpy.data.materials.new(finish.name)
            tree = emptied_node_tree(material)
            color = add_node(tree, "VertexColor", layer_name="tint").outputs["Color"]
            if finish.picture is not None:
                texture = add_node(tree, "TexImage", image=self._image(finish.name, finish.picture)).outputs["Color"]
                color = add_node(
                    tree, "Mix", {0: 1, 6: texture, 7: color}, data_type="RGBA", blend_type="MULTIPLY"
                ).outputs[2]
            inputs: dict[str | int, Any] = {
                "Base Color": color,
                "Roughness": finish.roughness,
                "Metallic": finish.metallic,
            }
            inputs["Specular IOR Level"] = 0.5 if finish.roughness < 0.75 else 0.15
            add_node(tree, "OutputMaterial", {"Surface": add_node(tree, "BsdfPrincipled", inputs).outputs[0]})
        return self._materials[finish]

    def _image(self, name: str, picture: np.ndarray) -> Any:
        path = self._scratch / f"{name}.jpg"
        Image.fromarray(to_bytes(picture)).save(path, quality=80)
        image = bpy.data.images.new(name, 1, 1)
        image.pack(data=path.read_bytes(), data_len=path.stat().st_size)
        image.source = "FILE"
        return image
