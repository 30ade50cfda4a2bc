"""JSON and images on disk."""

import io
import json
import os
import shutil
import struct
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import Image

from ..errors import InputError
from ..labels.window import Window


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


def swap_in(whole: Path, final: Path) -> None:
    """A folder takes the place of any older one, which is deleted only once its successor is there."""
    final.parent.mkdir(exist_ok=True)
    older = whole.with_name(f"{whole.name}-older")
    if final.exists():
        final.rename(older)
    whole.rename(final)
    older.unlink() if older.is_symlink() else shutil.rmtree(older, ignore_errors=True)


def link(source: str | Path, path: str | Path) -> None:
    """Or copy, where the file system cannot."""
    try:
        os.link(Path(source).resolve(), path)
    except OSError:
        shutil.copyfile(source, path)


def write_png(file: Path | IO[bytes], pixels: np.ndarray) -> None:
    Image.fromarray(pixels).save(file, "PNG", compress_level=1)


def write_array(path: Path, name: str, array: np.ndarray) -> None:
    """As numpy's .npz, but compressed quickly, and without the time of writing."""
    file = io.BytesIO()
    np.save(file, array)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr(zipfile.ZipInfo(f"{name}.npy"), file.getvalue(), zipfile.ZIP_DEFLATED, 1)


def mask_png(mask: np.ndarray, window: Window, image: Window) -> bytes:
    """An 8-bit PNG of a mask that covers `window`.

    Masks are most of a frame's files, and Pillow spends half its time on them choosing line filters that gain nothing.
    """
    height, width = image.shape
    lines = np.zeros((height, 1 + width), np.uint8)  # each begins with its filter, and 0 is none
    lines[:, 1:][window.within(image)] = mask * np.uint8(255)
    return _grey_png(struct.pack(">2I", width, height), zlib.compress(lines.data, 1))


def _grey_png(size: bytes, packed_lines: bytes) -> bytes:
    chunks = (b"IHDR" + size + bytes([8, 0, 0, 0, 0]), b"IDAT" + packed_lines, b"IEND")
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def picture_bytes(pixels: np.ndarray, kind: str) -> bytes:
    """`kind` is jpg or png."""
    file = io.BytesIO()
    if kind == "png":
        write_png(file, pixels)
    else:
        # With the usual chroma subsampling even a perfect picture is stored at only 34 dB.
        Image.fromarray(pixels).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise InputError(f"{path} is missing") from None
    except (OSError, ValueError, SyntaxError, tarfile.TarError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged ({error})") from error


def checksum(path: Path) -> int:
    with reading(path):
        return zlib.crc32(path.read_bytes())


def read_json(path: Path) -> Any:
    with reading(path):
        return json.loads(path.read_bytes())


def read_pixels(path: Path) -> np.ndarray:
    with reading(path), Image.open(path) as image:
        return np.array(image)


def read_mask(path: Path, content: bytes | None = None) -> np.ndarray:
    """`content` is that of a file that is not on disk by itself."""
    with reading(path):
        if (lines := _unfiltered_lines(content or path.read_bytes())) is not None:
            return lines > 0
        with Image.open(io.BytesIO(content) if content else path) as image:
            return np.asarray(image.convert("L")) > 0


def _unfiltered_lines(png: bytes) -> np.ndarray | None:
    """The pixels of a file such as `mask_png` writes, in half of Pillow's time. None for any other file."""
    size, packed = png[16:24], png[41:-16]
    # Other programs' files nearly all have another level of compression, and so are not unpacked twice.
    if packed.startswith(b"\x78\x01") and png == _grey_png(size, packed):
        width, height = struct.unpack(">2I", size)
        with suppress(zlib.error, ValueError):
            unpacked = zlib.decompress(packed, bufsize=height * (1 + width))
            lines = np.frombuffer(unpacked, np.uint8).reshape(height, 1 + width)
            return None if lines[:, 0].any() else lines[:, 1:]
    return None
