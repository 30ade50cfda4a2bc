"""Makes the models in assets/models: household goods as textured OBJ in metres, parts as STL in millimetres."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image

from artwork import Brand, Sheet, back, front, side
from posefall.models.mesh import unique_rows
from posefall.models.shapes import grid_triangles, lathe
from solids import circle, extruded, lofted, rounded_rectangle, tube

MODELS = Path(__file__).resolve().parent / "models"
_TEXTURE_PX = 1024
# The texture's rows: a wrap around the object, a lid, and swatches of plain colour.
_WRAP_PX, _LID_PX = 704, 256
_SWATCHES = 8

Panel = Callable[[Brand, int, int], Image.Image]


class Good:
    """A mesh and its one texture."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._texture = Image.new("RGB", (_TEXTURE_PX, _TEXTURE_PX), "white")
        self._parts: list[tuple[np.ndarray, np.ndarray]] = []
        self._swatches = 0

    def plain(self, triangles: np.ndarray, color: str) -> None:
        width = _TEXTURE_PX // _SWATCHES
        left, top = self._swatches * width, _WRAP_PX + _LID_PX
        self._swatches += 1
        self._texture.paste(color, (left, top, left + width, _TEXTURE_PX))
        self._add(triangles, np.broadcast_to((left + width / 2, (top + _TEXTURE_PX) / 2), (len(triangles), 3, 2)))

    def wrapped(self, rings: list[tuple[np.ndarray, float]], panels: list[tuple[Image.Image, float]]) -> None:
        """Each panel takes its share of the way round, from the outlines' first point."""
        edges = np.round(
            np.cumsum([0, *(share for _, share in panels)]) / sum(s for _, s in panels) * _TEXTURE_PX
        ).astype(int)
        for (panel, _), left, right in zip(panels, edges.tolist(), edges[1:].tolist(), strict=False):
            self._texture.paste(panel.resize((right - left, _WRAP_PX), Image.Resampling.LANCZOS), (left, 0))
        outline, heights = rings[len(rings) // 2][0], np.array([z for _, z in rings])
        around = np.cumsum([0, *np.linalg.norm(np.roll(outline, -1, axis=0) - outline, axis=1)])
        x, y = np.meshgrid(around / around[-1] * _TEXTURE_PX, np.interp(heights, heights[[0, -1]], (_WRAP_PX - 4, 4)))
        self._add(lofted(rings), grid_triangles(np.dstack([x, y, x * 0]))[..., :2])

    def lid(self, triangles: np.ndarray, picture: Image.Image) -> None:
        self._texture.paste(picture.resize((_TEXTURE_PX, _LID_PX), Image.Resampling.LANCZOS), (0, _WRAP_PX))
        shares = (triangles[..., :2] - triangles[..., :2].min(axis=(0, 1))) / np.ptp(triangles[..., :2], axis=(0, 1))
        self._add(triangles, shares * (_TEXTURE_PX - 16, 16 - _LID_PX) + (8, _WRAP_PX + _LID_PX - 8))

    def _add(self, triangles: np.ndarray, texels: np.ndarray) -> None:
        self._parts.append((triangles / 1000, texels / _TEXTURE_PX * (1, -1) + (0, 1)))

    def save(self, folder: Path) -> None:
        lines = [f"mtllib {self._name}.mtl", "usemtl print"]
        indices = []
        for prefix, arrays in zip(("v", "vt"), zip(*self._parts, strict=True), strict=True):
            corners = np.concatenate(arrays).reshape(-1, arrays[0].shape[2]).round(6) + 0.0
            kept, places = unique_rows(corners)
            lines += [f"{prefix} " + " ".join(f"{value:g}" for value in row) for row in corners[kept]]
            indices.append(places.reshape(-1, 3) + 1)
        lines += ["f " + " ".join(f"{v}/{vt}" for v, vt in face) for face in np.dstack(indices)]
        (folder / f"{self._name}.obj").write_text("\n".join(lines) + "\n")
        (folder / f"{self._name}.mtl").write_text(f"newmtl print\nKd 1 1 1\nmap_Kd {self._name}.jpg\n")
        self._texture.save(folder / f"{self._name}.jpg", quality=92, subsampling=0)


def _panels(brand: Brand, height_mm: float, faces: list[tuple[Panel, float]]) -> list[tuple[Image.Image, float]]:
    return [(draw(brand, round(_WRAP_PX * width_mm / height_mm), _WRAP_PX), width_mm) for draw, width_mm in faces]


def _round_label(good: Good, brand: Brand, radius: float, bottom: float, top: float) -> None:
    third = 2 * np.pi * radius / 3
    panels = _panels(brand, top - bottom, [(back, 0.8 * third), (front, 1.1 * third), (front, 1.1 * third)])
    good.wrapped([(circle(radius), bottom), (circle(radius), top)], panels)


def can(name: str, brand: Brand, radius: float, height: float) -> Good:
    good = Good(name)
    ridges = [(0, 2.5), (0.5, 2.5), (0.55, 1.6), (0.6, 2.5), (0.72, 2.5), (0.77, 1.6), (0.82, 2.5)]
    end = np.array(
        [(share * radius, z) for share, z in ridges]
        + [(radius - 1.6, 2.5), (radius - 1, 0), (radius + 0.7, 0), (radius + 0.7, 2.6), (radius, 3.5)]
    )
    good.plain(np.concatenate([lathe(end, 48), lathe(end[::-1] * (1, -1) + (0, height), 48)]), "#b9bcc0")
    _round_label(good, brand, radius, 3.5, height - 3.5)
    return good


def box(name: str, brand: Brand, width: float, depth: float, height: float) -> Good:
    good = Good(name)
    outline = rounded_rectangle(width, depth, 1.2, steps=3)
    panels = _panels(brand, height, [(front, width), (side, depth), (back, width), (side, depth)])
    good.wrapped([(outline, 0), (outline, height)], panels)
    good.lid(lofted([(outline, height), (outline * 0, height)]), side(brand, 1024, round(1024 * depth / width)))
    good.plain(lofted([(outline * 0, 0), (outline, 0)]), "#c9b48f")
    return good


def bottle(brand: Brand) -> Good:
    good = Good("bottle")
    foot = [(0, 2), (22, 2), (26, 0), (29, 1), (30.6, 4), (31, 8), (31, 18)]
    turn = np.linspace(0, np.pi, 12)
    shoulder = [(31, 108), *zip(22 + 9 * np.cos(turn), 114 + 42 * turn / np.pi, strict=True), (13, 162)]
    good.plain(np.concatenate([lathe(np.array(foot), 48), lathe(np.array(shoulder), 48)]), brand.fruit)
    good.plain(lathe(np.array([(13, 162), (15.5, 162), (15.5, 179), (14.5, 180.5), (0, 180.5)]), 48), brand.accent)
    _round_label(good, brand, 31, 18, 108)
    return good


def mug() -> Good:
    good = Good("mug")
    sheet = Sheet(2048, 640, "#1f7a8c")
    for k in range(16):
        sheet.disc((k + 0.5) / 16, 0.12, 0.045, "#f6d365")
        sheet.disc((k + 0.5) / 16, 0.88, 0.045, "#f6d365")
    sheet.text("roll pitch yaw", 0.5, 0.48, 0.62, 0.4, "#fffaf0", bold=True)
    good.wrapped([(circle(41), 5), (circle(41), 90)], [(sheet.finished(), 1)])
    good.plain(lathe(np.array([(0, 1.5), (32, 1.5), (34, 0), (37, 0), (39.8, 1.6), (41, 5)]), 48), "#1f7a8c")
    inside = [(41, 90), (40.5, 91.5), (39, 92.2), (37.5, 91.5), (37, 90), (37, 12), (35.5, 8), (32, 6), (0, 6)]
    good.plain(lathe(np.array(inside), 48), "#f4f1e8")
    turn = np.linspace(-np.pi / 2, np.pi / 2, 21)
    good.plain(tube(np.column_stack([38.5 + 30 * np.cos(turn), 48 + 27 * np.sin(turn)]), 8, 13), "#1f7a8c")
    return good


def bowl() -> Good:
    good = Good("bowl")
    turn = np.linspace(0.42, 1.42, 11)
    outer = np.column_stack([72 * np.sin(turn), 4 + 66 * (np.cos(turn[0]) - np.cos(turn))])
    top = outer[-1]
    good.plain(lathe(np.array([(0, 2), (25, 2), (26, 0), (29, 0), *outer]), 48), "#d9622b")
    rim = [top, top + np.array([-0.4, 1.5]), top + np.array([-1.8, 2.1]), top + np.array([-3.3, 1.5])]
    inner = outer[::-1] * (0.945, 0.95) + (0, 2.7)
    good.plain(lathe(np.array([*rim, *inner, (14, 4.8), (0, 4.6)]), 48), "#f6efe0")
    return good


def gear() -> np.ndarray:
    tooth = [(0, 30), (0.14, 30), (0.24, 34), (0.38, 38), (0.62, 38), (0.76, 34), (0.86, 30)]
    turns, radii = np.array([((k + share - 0.5) / 12, radius) for k in range(12) for share, radius in tooth]).T
    outline = np.column_stack([np.cos(2 * np.pi * turns), np.sin(2 * np.pi * turns)]) * radii[:, None]
    holes = [circle(5, (x, y), 24) for x, y in circle(20, sides=6)]
    return extruded(outline, [circle(8), *holes], -6, 6)


def flange() -> np.ndarray:
    holes = [circle(4.5, (x, y), 24) for x, y in circle(33, sides=4)]
    neck = np.array([(23, 0), (23, 9), (19, 13), (19, 29), (18, 30), (14, 30), (13, 29), (13, 0), (23, 0)])
    return np.concatenate([extruded(circle(44, sides=64), [circle(22), *holes], 0, 9), lathe(neck, 48)])


def nut() -> np.ndarray:
    angles = 2 * np.pi * np.arange(48) / 48
    hexagon = circle(1) * (23 / np.cos(angles % (np.pi / 3) - np.pi / 6))[:, None]
    rings = [(circle(14), 0), (circle(22), 0), (hexagon, 2.2), (hexagon, 21.8), (circle(22), 24), (circle(14), 24)]
    thread = [(circle(12.6 + k % 2 * 1.2), 22.5 - k * 1.5) for k in range(15)]
    return lofted([*rings, *thread, (circle(14), 0.0)])


def pulley() -> np.ndarray:
    half = [(6, -14), (12, -14), (12, -5), (26, -5), (28, -10), (35, -10), (35, -8), (27, -2.5)]
    return lathe(np.array([*half, *((radius, -z) for radius, z in half[::-1]), half[0]]), 64)


def bracket() -> np.ndarray:
    base = extruded(rounded_rectangle(70, 50, 5), [circle(4.5, (18, y), 24) for y in (-13, 13)], 0, 6)
    upright = extruded(rounded_rectangle(50, 56, 5) + np.array([0, 28]), [circle(11, (0, 35))], -35, -29)
    rib = extruded(np.array([(5.0, -30), (22, -30), (5, 0)]), [], -2.5, 2.5)
    return np.concatenate([base, upright[..., [2, 0, 1]], rib[..., [1, 2, 0]]])


def main() -> None:
    goods = [
        can("soup_can", Brand("Northfield", "TOMATO", "400 g", "#f7f0dc", "#b3201b", "#b3201b", "#dc3420"), 34, 104),
        can("tuna_tin", Brand("Blue Pier", "TUNA", "160 g", "#14467d", "#ffffff", "#f2c230", "#f2c230"), 42, 38),
        box(
            "cereal_box",
            Brand("Morning Mill", "BERRY OATS", "375 g", "#f6c421", "#5b1f6b", "#5b1f6b", "#7a2f8f"),
            125,
            48,
            175,
        ),
        box(
            "tea_box",
            Brand("High Terrace", "Lemon Tea", "20 bags", "#2f7d4a", "#fdf6d8", "#f3e9b8", "#f4d023"),
            110,
            62,
            70,
        ),
        bottle(Brand("Sunny Grove", "ORANGE", "400 ml", "#fffaf0", "#d95f0e", "#2e7d32", "#f28c1b")),
        mug(),
        bowl(),
    ]
    for folder in ("household", "parts"):
        (MODELS / folder).mkdir(parents=True, exist_ok=True)
    for good in goods:
        good.save(MODELS / "household")
    for part in (gear, flange, nut, pulley, bracket):
        trimesh.Trimesh(**trimesh.triangles.to_kwargs(part())).export(MODELS / "parts" / f"{part.__name__}.stl")


if __name__ == "__main__":
    main()
