"""Saves .blend files as users make them, into the folder that it is given. It runs in a process of its own.

The table's top is at (10, 5, 0.8) m, and the location there faces the file's +x. In the location's frame a wall stands
at y = 0.5, and three things hang at y = -0.4, between the objects and a camera on -y: a red slat at x = -0.04, a
glowing blue one at x = 0.04, and across them a green net.
"""

import math
import os
import shutil
import sys
from pathlib import Path

import bpy
import numpy as np
from mathutils import Matrix
from PIL import Image

FOLDER = Path(sys.argv[1])
LOCATION = Matrix.Translation((10, 5, 0.8)) @ Matrix.Rotation(math.pi / 2, 4, "Z")
# As the tests' fixed camera, in Blender's convention.
CAMERA = LOCATION @ Matrix.Translation((0, -0.8, 0.3)) @ Matrix.Rotation(math.radians(70), 4, "X")


def material(color=(0.8, 0.8, 0.8)):
    made = bpy.data.materials.new("material")
    if bpy.app.version < (5, 0):
        made.use_nodes = True
    shader = made.node_tree.nodes["Principled BSDF"]
    shader.inputs["Base Color"].default_value, shader.inputs["Specular IOR Level"].default_value = (*color, 1), 0
    return made, made.node_tree, shader.inputs


def picture(tree, name, pixels):
    Image.fromarray(pixels).save(FOLDER / name)
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(FOLDER / name))
    return node


def block(centre, size, look, plane=False):
    bpy.ops.mesh.primitive_plane_add(size=1) if plane else bpy.ops.mesh.primitive_cube_add(size=1)
    thing = bpy.context.object
    upright = Matrix.Rotation(math.pi / 2, 4, "X") if plane else Matrix()
    thing.matrix_world = LOCATION @ Matrix.Translation(centre) @ Matrix.Diagonal((*size, 1)) @ upright
    thing.data.materials.append(look)
    return thing


def empty(name, pose):
    thing = bpy.data.objects.new(name, None)
    thing.matrix_world = pose
    bpy.context.scene.collection.objects.link(thing)
    return thing


def move(thing, collection):
    thing.users_collection[0].objects.unlink(thing)
    collection.objects.link(thing)


def trap(block, path):
    """A driver that leaves a file behind if it is run."""
    block.driver_add(path).driver.expression = f"open({str(FOLDER / 'ran')!r}, 'w').write('x') * 0 + 3"


def save(name):
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / f"{name}.blend"), copy=True, compress=name == "studio")


bpy.ops.wm.read_factory_settings(use_empty=True)
bpy.context.preferences.filepaths.use_scripts_auto_execute = True
scene = bpy.context.scene
top, tree, inputs = material()
patches = np.random.default_rng(0).integers(60, 200, (6, 6, 1), np.uint8).repeat(16, 0).repeat(16, 1).repeat(3, 2)
texture, mapping = picture(tree, "table.png", patches), tree.nodes.new("ShaderNodeMapping")
mapping.inputs["Rotation"].default_value[2], mapping.inputs["Scale"].default_value = 0.5, (7, 11, 1)
mapping.inputs["Location"].default_value[0] = 0.3
tree.links.new(tree.nodes.new("ShaderNodeTexCoord").outputs["UV"], mapping.inputs[0])
tree.links.new(mapping.outputs[0], texture.inputs[0])
tree.links.new(texture.outputs["Color"], inputs["Base Color"])
block((0, 0, -0.02), (1.2, 1.2, 0.04), top)
block((0, 0, -0.85), (8, 8, 0.1), material()[0])
block((0, 0.55, 0.5), (6, 0.1, 3), material()[0])
sun = bpy.data.objects.new("sun", bpy.data.lights.new("sun", "SUN"))
sun.matrix_world, sun.data.energy = LOCATION @ Matrix.Rotation(0.7, 4, "X"), 3
scene.collection.objects.link(sun)
save("no_locations")

# A little above the table, and hidden, as helpers often are.
empty("table", LOCATION @ Matrix.Translation((0, 0, 0.1))).hide_viewport = True
empty("floor", LOCATION @ Matrix.Translation((2, -1, -0.8)))
void = empty("void", Matrix.Translation((100, 0, 0)))
save("void")
bpy.data.objects.remove(void)

# The red slat is the second copy of an array that only a render has, in a mirrored instance of a collection.
slat, parts = block((0, 0, 0), (1, 1, 1), material((0.8, 0, 0))[0]), bpy.data.collections.new("parts")
slat.matrix_world = Matrix.Diagonal((0.012, 0.004, 0.3, 1))
array = slat.modifiers.new("array", "ARRAY")
array.relative_offset_displace, array.show_viewport = (50, 0, 0), False
move(slat, parts)
instance = empty("slats", LOCATION @ Matrix.Translation((0.56, -0.4, 0.15)) @ Matrix.Diagonal((-1, 1, 1, 1)))
instance.instance_type, instance.instance_collection = "COLLECTION", parts

