import json
import shutil

import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import KDTree

from posefall import InputError
from posefall.geometry.convex import distance
from posefall.geometry.poses import transform
from posefall.models.catalogue import load_catalogue
from posefall.models.collision import colliders_of
from posefall.models.resampling import even_mesh
from posefall.models.texture_sets import TextureSet, group_textures
from support import HOUSEHOLD, PARTS, make_recipe

EXTENTS_M = np.array([0.02, 0.05, 0.11])


def items_of(folder, *entries, **keys):
    return load_catalogue(make_recipe(folder, objects=list(entries), **keys)).items


def brick(scale=1):
    return trimesh.creation.box(EXTENTS_M * scale).apply_translation(np.array([1, 2, 3]) * scale)


def copy_mug(folder):
    for path in HOUSEHOLD.glob("mug.*"):
        shutil.copyfile(path, folder / path.name)


@pytest.mark.parametrize(
    ("name", "scale"), [("a.obj", 1), ("a.OBJ", 1000), ("a.ply", 1), ("a b é.stl", 1000), ("a.glb", 1)]
)
def test_every_format_keeps_its_axes_and_maps_back_to_its_file(tmp_path, name, scale):
    brick(scale).export(tmp_path / name)
    (item,) = items_of(tmp_path, name)
    assert np.allclose(item.model.bounds_m, [-EXTENTS_M / 2, EXTENTS_M / 2], atol=1e-6)
    assert np.allclose(transform(item.model.model_from_file, brick(scale).bounds), item.model.bounds_m, atol=1e-6)
    assert (item.model.up, item.unit.inferred) == (("y", False) if name == "a.glb" else ("z", True))


def test_origin_file_and_a_frame_of_ones_own(tmp_path):
    brick().export(tmp_path / "a.stl")
    moved = {"path": "a.stl", "name": "moved", "origin": {"rotate": [0, 0, 90], "translate": [0, 0, 1]}}
    kept, turned = items_of(tmp_path, {"path": "a.stl", "origin": "file"}, moved)
    assert np.allclose([kept.model.centre_m, turned.model.centre_m], [[1, 2, 3], [-2, 1, 4]], atol=1e-6)


def test_a_gltf_assembly_is_one_object_with_its_materials(tmp_path):
    scene = trimesh.Scene()
    for shift, metallic in ((0, 0.0), (0.1, 1.0)):
        part = trimesh.creation.box([0.02] * 3)
        look = trimesh.visual.material.PBRMaterial(baseColorFactor=[255, 0, 0, 255], metallicFactor=metallic)
        part.visual = trimesh.visual.TextureVisuals(material=look)
        scene.add_geometry(part, transform=trimesh.transformations.translation_matrix([0, shift, 0]))
    scene.export(tmp_path / "two.glb")
    (item,) = items_of(tmp_path, "two.glb")
    assert np.allclose(item.model.size_m, [0.02, 0.12, 0.02])
    assert sorted((look.shiny, look.color) for look in item.model.mesh.materials) == [
        (False, (1, 0, 0)),
        (True, (1, 0, 0)),
    ]


@pytest.mark.parametrize("encoding", ["ascii", "binary"])
def test_vertex_colours_are_kept(tmp_path, encoding):
    mesh = brick()
    mesh.visual.vertex_colors = np.where(mesh.vertices[:, 2:] > 3, [200, 10, 30, 255], [0, 90, 0, 255])
    mesh.export(tmp_path / "a.ply", encoding=encoding)
    loaded = items_of(tmp_path, "a.ply")[0].model.mesh
    assert loaded.materials[0].vertex_colors
    assert (loaded.colors[loaded.vertices[loaded.faces][..., 2] > 0] == (200, 10, 30)).all()


