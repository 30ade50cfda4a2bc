import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from posefall.geometry.poses import random_rotation, transform
from posefall.models.catalogue import load_catalogue
from posefall.models.mesh import Mesh
from posefall.models.symmetry_search import find_symmetries
from support import HOUSEHOLD, PARTS, make_recipe

box, cylinder = trimesh.creation.box, trimesh.creation.cylinder


def with_knob(body, size, at):
    return body + box([size] * 3).apply_translation(at)


# Each with its numbers of continuous axes and of poses, in millimetres.
SHAPES = {
    "brick": (box((100, 60, 30)), 0, 4),
    "nearly square": (box((100, 95, 30)), 0, 4),
    "cube": (box((50, 50, 50)), 0, 24),
    "cone": (trimesh.creation.cone(30, 70), 1, 1),
    "seven sides": (trimesh.creation.cone(30, 70, sections=7), 0, 7),
    "shaft with a small key": (with_knob(cylinder(20, 100), 4, (21, 0, 30)), 1, 2),
    "shaft with a handle": (with_knob(cylinder(20, 100), 24, (31, 0, 30)), 0, 1),
    "thin plate with a rib": (box((600, 400, 3)) + box((300, 60, 8)).apply_translation((0, 0, 5)), 0, 2),
    "nut": (trimesh.load_mesh(PARTS / "nut.stl"), 0, 12),
    "flange": (trimesh.load_mesh(PARTS / "flange.stl"), 0, 4),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shapes_symmetries_are_found_however_it_lies(name):
    shape, continuous, poses = SHAPES[name]
    rng = np.random.default_rng(len(name))
    mesh = Mesh.from_triangles(shape.triangles / 1000 @ random_rotation(rng).T + rng.normal(size=3))
    found = find_symmetries(mesh, with_colors=True)
    assert (len(found.continuous), len(found.discrete) + 1) == (continuous, poses)
    for motion in found.discrete if not continuous else []:
        assert np.median(KDTree(mesh.vertices).query(transform(motion, mesh.vertices))[0]) < 0.0005


def test_a_print_breaks_a_symmetry_unless_the_recipe_paints_over_it(tmp_path):
    can = HOUSEHOLD / "soup_can.obj"
    entries = [
        {"path": can},
        {"path": HOUSEHOLD / "bowl.obj"},
        {"path": HOUSEHOLD / "tea_box.obj", "material": "plastic"},
        {"path": PARTS / "flange.stl"},
        {"path": PARTS / "nut.stl", "symmetry": "none"},
        {"path": PARTS / "gear.stl", "symmetry": {"axis": "z", "order": 3}},
    ]
    items = load_catalogue(make_recipe(tmp_path, objects=entries)).items
    assert [str(item.model.symmetries) for item in items] == [
        "none",
        "continuous about z",
        "2-fold about z, 4 poses in all",
        "4-fold about z",
        "none",
        "3-fold about z",
    ]
    assert np.allclose(items[1].model.symmetries.continuous[0], [[0, 0, 1], [0, 0, 0]], atol=1e-9)
