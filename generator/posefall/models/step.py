"""STEP files, cut into triangles by Open CASCADE."""

import importlib.util
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError
from .material import Material
from .mesh import Mesh
from .parsing import parse_mesh
from .resolver import Sidecars

# Facets turn by at most 11 degrees, well under the angle at which an edge counts as sharp.
_PROGRAM = "import cascadio, sys; cascadio.step_to_glb(*sys.argv[1:], 0.01, 0.2, tol_relative=True, use_parallel=False)"
_PREFIXES = {b"$": 1.0, b".CENTI.": 0.01, b".MILLI.": 0.001, b".MICRO.": 1e-6}
_NAMED_UNITS = {b"INCH": 0.0254, b"FOOT": 0.3048}


def parse_step(path: Path) -> tuple[Mesh, float]:
    """The mesh in the file's unit, and that unit in metres."""
    library, content = importlib.util.find_spec("cascadio"), path.read_bytes()
    if library is None or library.origin is None:
        raise InputError(f"reading {path} needs the cascadio package; install it, or export the part as STL")
    if b"ISO-10303-21" not in content[:1000]:
        raise InputError(f"{path} is not a STEP file; export it again")
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "part.step"), Path(folder, "part.glb")
        source.write_bytes(content[content.index(b"ISO-10303-21") :])
        # In a process of its own, because a damaged file can crash it, and it prints to standard output.
        packages = {"PYTHONPATH": str(Path(library.origin).parents[1])}
        subprocess.run(
            [sys.executable, "-P", "-c", _PROGRAM, source, target],
            capture_output=True,
            env=os.environ | packages,
            check=False,
        )
        if not target.exists():
            raise InputError(f"{path} cannot be read as STEP, or holds no solid or surface; export it again")
        mesh = parse_mesh(path, target.read_bytes(), ".glb", Sidecars(path))
    unit_m = _unit_m(content)
    # STEP has colours but no finishes, and those that glTF assumes are a rough metal's.
    materials = tuple(Material(color=material.color) for material in mesh.materials)
    return replace(mesh.placed(mesh.vertices / unit_m, np.eye(3)), materials=materials), unit_m


def _unit_m(content: bytes) -> float:
    """Open CASCADE has converted to metres. This only says in what unit to give the file's own coordinates."""
    if named := re.search(rb"CONVERSION_BASED_UNIT\s*\(\s*'(INCH|FOOT)'", content, re.IGNORECASE):
        return _NAMED_UNITS[named[1].upper()]
    metric = re.search(rb"SI_UNIT\s*\(\s*(\$|\.\w+\.)\s*,\s*\.METRE\.", content)
    return _PREFIXES.get(metric[1] if metric else b"", 0.001)
