"""JSON and images on disk."""

import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import imageio.v3 as iio
import numpy as np
from PIL import Image

from ..errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """A text file that takes the place of `path` once it is whole."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="\n") as file:
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_json(path: Path, content: Any, indent: int | None = None) -> None:
    with replacing(path) as file:
        file.write(json.dumps(content, indent=indent, allow_nan=False) + "\n")


def encode_png(pixels: np.ndarray) -> bytes:
    Image.fromarray(pixels).save(encoded := io.BytesIO(), "PNG", compress_level=1)
    return encoded.getvalue()


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(encode_png(pixels))


def write_picture(path: Path, rgb: np.ndarray) -> None:
    if path.suffix == ".png":
        write_png(path, rgb)
    else:
        # With the usual chroma subsampling even a perfect picture is stored at only 34 dB.
        Image.fromarray(rgb).save(path, quality=95, subsampling=0)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} is missing") from None
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{path} is damaged ({error})") from error


def checksum(path: Path) -> int:
    with _reading(path):
        return zlib.crc32(path.read_bytes())


def read_json(path: Path) -> Any:
    with _reading(path):
        return json.loads(path.read_bytes())


def read_pixels(path: Path, mode: str | None = None) -> np.ndarray:
    with _reading(path):
        return iio.imread(path.read_bytes(), plugin="pillow", mode=mode)