@pytest.mark.parametrize(
    ("vertex", "face", "own", "values"),
    [("uchar diffuse_{}", "", " 255 0 51", ""), ("float {}", "", " 1 0 0.2", ""), ("", "uchar {}", "", " 255 0 51")],
)
def test_each_way_to_colour_a_ply(tmp_path, vertex, face, own, values):
    def properties(pattern):
        return "".join(f"property {pattern.format(name)}\n" for name in ("red", "green", "blue") if pattern)

    header = "ply\nformat ascii 1.0\nelement vertex 3\n" + "".join(f"property float {axis}\n" for axis in "xyz")
    header += f"{properties(vertex)}element face 1\nproperty list uchar int vertex_indices\n{properties(face)}"
    (tmp_path / "a.ply").write_text(f"{header}end_header\n0 0 0{own}\n.1 0 0{own}\n0 .1 .1{own}\n3 0 1 2{values}\n")
    assert (items_of(tmp_path, "a.ply")[0].model.mesh.colors == (255, 0, 51)).all()


def test_sharp_edges_stay_sharp_and_curves_smooth(tmp_path):
    trimesh.creation.cylinder(0.02, 0.1, sections=32).export(tmp_path / "a.stl")
    mesh = items_of(tmp_path, "a.stl")[0].model.mesh
    on_cap = np.abs(mesh.normals[..., 2]) > 0.5
    assert np.allclose(np.abs(mesh.normals[on_cap]), (0, 0, 1))
    assert np.allclose(mesh.normals[~on_cap][:, :2], mesh.vertices[mesh.faces][~on_cap][:, :2] / 0.02, atol=0.04)


def test_a_texture_saved_on_windows_is_found_and_a_changed_one_is_noticed(tmp_path):
    copy_mug(tmp_path)
    (tmp_path / "mug.mtl").write_bytes(b"\xef\xbb\xbfnewmtl print\r\nmap_Kd -s 1 1 1 C:\\scans\\MUG.JPG\r\n")
    assert items_of(tmp_path, "mug.obj")[0].model.mesh.materials[0].color_map.shape == (1024, 1024, 3)
    # Labels follow geometry, so a cut-out must not show in the picture either.
    Image.new("RGBA", (8, 8), (0, 0, 255, 0)).save(tmp_path / "mug.jpg", "PNG")
    assert items_of(tmp_path, "mug.obj")[0].model.mesh.materials[0].color_map.shape == (8, 8, 3)


def test_a_texture_is_never_dropped_in_silence(tmp_path):
    copy_mug(tmp_path)
    obj = (tmp_path / "mug.obj").read_text()
    (tmp_path / "mug.mtl").write_text("newmtl print\nKd 0 0 0\nmap_Ka mug.jpg\n")
    (tmp_path / "more.mtl").write_text("newmtl spare\n")
    (tmp_path / "mug.obj").write_text(obj.replace("mtllib mug.mtl", "mtllib more.mtl mug.mtl"))
    assert items_of(tmp_path, "mug.obj")[0].model.mesh.materials[0].color_map.shape == (1024, 1024, 3)
    for line, message in (("usemtl other", "`newmtl other` is missing in mug.mtl"), ("", "`usemtl` line")):
        (tmp_path / "mug.obj").write_text(obj.replace("usemtl print", line))
        with pytest.raises(InputError, match=message):
            items_of(tmp_path, "mug.obj")