glow, tree, inputs = material((0, 0, 0.5))
tree.links.new(tree.nodes.new("ShaderNodeTexNoise").outputs[0], inputs["Roughness"])
inputs["Emission Color"].default_value, inputs["Emission Strength"].default_value = (0, 0, 1, 1), 0.5
inputs["Alpha"].default_value = 0.2
tree.nodes.new("ShaderNodeTexImage").image = unused = bpy.data.images.new("unused", 1, 1)
unused.source, unused.filepath = "FILE", "//nowhere.png"
blue_slat = block((0.04, -0.4, 0.15), (0.012, 0.004, 0.3), glow)

net, tree, inputs = material((0, 0.8, 0))
holes = np.zeros((64, 64, 4), np.uint8)
holes[np.arange(64) % 16 < 4] = 255
tree.links.new(picture(tree, "net.png", holes).outputs["Alpha"], inputs["Alpha"])
soft = bpy.data.collections.new("No collision")
scene.collection.children.link(soft)
move(block((0, -0.41, 0.18), (0.2, 1, 0.12), net, plane=True), soft)

block((0, 0, 0.05), (0.5, 0.5, 0.1), material()[0]).hide_render = True
scene.camera = bpy.data.objects.new("camera", bpy.data.cameras.new("camera"))
scene.camera.matrix_world, scene.camera.data.angle = CAMERA, math.radians(40)
scene.collection.objects.link(scene.camera)
scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 240, 180
scene.cycles.samples, scene.cycles.use_denoising, scene.view_settings.view_transform = 16, False, "Standard"
scene.render.filepath = str(FOLDER / "own_render.png")
bpy.ops.render.render(write_still=True)

fog, tree, _ = material()
tree.links.clear()
tree.links.new(tree.nodes.new("ShaderNodeVolumeScatter").outputs[0], tree.nodes["Material Output"].inputs["Volume"])
block((0, 0, 0.1), (0.6, 0.6, 0.4), fog)
script = bpy.data.texts.new("startup.py")
script.from_string(f"open({str(FOLDER / 'ran')!r}, 'w').write('x')")
script.use_module = True
trap(sun.data, "energy")
trap(glow.node_tree.nodes["Principled BSDF"].inputs["IOR"], "default_value")
trap(instance, "empty_display_size")
save("studio")

# The blue slat leans under a stretched parent and takes its material from another file, the net is a mix with
# nothing, and the only light is a glowing panel that the camera looks through.
shutil.copy(FOLDER / "studio.blend", FOLDER / "library.blend")
with bpy.data.libraries.load(str(FOLDER / "library.blend"), link=True) as (_, taken):
    taken.materials = [glow.name]
blue_slat.data.materials[0] = taken.materials[0]
blue_slat.parent = empty(
    "stretched", LOCATION @ Matrix.Translation((0.04, -0.4, 0.15)) @ Matrix.Diagonal((0.25, 1, 1, 1))
)
blue_slat.matrix_basis = Matrix.Rotation(0.8, 4, "Y") @ Matrix.Diagonal((0.04, 0.004, 0.4, 1))
tree, mix = net.node_tree, net.node_tree.nodes.new("ShaderNodeMixShader")
(alpha,) = tree.nodes["Principled BSDF"].inputs["Alpha"].links
for source, target in (
    (alpha.from_socket, mix.inputs[0]),
    (tree.nodes.new("ShaderNodeBsdfTransparent").outputs[0], mix.inputs[1]),
    (tree.nodes["Principled BSDF"].outputs[0], mix.inputs[2]),
    (mix.outputs[0], tree.nodes["Material Output"].inputs[0]),
):
    tree.links.new(source, target)
tree.links.remove(alpha)
white, _, inputs = material()
inputs["Emission Color"].default_value, inputs["Emission Strength"].default_value = (1, 1, 1, 1), 5
panel = block((0, -0.6, 0.7), (1, 1, 1.3), white, plane=True)
panel.visible_camera, sun.hide_render = False, True
save("linked")
bpy.ops.wm.open_mainfile(filepath=str(FOLDER / "studio.blend"))
scene = bpy.context.scene

scene.unit_settings.scale_length = 0.01
for thing in scene.objects:
    thing.matrix_basis = Matrix.Scale(100, 4) @ thing.matrix_basis
save("centimetres")

bpy.data.images["table.png"].filepath = "//gone.png"
save("missing_picture")
(FOLDER / "ran").unlink()
# With a Python driver loaded, Blender hangs as it exits.
os._exit(0)
