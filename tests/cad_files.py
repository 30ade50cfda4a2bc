"""Writes one model in each format that Blender exports, and as STEP. Run as a script, it takes a folder.

The model is two boxes, a red one and a textured one, which together span 0.01 to 0.05, 0 to 0.06 and 0 to 0.1 m.
"""

import itertools
import os
import sys
from pathlib import Path

import numpy as np
from PIL import Image

BOXES_M = (((0.01, 0, 0), (0.05, 0.06, 0.04)), ((0.01, 0, 0.04), (0.03, 0.02, 0.1)))


def step_text(unit):
    """Two faceted solids, in `mm` or `in`."""
    lines = []

    def add(entity):
        lines.append(f"#{len(lines) + 1}={entity};")
        return f"#{len(lines)}"

    def triple(kind, values):
        return add(f"{kind}('',({','.join(f'{value:.9f}' for value in values)}))")

    def face(corners):
        points = [triple("CARTESIAN_POINT", corner) for corner in corners]
        along, normal = corners[1] - corners[0], np.cross(corners[1] - corners[0], corners[2] - corners[0])
        axes = ",".join(triple("DIRECTION", one / np.linalg.norm(one)) for one in (normal, along))
        plane = add("PLANE(''," + add(f"AXIS2_PLACEMENT_3D('',{points[0]},{axes})") + ")")
        bound = add("FACE_OUTER_BOUND(''," + add(f"POLY_LOOP('',({','.join(points)}))") + ",.T.)")
        return add(f"FACE_SURFACE('',({bound}),{plane},.T.)")

    solids = []
    for bounds in np.array(BOXES_M) / {"mm": 0.001, "in": 0.0254}[unit]:
        faces = []
        for axis, side in itertools.product(range(3), range(2)):
            picks = np.roll([(side, a, b) for a, b in ((0, 0), (1, 0), (1, 1), (0, 1))], axis, axis=1)
            faces.append(face(bounds[picks, range(3)][:: 1 if side else -1]))
        solids.append(add("FACETED_BREP(''," + add(f"CLOSED_SHELL('',({','.join(faces)}))") + ")"))
    length = add("(LENGTH_UNIT()NAMED_UNIT(*)SI_UNIT(.MILLI.,.METRE.))")
    if unit == "in":
        measure, exponents = (
            add(f"LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),{length})"),
            add("DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.)"),
        )
        length = add(f"(CONVERSION_BASED_UNIT('INCH',{measure})LENGTH_UNIT()NAMED_UNIT({exponents}))")
    angle = add("(NAMED_UNIT(*)PLANE_ANGLE_UNIT()SI_UNIT($,.RADIAN.))")
    context = add(
        f"(GEOMETRIC_REPRESENTATION_CONTEXT(3)GLOBAL_UNIT_ASSIGNED_CONTEXT(({length},{angle}))REPRESENTATION_CONTEXT('',''))"
    )
    shape = add(f"FACETED_BREP_SHAPE_REPRESENTATION('',({','.join(solids)}),{context})")
    application = add("APPLICATION_CONTEXT('mechanical design')")
    product = add("PRODUCT('part','part','',(" + add(f"PRODUCT_CONTEXT('',{application},'mechanical')") + "))")
    parts = (
        add(f"PRODUCT_DEFINITION_FORMATION('','',{product})"),
        add(f"PRODUCT_DEFINITION_CONTEXT('',{application},'design')"),
    )
    definition = add("PRODUCT_DEFINITION_SHAPE('',''," + add(f"PRODUCT_DEFINITION('','',{','.join(parts)})") + ")")
    add(f"SHAPE_DEFINITION_REPRESENTATION({definition},{shape})")
    header = "FILE_DESCRIPTION((''),'2;1');FILE_NAME('','',(''),(''),'','','');FILE_SCHEMA(('AUTOMOTIVE_DESIGN'));"
    return "\n".join(
        ["ISO-10303-21;", "HEADER;", header, "ENDSEC;", "DATA;", *lines, "ENDSEC;", "END-ISO-10303-21;", ""]
    )


def export_with_blender(folder):
    import bpy

    bpy.ops.wm.read_factory_settings(use_empty=True)
    Image.new("RGB", (4, 4), (0, 0, 255)).save(folder / "blue.png")
    for number, (low, high) in enumerate(np.array(BOXES_M)):
        bpy.ops.mesh.primitive_cube_add(size=1, location=(low + high) / 2)
        bpy.context.object.scale, material = high - low, bpy.data.materials.new(f"look{number}")
        if bpy.app.version < (5, 0):
            material.use_nodes = True
        bpy.context.object.data.materials.append(material)
        color = material.node_tree.nodes["Principled BSDF"].inputs["Base Color"]
        color.default_value = (1, 0, 0, 1) if number == 0 else (1, 1, 1, 1)
        if number:
            texture = material.node_tree.nodes.new("ShaderNodeTexImage")
            texture.image = bpy.data.images.load(str(folder / "blue.png"))
            material.node_tree.links.new(texture.outputs["Color"], color)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "part.blend"), copy=True)
    bpy.ops.export_scene.fbx(filepath=str(folder / "y_up.fbx"), path_mode="ABSOLUTE")
    bpy.ops.export_scene.fbx(
        filepath=str(folder / "z_up.fbx"), axis_forward="Y", axis_up="Z", apply_scale_options="FBX_SCALE_ALL"
    )
    bpy.ops.wm.usd_export(filepath=str(folder / "z_up.usdz"))
    turned = {
        "convert_orientation": True,
        "export_global_up_selection": "Y",
        "export_global_forward_selection": "NEGATIVE_Z",
    }
    bpy.ops.wm.usd_export(filepath=str(folder / "y_up.usda"), convert_scene_units="CENTIMETERS", **turned)
    material.node_tree.links.new(material.node_tree.nodes.new("ShaderNodeTexNoise").outputs["Color"], color)
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "procedural.blend"), copy=True)


if __name__ == "__main__":
    export_with_blender(Path(sys.argv[1]))
    os._exit(0)