def test_a_missing_or_broken_texture_is_refused_unless_a_colour_replaces_it(tmp_path):
    copy_mug(tmp_path)
    items_of(tmp_path, "mug.obj")
    (tmp_path / "mug.jpg").unlink()
    with pytest.raises(
        InputError, match=r"recipe.yaml, line \d+: objects.*mug.mtl, line 3: `mug.jpg` is missing; restore"
    ):
        items_of(tmp_path, "mug.obj")
    assert items_of(tmp_path, {"path": "mug.obj", "material": "steel"})
    (tmp_path / "mug.jpg").write_text("version https://git-lfs")
    with pytest.raises(InputError, match="is not a readable picture"):
        items_of(tmp_path, "mug.obj")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.obj", None, "does not exist"),
        ("a.obj", b"", "holds no triangles"),
        ("a.obj", b"v 0 0 0\nv 1 0 0\n", "holds no triangles"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv .2 0 0\nf 1 2 3\n", "holds no triangles"),
        ("a.obj", b"v 0 0 0\nv .1 0 0\nv 0 nan 0\nf 1 2 3\n", "not numbers"),
        ("a.obj", b"v 0 0 0\nf 1 2 3\n", "cannot be read as OBJ"),
        ("a.stl", b"\0" * 84, "holds no triangles"),
        ("a.glb", b"not a model", "cannot be read as GLB"),
        ("a.ply", b"ply\nformat ascii 1.0\nelement vertex 3\n", "cannot be read as PLY"),
        ("a.3ds", b"x", "convert it"),
    ],
)
def test_an_unusable_mesh_is_refused(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=rf"recipe.yaml, line \d+: objects\[0\].path: .*{name}.*{message}"):
        items_of(tmp_path, name)


def test_doubtful_and_absurd_sizes_are_refused(tmp_path):
    brick(30).export(tmp_path / "doubt.stl")
    brick(1000).export(tmp_path / "mm.stl")
    brick(1000).export(tmp_path / "mm.glb")
    with pytest.raises(InputError, match=r"3\.3 units long.*add `unit`"):
        items_of(tmp_path, "doubt.stl")
    for entry in ({"path": "mm.stl", "unit": "m"}, "mm.glb"):
        with pytest.raises(InputError, match=r"110000 mm long.*set `unit: mm`"):
            items_of(tmp_path, entry)
    with pytest.raises(InputError, match="would hold the camera"):
        items_of(tmp_path, {"path": "doubt.stl", "unit": "m"}, camera={"sphere": {"distance": [0.5, 1]}})


def test_ids_and_names_follow_entries_then_sorted_paths(tmp_path):
    for scale, folder in enumerate("ba", 1):
        (tmp_path / "parts [old]" / folder).mkdir(parents=True)
        brick(scale).export(tmp_path / "parts [old]" / folder / "textured.stl")
    items = items_of(tmp_path, "parts [old]/*/*.stl", {"path": PARTS / "nut.stl", "id": 2}, PARTS / "gear.stl")
    assert [(item.obj_id, item.model.name) for item in items] == [(1, "a"), (3, "b"), (2, "nut"), (4, "gear")]
    with pytest.raises(InputError, match="both have id 2"):
        items_of(tmp_path, {"path": PARTS / "nut.stl", "id": 2}, {"path": PARTS / "gear.stl", "id": 2})


def test_a_bop_folder_brings_ids_millimetres_frame_and_symmetries(tmp_path):
    for obj_id in (5, 8):
        brick(40).export(tmp_path / f"obj_{obj_id:06d}.ply")
    turn = {"symmetries_continuous": [{"axis": [0, 0, 1], "offset": [40, 80, 0]}]}
    turn["symmetries_discrete"] = [[1, 0, 0, 0, 0, -1, 0, 160, 0, 0, -1, 240, 0, 0, 0, 1]]
    (tmp_path / "models_info.json").write_text(json.dumps({"5": {}, "8": turn}))
    (item,) = items_of(tmp_path, {"path": ".", "ids": [8]})
    assert (item.obj_id, item.unit.name) == (8, "mm")
    assert np.allclose(item.model.centre_m, [0.04, 0.08, 0.12])
    (centred,) = items_of(tmp_path, {"path": ".", "ids": 8, "origin": "center"})
    assert np.allclose(centred.model.symmetries.continuous[0][1][:2], 0, atol=1e-6)
    (larger,) = items_of(tmp_path, {"path": ".", "ids": 8, "origin": "center", "unit": "cm"})
    assert np.allclose(larger.model.symmetries.discrete, np.diag([1, -1, -1, 1]), atol=1e-6)
    with pytest.raises(InputError, match=r"no object 6; it has \[5, 8\]"):
        items_of(tmp_path, {"path": ".", "ids": [6]})


