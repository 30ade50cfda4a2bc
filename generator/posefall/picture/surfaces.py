"""What lies under each of a pixel's nine samples: which body, its colour and its normal.

This is the detail of a picture, its edges and textures, and it costs a small part of what tracing light does.
"""

import math
import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from ..compiled import borrowing, kernel
from ..geometry.camera import Camera
from ..geometry.color import LINEAR_FROM_BYTE
from ..labels.edges import edge_plane
from ..labels.raster import covered_window, draw, lens_of, projected
from ..labels.window import image_window
from ..plan.scene import Body
from .quality import surface_camera

SKY = -1
ALBEDO_ONE, NORMAL_ONE = 65535, 127

_NO_MAP = (np.empty((0, 3), np.uint8), np.empty((0, 3), np.int64))
# By the texture's id, for as long as the texture lives.
_pyramids: dict[int, tuple[np.ndarray, np.ndarray]] = {}


class Geometry(NamedTuple):
    bodies: np.ndarray  # int16: an index into the scene's bodies, or SKY
    nearness: np.ndarray  # float32: 1 / z
    normal: np.ndarray  # x3 int8, in the camera's frame, on the side that it sees

    def every(self, pitch: int, first: int) -> "Geometry":
        return Geometry(*(array[first::pitch, first::pitch].copy() for array in self))


def sample_surfaces(
    camera: Camera, bodies: Sequence[Body], camera_from_bodies: np.ndarray
) -> tuple[Geometry, np.ndarray]:
    """Also returns the linear albedo, as x3 uint16."""
    fine = surface_camera(camera)
    image = image_window(fine)
    faces = np.full(image.shape, SKY, np.int32)
    found = Geometry(
        np.full(image.shape, SKY, np.int16), np.zeros(image.shape, np.float32), np.zeros((*image.shape, 3), np.int8)
    )
    albedo = np.zeros((*image.shape, 3), np.uint16)
    # One entry for each material of each body in view.
    parts, first_face = [], 0
    for number, (body, pose) in enumerate(zip(bodies, camera_from_bodies, strict=True)):
        points = projected(fine, body.mesh.vertices, pose)
        if min(covered_window(points, image).shape):
            draw(fine, points, body.mesh.faces, image, found.nearness, faces, first_face, body.mesh.is_solid)
            parts += [(first_face + start, number, k, points) for k, start in enumerate(body.mesh.material_starts[:-1])]
            first_face += len(body.mesh.faces)
    runs = _runs(faces, np.array([*(part[0] for part in parts), first_face], np.int64))
    runs = runs[runs[:, 0].argsort(kind="stable")]
    ends = np.searchsorted(runs[:, 0], np.arange(len(parts) + 1))
    for (first_face, number, index, points), own_runs in zip(parts, np.split(runs, ends[1:]), strict=False):
        if len(own_runs):
            mesh, material = bodies[number].mesh, bodies[number].materials[index]
            own = mesh.material_faces(index)
            _shade(
                (points, mesh.faces[own], mesh.normals[own], mesh.uvs[own], mesh.colors[own]),
                (np.array(material.color, np.float32), material.vertex_colors, LINEAR_FROM_BYTE),
                _pyramid(material.color_map),
                _pyramid(material.normal_map),
                (lens_of(fine), camera_from_bodies[number, :3, :3].copy(), own_runs),
                (faces, first_face, number),
                (found.bodies, albedo, found.normal),
            )
    return found, albedo


