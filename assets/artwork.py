"""The household goods' printed labels. The brands are made up."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_OVERSAMPLING = 2


@dataclass(frozen=True)
class Brand:
    name: str
    product: str
    amount: str
    ground: str
    ink: str
    accent: str
    fruit: str


class Sheet:
    """A panel to draw on, in shares of its width and height."""

    def __init__(self, width_px: int, height_px: int, ground: str) -> None:
        self._size = (width_px, height_px)
        self._image = Image.new("RGB", (width_px * _OVERSAMPLING, height_px * _OVERSAMPLING), ground)
        self._pen = ImageDraw.Draw(self._image)
        self._scale = np.array(self._image.size)

    def block(self, left: float, top: float, right: float, bottom: float, color: str) -> None:
        self._pen.rectangle((np.array([[left, top], [right, bottom]]) * self._scale).ravel().tolist(), color)

    def disc(self, x: float, y: float, radius: float, color: str, squash: float = 1) -> None:
        """`radius` is a share of the shorter side."""
        centre, reach = self._scale * (x, y), radius * self._scale.min() * np.array([1, squash])
        self._pen.ellipse([*(centre - reach), *(centre + reach)], color)

    def text(self, words: str, x: float, y: float, width: float, height: float, color: str, bold: bool = False) -> None:
        """Centred, and as large as fits."""
        size = min(height * self._scale[1], 100 * width * self._scale[0] / ImageFont.load_default(100).getlength(words))
        font, weight = ImageFont.load_default(size), size / 36 * bold
        self._pen.text(tuple(self._scale * (x, y)), words, color, font, anchor="mm", stroke_width=weight)

    def finished(self) -> Image.Image:
        return self._image.resize(self._size, Image.Resampling.LANCZOS)


def front(brand: Brand, width_px: int, height_px: int) -> Image.Image:
    sheet = Sheet(width_px, height_px, brand.ground)
    sheet.block(0, 0, 1, 0.06, brand.accent)
    sheet.block(0, 0.86, 1, 1, brand.accent)
    sheet.text(brand.name, 0.5, 0.15, 0.6, 0.1, brand.ink)
    sheet.text(brand.product, 0.5, 0.29, 0.88, 0.17, brand.ink, bold=True)
    unit = min(width_px, height_px)
    across, down = unit / width_px, unit / height_px
    sheet.disc(0.5, 0.62, 0.22 / max(down, 0.65), "#fff8e8")
    for x, y, radius in ((-0.08, 0.03, 0.1), (0.08, 0.04, 0.09), (0, -0.05, 0.095)):
        x, y, radius = (value / max(down, 0.65) for value in (x, y, radius))
        sheet.disc(0.5 + x * across, 0.62 + y * down, radius * 1.07, "#fff8e8")
        sheet.disc(0.5 + x * across, 0.62 + y * down, radius, brand.fruit)
        sheet.disc(0.5 + (x + radius / 3) * across, 0.62 + (y - 0.8 * radius) * down, radius / 2.2, "#3c8a36", 0.4)
    sheet.text(brand.amount, 0.5, 0.93, 0.6, 0.075, brand.ground, bold=True)
    return sheet.finished()


def back(brand: Brand, width_px: int, height_px: int) -> Image.Image:
    sheet = Sheet(width_px, height_px, brand.ground)
    sheet.block(0, 0, 1, 0.06, brand.accent)
    sheet.block(0, 0.86, 1, 1, brand.accent)
    sheet.block(0.12, 0.11, 0.88, 0.81, "#fbfbf6")
    sheet.text("Per 100 g", 0.5, 0.165, 0.66, 0.07, "#202020", bold=True)
    rng = np.random.default_rng(len(brand.product))
    for row, item in enumerate(["Energy", "Fat", "Sugars", "Fibre", "Protein", "Salt"]):
        y = 0.245 + row * 0.06
        sheet.block(0.16, y - 0.03, 0.84, y - 0.026, "#202020")
        sheet.text(item, 0.33, y, 0.3, 0.043, "#202020")
        sheet.text(f"{rng.uniform(0, 30):.1f}", 0.72, y, 0.2, 0.043, "#202020")
    edges = 0.22 + 0.56 * np.cumsum(widths := rng.integers(1, 4, 40)) / widths.sum()
    for left, right in edges.reshape(-1, 2):
        sheet.block(left, 0.62, right, 0.77, "#101010")
    return sheet.finished()


def side(brand: Brand, width_px: int, height_px: int) -> Image.Image:
    """The product's name along the longer side."""
    sheet = Sheet(max(width_px, height_px), min(width_px, height_px), brand.accent)
    sheet.text(brand.product, 0.5, 0.5, 0.7, 0.55, brand.ground, bold=True)
    return sheet.finished().rotate(90 * (height_px > width_px), expand=True)