def test_a_labelled_object_is_never_also_a_distractor(tmp_path):
    recipe = make_recipe(tmp_path, objects=[PARTS / "nut.stl"], distractors={"path": PARTS})
    assert [model.name for model in load_catalogue(recipe).distractors] == ["bracket", "flange", "gear", "pulley"]


def test_collision_pieces_cover_the_mesh_and_leave_a_bowl_hollow(tmp_path):
    bowl, box = (item.model for item in items_of(tmp_path, HOUSEHOLD / "bowl.obj", HOUSEHOLD / "tea_box.obj"))
    collider = colliders_of([bowl])[0]
    outside_m = [min(distance(vertex[None], piece) for piece in collider.pieces) for vertex in bowl.mesh.vertices]
    assert max(outside_m) <= collider.tolerance_m * 1.01
    assert min(distance(np.zeros((1, 3)), piece) for piece in collider.pieces) > 0.012
    assert len(colliders_of([box])[0].pieces) == 1


def test_resampling_spreads_vertices_evenly_on_the_surface(tmp_path):
    brick().export(tmp_path / "a.stl")
    mesh = items_of(tmp_path, "a.stl")[0].model.mesh
    vertices, faces, _ = even_mesh(mesh.vertices, mesh.faces, 0.002)
    assert np.allclose(np.abs(vertices / EXTENTS_M).max(axis=1), 0.5, atol=1e-5)
    assert KDTree(vertices).query(vertices, 2)[0][:, 1].max() < 0.003
    assert trimesh.Trimesh(vertices, faces).area == pytest.approx(brick().area, rel=0.08)


def test_texture_files_are_grouped_by_their_names(tmp_path):
    names = ["Wood4.png", "Wood4_1K_Color.jpg", "Wood4_1K_NormalGL.jpg", "Wood4_1K_Displacement.jpg", "desk.jpg"]
    paths = [tmp_path / name for name in [*names, "wall_diff_1k.jpg", "wall_nor_gl_1k.jpg", "wall_rough_1k.jpg"]]
    expected = [
        TextureSet(paths[1], paths[2]),
        TextureSet(paths[5], paths[6], roughness=paths[7]),
        TextureSet(paths[4]),
    ]
    assert group_textures(paths) == expected


def test_a_folder_with_one_part_twice_or_in_two_units_is_refused(tmp_path):
    brick().export(tmp_path / "a.stl")
    brick().export(tmp_path / "a.obj")
    with pytest.raises(InputError, match="the same object twice"):
        items_of(tmp_path, ".")
    brick(1000).export(tmp_path / "b.stl")
    with pytest.raises(InputError, match=r"seems to be in m and .* in mm; add `unit`"):
        items_of(tmp_path, "*.stl")


def test_a_search_passes_over_generated_datasets_but_not_over_damage(dataset, tmp_path):
    (tmp_path / "datasets").symlink_to(dataset.root.parent)
    text = trimesh.creation.icosphere(2, 0.05).export(file_type="ply", encoding="ascii")
    (tmp_path / "ball.ply").write_bytes(text)
    assert [item.model.name for item in items_of(tmp_path, ".")] == ["ball"]
    (tmp_path / "ball.ply").write_bytes(b"\n".join(text.splitlines()[:-50]))
    with pytest.raises(InputError, match="ends before the last of its 320 faces"):
        items_of(tmp_path, ".")
    (tmp_path / "a.stl").symlink_to("gone.stl")
    with pytest.raises(InputError, match=r"cannot read .*a\.stl"):
        items_of(tmp_path, ".")


def test_a_texture_is_found_beside_its_material_library(tmp_path):
    (tmp_path / "looks").mkdir()
    copy_mug(tmp_path / "looks")
    (tmp_path / "mug.obj").write_text((HOUSEHOLD / "mug.obj").read_text().replace("mug.mtl", "looks/mug.mtl"))
    assert items_of(tmp_path, "mug.obj")[0].model.mesh.materials[0].color_map is not None