@kernel
def _runs(faces: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Stretches of a row whose faces lie between the same two `starts`, as (which two, row, left, right)."""
    runs, count = np.empty((4096, 4), np.int32), 0
    for row in range(faces.shape[0]):
        column, width = 0, faces.shape[1]
        while column < width:
            left, part = column, np.searchsorted(starts, faces[row, column], side="right") - 1
            low, high = (starts[part], starts[part + 1]) if part >= 0 else (SKY, 0)
            while column < width and low <= faces[row, column] < high:
                column += 1
            if part >= 0:
                if count == len(runs):
                    runs = np.concatenate((runs, runs))
                runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = part, row, left, column
                count += 1
    return runs[:count]


def _pyramid(pixels: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """All halvings of a texture in one array, bottom row first, and each one's start, width and height."""
    if pixels is None:
        return _NO_MAP
    if id(pixels) not in _pyramids:
        levels = [Image.fromarray(pixels[::-1])]
        while min(levels[-1].size) > 1:
            levels.append(levels[-1].resize([side // 2 for side in levels[-1].size], Image.Resampling.BOX))
        starts = np.cumsum([0] + [level.width * level.height for level in levels])
        table = np.array([(start, *level.size) for start, level in zip(starts, levels, strict=False)], np.int64)
        _pyramids[id(pixels)] = np.concatenate([np.asarray(level).reshape(-1, 3) for level in levels]), table
        weakref.finalize(pixels, _pyramids.pop, id(pixels), None)
    return _pyramids[id(pixels)]


@borrowing
def _lookup(texels: np.ndarray, table: np.ndarray, u: float, v: float, uv_area: float) -> tuple[float, float, float]:
    """Bilinear and repeating, from the level whose texels are about as large as a sample, which covers `uv_area`."""
    level, texels_covered = 0, uv_area * table[0, 1] * table[0, 2]
    while texels_covered > 4 and level < len(table) - 1:
        level, texels_covered = level + 1, texels_covered / 4
    start, width, height = table[level, 0], table[level, 1], table[level, 2]
    x, y = (u - np.floor(u)) * width + 0.5, (v - np.floor(v)) * height + 0.5
    right, upper = int(x), int(y)
    x, y = x - right, y - upper
    left, lower = right - 1 if right else width - 1, upper - 1 if upper else height - 1
    right, upper = right if right < width else 0, upper if upper < height else 0
    a, b = np.uint64(start + lower * width + left), np.uint64(start + lower * width + right)
    c, d = np.uint64(start + upper * width + left), np.uint64(start + upper * width + right)
    wa, wb, wc, wd = (1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y
    return (
        wa * texels[a, 0] + wb * texels[b, 0] + wc * texels[c, 0] + wd * texels[d, 0],
        wa * texels[a, 1] + wb * texels[b, 1] + wc * texels[c, 1] + wd * texels[d, 1],
        wa * texels[a, 2] + wb * texels[b, 2] + wc * texels[c, 2] + wd * texels[d, 2],
    )


@kernel
def _shade(
    mesh: tuple, look: tuple, color_map: tuple, normal_map: tuple, view: tuple, source: tuple, out: tuple
) -> None:
    """Fill in the samples that show one material of one body."""
    points, faces, normals, uvs, colors = mesh
    tint, vertex_colors, linear = look
    color_texels, color_table = color_map
    normal_texels, normal_table = normal_map
    (fx, fy, cx, cy), rotation, runs = view
    face_ids, first_face, body = source
    bodies, albedo, normal = out
    # Of the current face: the planes that weigh its corners, and the directions of its texture.
    planes, tangent, bitangent = np.empty((3, 3)), np.empty(3), np.empty(3)
    current, facing, uv_per_unit, per_fx, per_area = np.uint64(len(faces)), 0, 0.0, 1 / fx, 1 / (fx * fy)
    for run in range(len(runs)):
        row = np.uint64(runs[run, 1])
        y = (row - cy) / fy
        for column in range(np.uint64(runs[run, 2]), np.uint64(runs[run, 3])):
            face = np.uint64(face_ids[row, column] - first_face)
            if face != current:
                current = face
                a, b, c = np.uint64(faces[face, 0]), np.uint64(faces[face, 1]), np.uint64(faces[face, 2])
                planes[0, 0], planes[0, 1], planes[0, 2] = edge_plane(points, b, c)
                planes[1, 0], planes[1, 1], planes[1, 2] = edge_plane(points, c, a)
                planes[2, 0], planes[2, 1], planes[2, 2] = edge_plane(points, a, b)
                volume = planes[0, 0] * points[a, 0] + planes[0, 1] * points[a, 1] + planes[0, 2] * points[a, 2]
                facing = -NORMAL_ONE if volume > 0 else NORMAL_ONE
                du1, dv1 = uvs[face, 1, 0] - uvs[face, 0, 0], uvs[face, 1, 1] - uvs[face, 0, 1]
                du2, dv2 = uvs[face, 2, 0] - uvs[face, 0, 0], uvs[face, 2, 1] - uvs[face, 0, 1]
                uv_area = du1 * dv2 - du2 * dv1
                uv_per_unit = abs(uv_area * volume * volume) * per_area
                if len(normal_table):
                    for k in range(3):
                        one, two = points[b, k] - points[a, k], points[c, k] - points[a, k]
                        tangent[k], bitangent[k] = one * dv2 - two * dv1, two * du1 - one * du2
                    for axis in (tangent, bitangent):
                        scale = math.copysign(NORMAL_ONE, uv_area) / (
                            math.sqrt(axis[0] ** 2 + axis[1] ** 2 + axis[2] ** 2) + 1e-30
                        )
                        for k in range(3):
                            axis[k] *= scale
            x = (column - cx) * per_fx
            wa = planes[0, 0] * x + planes[0, 1] * y + planes[0, 2]
            wb = planes[1, 0] * x + planes[1, 1] * y + planes[1, 2]
            wc = planes[2, 0] * x + planes[2, 1] * y + planes[2, 2]
            scale = 1 / (wa + wb + wc)
            wa, wb, wc = wa * scale, wb * scale, wc * scale
            if not abs(wa) + abs(wb) + abs(wc) < 2:  # a face seen exactly edge-on
                wa, wb, wc, scale = 1.0, 0.0, 0.0, 0.0
            red, green, blue = tint[0], tint[1], tint[2]
            if vertex_colors:
                red *= (
                    wa * linear[colors[face, 0, 0]] + wb * linear[colors[face, 1, 0]] + wc * linear[colors[face, 2, 0]]
                )
                green *= (
                    wa * linear[colors[face, 0, 1]] + wb * linear[colors[face, 1, 1]] + wc * linear[colors[face, 2, 1]]
                )
                blue *= (
                    wa * linear[colors[face, 0, 2]] + wb * linear[colors[face, 1, 2]] + wc * linear[colors[face, 2, 2]]
                )
            mx = facing * (wa * normals[face, 0, 0] + wb * normals[face, 1, 0] + wc * normals[face, 2, 0])
            my = facing * (wa * normals[face, 0, 1] + wb * normals[face, 1, 1] + wc * normals[face, 2, 1])
            mz = facing * (wa * normals[face, 0, 2] + wb * normals[face, 1, 2] + wc * normals[face, 2, 2])
            nx = rotation[0, 0] * mx + rotation[0, 1] * my + rotation[0, 2] * mz
            ny = rotation[1, 0] * mx + rotation[1, 1] * my + rotation[1, 2] * mz
            nz = rotation[2, 0] * mx + rotation[2, 1] * my + rotation[2, 2] * mz
            u = wa * uvs[face, 0, 0] + wb * uvs[face, 1, 0] + wc * uvs[face, 2, 0]
            v = wa * uvs[face, 0, 1] + wb * uvs[face, 1, 1] + wc * uvs[face, 2, 1]
            covered = uv_per_unit * abs(scale * scale * scale)
            if len(color_table):
                r, g, b_ = _lookup(color_texels, color_table, u, v, covered)
                red, green, blue = (
                    red * linear[int(r + 0.5)],
                    green * linear[int(g + 0.5)],
                    blue * linear[int(b_ + 0.5)],
                )
            if len(normal_table):
                r, g, b_ = _lookup(normal_texels, normal_table, u, v, covered)
                r, g, b_ = r / 127.5 - 1, g / 127.5 - 1, b_ / 127.5 - 1
                nx = nx * b_ + tangent[0] * r + bitangent[0] * g
                ny = ny * b_ + tangent[1] * r + bitangent[1] * g
                nz = nz * b_ + tangent[2] * r + bitangent[2] * g
                scale = NORMAL_ONE / math.sqrt(nx * nx + ny * ny + nz * nz + 1e-9)
                nx, ny, nz = nx * scale, ny * scale, nz * scale
            bodies[row, column] = body
            albedo[row, column, 0] = min(max(red, 0), 1) * ALBEDO_ONE
            albedo[row, column, 1] = min(max(green, 0), 1) * ALBEDO_ONE
            albedo[row, column, 2] = min(max(blue, 0), 1) * ALBEDO_ONE
            normal[row, column, 0], normal[row, column, 1], normal[row, column, 2] = nx, ny, nz
