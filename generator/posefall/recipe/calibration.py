"""Calibration files: OpenCV's YAML and XML, ROS's YAML and BOP's camera.json."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..errors import InputError
from ..geometry.camera import Camera, RigCamera
from ..geometry.distortion import LENGTHS, Distortion
from ..geometry.poses import invert, is_rigid, nearest_rigid, rigid
from .document import MOST_BYTES, Node, parse

# OpenCV has no names of its own, so these are those of its samples, and of ROS's files and messages, in lower case.
_MATRIX = ("camera_matrix", "cameramatrix", "k", "mtx", "cam_k", "m1", "k1", "cameramatrix1", "camera_matrix_left")
_COEFFICIENTS = (
    *("distortion_coefficients", "distortion_coeffs", "distortion", "distcoeffs", "dist_coeffs", "dist_coeff", "d"),
    *("dist", "d1", "distcoeffs1", "dist_coeffs_left"),
)
_SECOND_MATRIX = ("m2", "k2", "cameramatrix2", "camera_matrix_right")
_SECOND_COEFFICIENTS = ("d2", "distcoeffs2", "dist_coeffs_right")
_SIZES = ("image_size", "imagesize", "resolution", "cameraresolution", "size", "image_width", "width")
_FARTHEST_OFF_CENTRE = 0.12
_BOP_KEYS = {"fx", "fy", "cx", "cy", "width", "height", "depth_scale"}
_PROJECTION, _RECTIFICATION = ("projection_matrix", "p"), ("rectification_matrix", "r")
_FISHEYES, _POLYNOMIALS = ("equidistant", "fisheye", "kannala_brandt"), ("plumb_bob", "rational_polynomial", "opencv")
# A baseline shorter than the first is in metres, and one longer than the second in millimetres.
_METRES_BELOW, _MILLIMETRES_ABOVE = 1, 20


class _File:
    def __init__(self, document: Node) -> None:
        self.document = document
        self.keys = {key.lower(): key for key in document.value}

    def key(self, names: tuple[str, ...]) -> str | None:
        return next((self.keys[name] for name in names if name in self.keys), None)

    def value(self, *names: str) -> Any:
        key = self.key(names)
        return key and self.document.value[key].plain()

    def mistake(self, names: tuple[str, ...], message: str) -> InputError:
        return self.document.mistake((self.key(names) or names[0],), message)

    def numbers(self, names: tuple[str, ...], *counts: int) -> np.ndarray:
        written = self.value(*names)
        if written is None:
            raise self.mistake(names, "is missing; is this a calibration that OpenCV, ROS or BOP wrote?")
        try:
            numbers = np.array(written["data"] if isinstance(written, dict) else written, float).ravel()
        except (KeyError, TypeError, ValueError):
            raise self.mistake(names, "must be numbers, or a matrix with `data`") from None
        if len(numbers) not in counts:
            raise self.mistake(names, f"has {len(numbers)} numbers, and needs {' or '.join(map(str, counts))}")
        if not np.isfinite(numbers).all():
            raise self.mistake(names, f"{numbers[~np.isfinite(numbers)][0]} is not a finite number")
        return numbers

    def size(self, stated: tuple[int, int] | None) -> tuple[int, int]:
        roi = self.value("roi") if isinstance(self.value("roi"), dict) else {}
        cropped = any(roi.get(side) not in (None, 0, self.value(side)) for side in ("width", "height"))
        if cropped or any(self.value(name) not in (None, 0, 1) for name in ("binning_x", "binning_y")):
            key = "roi" if cropped else "binning_x"
            raise self.mistake((key,), "makes the pictures other than the calibrated ones; calibrate in that mode")
        if self.key(("image_width", "width")):
            sides = [self.numbers((f"image_{side}", side), 1)[0] for side in ("width", "height")]
        elif self.key(_SIZES):
            sides = self.numbers(_SIZES, 2).tolist()
        elif stated:
            return stated
        else:
            remedy = "add `image_width` and `image_height` to it, or give that very size as `size`"
            raise InputError(f"{self.document.file} does not say the size of its pictures; {remedy}")
        if not all(side == int(side) and side > 0 for side in sides):
            raise self.mistake(("image_width", "width", "image_size"), "must be a whole number of pixels above 0")
        return int(sides[0]), int(sides[1])

    def pinhole(self, names: tuple[str, ...], size: tuple[int, int]) -> Camera:
        if names == _MATRIX and self.key(("fx",)):
            fx, fy, cx, cy = (self.numbers((name,), 1).item() for name in ("fx", "fy", "cx", "cy"))
            return Camera(*size, fx, fy, cx, cy)
        (fx, skew, cx, *_), (below, fy, cy, *_), last = self.numbers(names, 9, 12).reshape(3, -1).tolist()
        if below or last[:3] != [0, 0, 1] or not (fx > 0 and fy > 0):
            raise self.mistake(names, "must have the rows [fx, 0, cx], [0, fy, cy] and [0, 0, 1]; is it transposed?")
        if abs(skew) * size[1] / fy > 0.2:
            raise self.mistake(names, "has a skew, which cannot be rendered; calibrate without one")
        if not self.key(_SIZES) and max(abs(cx / size[0] - 0.5), abs(cy / size[1] - 0.5)) > _FARTHEST_OFF_CENTRE:
            remedy = "add the `image_width` and `image_height` that it was calibrated at to the file"
            raise self.mistake(names, f"does not look as if it were for {size[0]}x{size[1]}; {remedy}")
        return Camera(*size, fx, fy, cx, cy)

    def raw(self, matrix: tuple[str, ...], names: tuple[str, ...], size: tuple[int, int]) -> Camera:
        camera, model = self.pinhole(matrix, size), self.value("distortion_model")
        if self.key(names) is None and not set(self.keys) <= _BOP_KEYS:
            raise self.mistake(names, "is missing, and `images: raw` needs it; write `[]` for a lens without any")
        if self.key(names) is None or self.value(*names) == []:
            return camera
        if model is not None and str(model).lower() not in (*_FISHEYES, *_POLYNOMIALS):
            raise self.mistake(("distortion_model",), f"must be one of {', '.join((*_POLYNOMIALS, *_FISHEYES))}")
        fisheye = str(model).lower() in _FISHEYES or bool(self.value("fisheye_model", "fisheye"))
        numbers = self.numbers(names, *((4, 5) if fisheye else (*LENGTHS["opencv"], 14))).tolist()
        most = 4 if fisheye else 12
        if any(numbers[most:]):
            raise self.mistake(names, f"has more than {most} coefficients, which this model has no use for")
        if len(numbers) == 4 and not fisheye and model is None and self.key(("fisheye_model", "fisheye")) is None:
            remedy = "add a line `distortion_model: fisheye` or `distortion_model: plumb_bob`"
            raise self.mistake(names, f"has four coefficients, as two of OpenCV's models do; {remedy}")
        if not fisheye and not any(numbers):
            return camera
        return replace(camera, distortion=Distortion("fisheye" if fisheye else "opencv", tuple(numbers[:most])))


def _read(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is larger than {MOST_BYTES // 1000} kB; is it a calibration?")
    text = content.decode(json.detect_encoding(content), errors="replace")
    text = _from_xml(path, text) if text.lstrip().startswith("<") else text
    # OpenCV's first line and its tag are not YAML, and a message that ROS printed ends in a line of its own.
    text = re.sub(r"(?m)^%YAML.*|!!opencv-matrix|^---\s*?$", "", text)
    document = parse(
        text.replace("\t", " ") if path.suffix.lower() == ".json" else text, Node(None, str(path), 1, path.parent)
    )
    if not isinstance(document.value, dict):
        raise InputError(f"{path} is not a calibration; name one in OpenCV's or ROS's YAML, or BOP's camera.json")
    return document


def _from_xml(path: Path, text: str) -> str:
    """OpenCV's XML as the YAML that it stands for."""

    def plain(element: ElementTree.Element) -> Any:
        words = (element.text or "").replace('"', "").split()
        values = [float(word) if re.fullmatch(r"[-+]?[\d.]+(e[-+]?\d+)?", word) else word for word in words]
        return {child.tag: plain(child) for child in element} or (values[0] if len(values) == 1 else values)

    try:
        return json.dumps(plain(ElementTree.fromstring(text)), indent=1)
    except (ElementTree.ParseError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not sound XML ({error}); save it again") from None


def read_calibration(
    paths: tuple[Path, ...], raw: bool, size: tuple[int, int] | None, baseline_m: float | None
) -> list[RigCamera]:
    """One camera, or a stereo pair. `size` serves where the files have none, and `baseline_m` overrules theirs."""
    files = [_File(_read(path)) for path in paths]
    if len(files) == 2 and not all(file.key(_MATRIX) or file.key(("fx",)) for file in files):
        # OpenCV's stereo sample writes the cameras to one file, and how they lie to another.
        files = [_File(files[0].document.like(files[0].document.value | files[1].document.value))]
    if len(files) == 2:
        cameras, right_from_left = _pair_of_files(files[0], files[1], raw, size)
    elif files[0].key(_SECOND_MATRIX) and not files[0].key(("fx",)):
        cameras, right_from_left = _stereo_file(files[0], raw, files[0].size(size))
    else:
        return [RigCamera("", _one(files[0], raw, size), rigid())]
    length = float(np.linalg.norm(right_from_left[:3, 3]))
    if not length and baseline_m:
        right_from_left, length = rigid(translation=(-1, 0, 0)), 1
    if not baseline_m and (not length or _METRES_BELOW <= length <= _MILLIMETRES_ABOVE):
        raise InputError(
            f"{paths[-1]} has a baseline of {length:.4g} in no clear unit; add `stereo: {{baseline: METRES}}`"
        )
    right_from_left[:3, 3] *= baseline_m / length if baseline_m else 1 if length < _METRES_BELOW else 0.001
    return [RigCamera("", cameras[0], rigid()), RigCamera("right", cameras[1], invert(right_from_left))]


def _one(file: _File, raw: bool, size: tuple[int, int] | None) -> Camera:
    """Without a projection matrix the rectified camera keeps the raw one's K, as OpenCV's `undistort` does."""
    if raw:
        return file.raw(_MATRIX, _COEFFICIENTS, file.size(size))
    return file.pinhole(_PROJECTION if file.key(_PROJECTION) else _MATRIX, file.size(size))


def _rotation(file: _File, names: tuple[str, ...]) -> np.ndarray:
    pose = rigid(file.numbers(names, 9).reshape(3, 3))
    if not is_rigid(pose, 1e-3):
        raise file.mistake(names, "is not a rotation")
    return nearest_rigid(pose)


def _shift(file: _File, names: tuple[str, ...]) -> np.ndarray:
    """Of a rectified camera from the left one, as its projection matrix has it."""
    matrix = file.numbers(names, 12).reshape(3, 4)
    return rigid(translation=(matrix[0, 3] / matrix[0, 0], matrix[1, 3] / matrix[1, 1], 0))


def _pair_of_files(
    left: _File, right: _File, raw: bool, size: tuple[int, int] | None
) -> tuple[list[Camera], np.ndarray]:
    cameras = [_one(file, raw, size) for file in (left, right)]
    if not (left.key(_PROJECTION) and right.key(_PROJECTION)):
        return cameras, rigid()
    if _shift(left, _PROJECTION)[:3, 3].any():
        raise left.mistake(_PROJECTION, "is a right camera's; name the left camera's file first")
    shift = _shift(right, _PROJECTION)
    return cameras, invert(_rotation(right, _RECTIFICATION)) @ shift @ _rotation(left, _RECTIFICATION) if raw else shift


def _stereo_file(file: _File, raw: bool, size: tuple[int, int]) -> tuple[list[Camera], np.ndarray]:
    if raw:
        cameras = [file.raw(_MATRIX, _COEFFICIENTS, size), file.raw(_SECOND_MATRIX, _SECOND_COEFFICIENTS, size)]
        return cameras, rigid(translation=file.numbers(("t",), 3)) @ _rotation(file, ("r",))
    if not file.key(("p2",)):
        raise file.mistake(("P1",), "is missing; save P1 and P2 from stereoRectify too, or set `images: raw`")
    return [file.pinhole((name,), size) for name in ("p1", "p2")], _shift(file, ("p2",))


def camera_for(path: Path, raw: bool, picture: Path, shape: tuple[int, ...]) -> Camera:
    """The calibration's first camera, at the size of a picture that it took."""
    height, width = shape[:2]
    given = read_calibration((path,), raw, (width, height), 1)[0].camera
    if abs(given.width * height / (given.height * width) - 1) > 0.005:
        raise InputError(f"{picture} is {width}x{height}, and the calibration is for {given.width}x{given.height}")
    return given.resized(width, height)
