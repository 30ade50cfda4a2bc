"""Blender judges the labels: its own silhouettes and depth, from plain renders."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import binary_erosion, center_of_mass

import posefall
from posefall.blender import shaders
from posefall.blender.engines import use_cycles, use_eevee
from posefall.blender.passes import render_passes
from posefall.blender.stage import Stage
from posefall.geometry.camera import NEAR_M, Camera
from posefall.geometry.color import LINEAR_FROM_BYTE
from posefall.geometry.poses import random_rotation, rigid
from posefall.labels.masks import label_view
from posefall.picture.surfaces import sample_surfaces
from support import HOUSEHOLD, make_recipe, plan

CAMERAS = {
    "plain": Camera.from_fov(200, 150, 60),
    "wide pixels, off centre": Camera(200, 150, 170, 240, 71.3, 93.9),
    "portrait, tall pixels": Camera(121, 203, 230, 180, 80.6, 60.2),
}
# Where the mug's centre is: the share of the image's width and height, and the depth.
PLACES = {"inside": (0.5, 0.5, 0.28), "cut by the frame": (0.08, 0.93, 0.2), "cut by the near plane": (0.9, 0.5, 0.012)}


@pytest.fixture(scope="module", params=["cycles", "eevee"])
def staged(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("staged")
    scene = plan(make_recipe(folder, objects=HOUSEHOLD / "mug.obj", layout={"kind": "scatter", "count": 1}))
    scene = replace(scene, bodies=scene.bodies[:1], lighting=replace(scene.lighting, sky=None, lamps=()))
    blender_scene = bpy.data.scenes.new("judge")
    use_cycles(blender_scene, "cpu") if request.param == "cycles" else use_eevee(blender_scene)
    blender_scene.render.film_transparent = blender_scene.view_layers[0].use_pass_z = True
    blender_scene.view_layers[0].use_pass_normal = True
    blender_scene.eevee.use_shadows = False
    stage = Stage(blender_scene, folder)
    stage.load(scene, light_only=False)
    yield stage, scene, folder
    stage.clear()
    bpy.data.scenes.remove(blender_scene)


def render(staged, samples, filter_px):
    stage, _, folder = staged
    scene = stage.blender_scene
    scene.cycles.samples = scene.eevee.taa_render_samples = samples
    scene.cycles.filter_width = scene.render.filter_size = filter_px
    scene.update_tag()
    return render_passes(scene, folder)


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("lens", CAMERAS)
def test_silhouettes_and_depth_agree_with_a_render(staged, lens, place):
    stage, scene, _ = staged
    camera, (across, down, z), mesh = CAMERAS[lens], PLACES[place], scene.bodies[0].mesh
    rng = np.random.default_rng(5)
    world_from_camera = rigid(random_rotation(rng), rng.normal(size=3) * 0.3)
    camera_from_model = rigid(random_rotation(rng), camera.unproject([across * camera.width, down * camera.height], z))
    stage.show(replace(scene.views[0], world_from_bodies=(world_from_camera @ camera_from_model)[None]))
    stage.look(camera, world_from_camera)
    labels = label_view(camera, [(mesh.vertices, mesh.faces, camera_from_model)], 1)
    mask = labels.owners == 0
    assert 0.02 < mask.mean() < 0.98
    assert ((mesh.vertices @ camera_from_model[2, :3]).min() + z < NEAR_M) == ("near" in place)

    passes = render(staged, samples=1, filter_px=0.01)
    assert np.count_nonzero((passes["Combined"][..., 3] > 0.5) != mask) <= 4
    errors_m = np.abs(passes["Depth"][..., 0] - labels.depth_m)[binary_erosion(mask)]
    assert np.quantile(errors_m, 0.999) < 0.0002

    coverage = render(staged, samples=16, filter_px=1.5)["Combined"][..., 3]
    assert np.abs(np.subtract(center_of_mass(coverage), center_of_mass(mask))).max() < 0.1


def test_blender_shades_with_our_normals_also_at_sharp_edges(staged):
    stage, scene, folder = staged
    box = plan(make_recipe(folder, objects=HOUSEHOLD / "tea_box.obj", layout={"kind": "scatter", "count": 1})).bodies[
        :1
    ]
    camera, pose = CAMERAS["plain"], rigid(random_rotation(np.random.default_rng(1)), (0, 0, 0.2))[None]
    stage.load(replace(scene, bodies=box), light_only=False)
    stage.show(replace(scene.views[0], world_from_bodies=pose))
    stage.look(camera, rigid())
    theirs = render(staged, samples=1, filter_px=0.01)["Normal"]
    stage.load(scene, light_only=False)
    ours = sample_surfaces(camera, box, pose)[0].every(3, 1)
    assert np.quantile(np.abs(theirs - ours.normal / 127)[ours.bodies == 0], 0.99) < 0.03


def test_clearing_the_stage_leaves_nothing_behind(tmp_path):
    def census():
        return [
            len(kind)
            for kind in (
                bpy.data.objects,
                bpy.data.meshes,
                bpy.data.materials,
                bpy.data.images,
                bpy.data.lights,
                bpy.data.worlds,
                bpy.data.cameras,
                bpy.data.scenes,
                bpy.data.collections,
            )
        ]

    before = census()
    stage = Stage(bpy.context.scene, tmp_path)
    stage.load(scene := plan(make_recipe(tmp_path)), light_only=True)
    assert (loaded := census()) != before
    stage.load(scene, light_only=True)
    assert census() == loaded
    stage.clear()
    assert census() == before


@pytest.mark.parametrize(
    "renderer",
    [
        {"quality": "draft"},
        {"quality": "standard"},
        {"samples": 16},
        {"engine": "eevee"},
        {"engine": "eevee", "samples": 16},
    ],
    ids=str,
)
def test_the_stored_picture_lies_on_the_stored_mask(tmp_path, renderer):
    """A black object before a white photograph, so that darkness is coverage."""
    Image.new("RGB", (64, 64), "white").save(tmp_path / "white.png")
    recipe = make_recipe(
        tmp_path,
        objects={"path": HOUSEHOLD / "mug.obj", "material": {"color": [0, 0, 0], "specular": 0}},
        layout={"kind": "scatter", "count": 1},
        background={"kind": "photo", "path": "white.png"},
        camera={"size": [151, 203], "intrinsics": {"fx": 260, "fy": 210, "cx": 60.4, "cy": 120.7}},
        renderer=renderer,
        output={"image": "png"},
    )
    for frame in posefall.generate(recipe, tmp_path / "out").frames():
        coverage, mask = 1 - LINEAR_FROM_BYTE[frame.rgb()[..., 1]], frame.visible_mask(0)
        assert np.abs(np.subtract(center_of_mass(coverage), center_of_mass(mask))).max() < 0.1
        assert coverage.sum() == pytest.approx(mask.sum(), rel=0.01)
        assert not frame.depth_m()[~mask].any()


def test_the_quicker_shader_for_metal_gives_the_picture_of_the_principled_one(tmp_path, monkeypatch):
    objects = {"path": HOUSEHOLD / "tea_box.obj", "material": {"metallic": 1, "roughness": 0.4}}
    scene, pictures = plan(make_recipe(tmp_path, objects=objects, layout={"kind": "upright", "count": 2})), {}
    view = scene.views[0]
    for has_node in (True, False):
        monkeypatch.setattr(shaders, "HAS_METALLIC_NODE", has_node)
        use_cycles(blender_scene := bpy.data.scenes.new("metal"), "cpu")
        (stage := Stage(blender_scene, tmp_path)).load(scene, light_only=False)
        stage.show(view)
        stage.look(view.rig[0].camera, view.world_from_rig)
        nodes = stage.objects[0].material_slots[0].material.node_tree.nodes
        assert any(node.type == "BSDF_METALLIC" for node in nodes) == has_node
        pictures[has_node] = render((stage, scene, tmp_path), 4, 1.5)["Combined"]
        stage.clear()
        bpy.data.scenes.remove(blender_scene)
    assert np.abs(pictures[True] - pictures[False]).mean() < 1e-4
