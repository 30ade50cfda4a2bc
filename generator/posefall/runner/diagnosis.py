"""`doctor`: what works on this machine, and how to fix the rest."""

import platform
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from .. import cache
from ..errors import InputError, RunError
from ..machine import usable_cores
from ..recipe.schema import Renderer
from ..version import __version__
from .process import Worker
from .starting import start_engine


@dataclass(frozen=True)
class Finding:
    subject: str
    # `note` is for what only some recipes need.
    state: Literal["ok", "note", "FAIL"]
    detail: str


def diagnose(worker_command: Sequence[str] | None = None) -> Iterator[Finding]:
    yield Finding(
        "Posefall", "ok", f"{__version__} on Python {platform.python_version()}, {sys.platform}, {usable_cores()} cores"
    )
    yield _cache()
    yield _denoiser()
    try:
        with Worker(worker_command) as worker:
            version, survey = worker.call("version"), worker.call("survey")
            yield Finding("Blender", "ok", f"{version}, {survey.program}; its system libraries are there")
            if survey.gpus:
                yield Finding("GPU", "ok", ", ".join(survey.gpus))
            else:
                yield Finding("GPU", "note", "none that Cycles can use; if there is one, install its vendor's driver")
            if survey.environment_maps:
                yield Finding("Maps", "ok", f"{survey.environment_maps} environment maps ship with this Blender")
            else:
                yield Finding("Maps", "note", "this Blender ships no environment maps; set lights.hdri.path")
            yield Finding("Cycles", "ok", start_engine(worker, Renderer(), usable_cores()))
            try:
                yield Finding("EEVEE", "ok", start_engine(worker, Renderer(engine="eevee"), usable_cores()))
            except RunError as error:
                yield Finding("EEVEE", "note", str(error))
    except RunError as error:
        yield Finding("Blender", "FAIL", str(error))


def _cache() -> Finding:
    try:
        cache.store("doctor", "probe", {})
    except InputError as error:
        return Finding("Cache", "FAIL", str(error))
    return Finding("Cache", "ok", str(cache.cache_folder()))


def _denoiser() -> Finding:
    try:
        from ..picture.denoiser import denoise

        flat = np.full((32, 32, 3), 0.5, np.float32)
        denoise("probe", flat, flat, flat, "fast")
    except (ImportError, OSError, RunError) as error:
        return Finding("Denoiser", "FAIL", f"{error}; reinstall pyoidn, which needs an x86-64 or Apple processor")
    return Finding("Denoiser", "ok", "Open Image Denoise, through pyoidn; Blender's own is not needed")
