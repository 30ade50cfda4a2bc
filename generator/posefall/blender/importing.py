"""FBX, USD and .blend files as one mesh, in the file's own axes and unit. It needs a process of its own."""

import re
import struct
from collections import defaultdict
from pathlib import Path

import bpy
import numpy as np

from ..errors import InputError
from ..geometry.poses import AXES, rigid, rotation_about
from ..models.formats import USD_SUFFIXES
from ..models.material import Material
from ..models.mesh import Mesh
from ..models.reading import Parsed
from ..models.sidecars import find_sidecar
from .freezing import freeze, metres_per_unit, open_blend
from .material_reading import Look, MaterialReader, images_of
from .mesh_reading import Corners, joined, triangles_by_slot


def import_model(path: Path) -> Parsed:
    suffix, turn = path.suffix.lower(), np.eye(3)
    if suffix == ".blend":
        unit_m, up = metres_per_unit(open_blend(path)), "z"
    else:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        try:
            unit_m, up = _import_usd(path) if suffix in USD_SUFFIXES else _import_fbx(path)
        except (RuntimeError, ValueError, AssertionError, struct.error) as error:
            cause = (str(error).strip().splitlines() or ["damaged"])[-1]
            raise InputError(f"{path} cannot be read ({cause}); export it again") from error
        # The USD importer always stands a model up.
        turn = rotation_about(AXES["x"], -90).round() if suffix in USD_SUFFIXES and up == "y" else turn
    things = [thing for thing in freeze(bpy.context.scene) if thing.seen]
    materials = list(dict.fromkeys(material for thing in things for material in thing.data.materials if material))
    requests, problems = _find_pictures(path, materials)
    reader, looks = MaterialReader(exact=False), {None: Look(Material())}
    for material in materials:
        if (look := reader.look(material)) is None:
            problems.append(f"{path}: the colour of the material `{material.name}` is procedural, and no picture of it")
        looks[material] = look or looks[None]
    groups: dict[Material, list[tuple[Corners, bool]]] = defaultdict(list)
    file_from_blend = np.diag([1 / unit_m] * 3 + [1]) @ rigid(turn)
    for thing in things:
        own = [looks[material] for material in thing.data.materials or [None]]
        for part, look in zip(triangles_by_slot(thing.data, own), own, strict=True):
            groups[look.material].append((part.placed(file_from_blend @ thing.blend_from_thing), True))
    if not (whole := joined(groups)):
        raise InputError(f"{path} holds no triangles; export it again as a mesh with faces")
    mesh = whole[0]
    # With normals made as for every other format.
    mesh = Mesh.from_triangles(mesh.vertices[mesh.faces], mesh.uvs, mesh.colors, mesh.material_starts, mesh.materials)
    return Parsed(mesh, unit_m, up, requests, problems)


def _import_fbx(path: Path) -> tuple[float, str]:
    content = path.read_bytes()
    if not content.startswith(b"Kaydara FBX Binary"):
        raise ValueError("it is not a binary FBX, the only kind that Blender reads")

    def setting(name: bytes, kind: str, usual: float) -> float:
        """A property's value follows its name and three strings."""
        pattern = b"S" + struct.pack("<I", len(name)) + name + rb".{1,60}?S\0\0\0\0" + kind.upper().encode() + b"(.{8})"
        found = re.search(pattern, content, re.DOTALL)
        return struct.unpack_from(f"<{kind}", found[1])[0] if found else usual

    # Telling it that the file's axes are Blender's own keeps it from turning them.
    bpy.ops.import_scene.fbx(
        filepath=str(path),
        use_manual_orientation=True,
        axis_forward="Y",
        axis_up="Z",
        use_anim=False,
        use_image_search=False,
    )
    up = "-" * (setting(b"UpAxisSign", "i", 1) < 0) + "xyz"[int(setting(b"UpAxis", "i", 1)) % 3]
    return setting(b"UnitScaleFactor", "d", 1) / 100, up


def _import_usd(path: Path) -> tuple[float, str]:
    if not bpy.app.build_options.usd:
        raise InputError(f"{path} is USD, which this Blender was built without; use another Blender, or the bpy wheel")
    if hasattr(bpy.utils, "expose_bundled_modules"):
        bpy.utils.expose_bundled_modules()
    from pxr import Usd, UsdGeom

    stage = Usd.Stage.Open(str(path), Usd.Stage.LoadNone)
    unit_m = UsdGeom.GetStageMetersPerUnit(stage)
    # Newer importers would apply the unit themselves.
    options = {"apply_unit_conversion_scale": False} if bpy.app.version >= (4, 4) else {}
    bpy.ops.wm.usd_import(filepath=str(path), scale=unit_m, import_lights=False, import_cameras=False, **options)
    return unit_m, str(UsdGeom.GetStageUpAxis(stage)).lower()


def _find_pictures(path: Path, materials: list) -> tuple[list[tuple[str, str]], list[str]]:
    """Points pictures at where they are on this machine. Returns what was looked for, and what was not found."""
    requests, problems = [(str(path.parent), bpy.path.abspath(library.filepath)) for library in bpy.data.libraries], []
    for image in images_of(materials):
        if image.source == "FILE" and not image.packed_file:
            requests.append((str(path.parent), name := bpy.path.abspath(image.filepath, library=image.library)))
            if found := Path(name) if Path(name).is_file() else find_sidecar(path.parent, name):
                image.filepath = str(found)
            if not found or not all(image.size):
                problems.append(f"{path}: `{name}` is {'not a readable picture' if found else 'missing'}")
    return requests, problems
