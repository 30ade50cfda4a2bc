"""CAD and scan files as their programs write them."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from PIL import Image

from cad_files import step_text
from posefall import InputError
from posefall.geometry.poses import random_rotation, transform
from posefall.models import reading
from posefall.runner.gathering import load_assets
from support import make_recipe, run

Z_UP_M, Y_UP_M = np.array([[0.01, 0, 0], [0.05, 0.06, 0.1]]), np.array([[0.01, 0, -0.06], [0.05, 0.1, 0]])
# A name, its unit, its up, and its bounds in its own coordinates.
FILES = [
    ("part.blend", "m", "z", Z_UP_M),
    ("y_up.fbx", "cm", "y", Y_UP_M * 100),
    ("z_up.fbx", "m", "z", Z_UP_M),
    ("z_up.usdz", "m", "z", Z_UP_M),
    ("y_up.usda", "cm", "y", Y_UP_M * 100),
    ("Flansch größer.STEP", "mm", "z", Z_UP_M * 1000),
    ("inches.stp", "in", "z", Z_UP_M / 0.0254),
]


def items(folder, *paths, **keys):
    entries = [{"path": path, "name": path.name, "symmetry": "none", **keys} for path in paths]
    return load_assets(make_recipe(folder, objects=entries)).catalogue.items


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cad")
    result = run(sys.executable, Path(__file__).with_name("cad_files.py"), folder)
    assert result.returncode == 0, result.stderr
    (folder / "Flansch größer.STEP").write_text(step_text("mm"))
    (folder / "inches.stp").write_text(step_text("in"), newline="\r\n")
    return folder


@pytest.fixture(scope="module")
def loaded(files):
    return {item.path.name: item for item in items(files, *(files / name for name, *_ in FILES))}


@pytest.mark.parametrize(("name", "unit", "up", "bounds"), FILES, ids=[name for name, *_ in FILES])
def test_an_assembly_is_one_object_that_maps_back_onto_its_file(loaded, name, unit, up, bounds):
    item = loaded[name]
    mesh = item.model.mesh
    assert (item.unit.name, item.unit.inferred, item.model.up, len(mesh.faces)) == (unit, False, up, 24)
    own = transform(np.linalg.inv(item.model.model_from_file), mesh.vertices)
    assert np.allclose([own.min(axis=0), own.max(axis=0)], bounds, atol=1e-5 * bounds.max())
    assert np.allclose(np.abs(mesh.normals).max(axis=2), 1, atol=1e-5)
    assert not any(material.shiny for material in mesh.materials)
    if not name.lower().endswith((".step", ".stp")):
        colors = mesh.colors_at(np.arange(24), np.full((24, 3), 1 / 3))
        assert sorted(map(tuple, colors.round().tolist())) == [(0, 0, 1)] * 12 + [(1, 0, 0)] * 12


def test_a_procedural_colour_is_refused_unless_the_recipe_gives_one(files):
    with pytest.raises(InputError, match="the material `look1` is procedural"):
        items(files, files / "procedural.blend")
    assert items(files, files / "procedural.blend", material="steel")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.step", b"solid a", "is not a STEP file"),
        ("b.step", step_text("mm")[:2000].encode(), "cannot be read as STEP|holds no triangles"),
        ("a.fbx", b"; FBX 7.4.0 project file", "not a binary FBX"),
        ("a.usda", b"#usda 1.0\ndef Mesh {", "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*({message})"):
        items(tmp_path, tmp_path / name)


def ply(path, encoding, uv_names, quads):
    """A square whose texture is red on the left and blue on the right. Without `uv_names`, faces carry the UVs."""
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    faces = [(0, 1, 2, 3)] if quads else [(0, 1, 2), (0, 2, 3)]
    header = ["ply", f"format {encoding} 1.0", "comment TextureFile Two Halves.PNG", "element vertex 4"]
    header += [f"property float {name}" for name in ("x", "y", "z", *uv_names)]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices"]
    header += ["property list uchar float texcoord"] * (not uv_names) + ["end_header", ""]
    rows = [("f" * (3 + len(uv_names)), (*(corner * 0.1), 0, *corner[: len(uv_names)])) for corner in corners]
    for face in faces:
        uvs = [] if uv_names else [2 * len(face), *corners[list(face)].ravel()]
        rows.append(("B" + "i" * len(face) + ("B" + "f" * (len(uvs) - 1)) * bool(uvs), (len(face), *face, *uvs)))
    if encoding == "ascii":
        body = "".join(" ".join(map(str, values)) + "\n" for _, values in rows).encode()
    else:
        body = b"".join(struct.pack("<>"["big" in encoding] + kinds, *values) for kinds, values in rows)
    path.write_bytes("\n".join(header).encode() + body)
    Image.fromarray(np.array([[(255, 0, 0), (0, 0, 255)]], np.uint8)).save(path.with_name("two halves.png"))
    return path


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
@pytest.mark.parametrize("uv_names", [("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ()], ids=str)
@pytest.mark.parametrize("quads", [False, True])
def test_every_ply_dialect_has_its_texture_in_place(tmp_path, encoding, uv_names, quads):
    mesh = items(tmp_path, ply(tmp_path / "a.ply", encoding, uv_names, quads))[0].model.mesh
    faces, weights = np.arange(40) % 2, np.random.default_rng(0).dirichlet(np.ones(3), 40)
    on_the_right = np.einsum("nk,nk->n", weights, mesh.vertices[mesh.faces[faces], 0]) > 0
    assert len(mesh.faces) == 2
    assert np.allclose(mesh.colors_at(faces, weights), np.where(on_the_right[:, None], (0, 0, 1), (1, 0, 0)))


def test_a_binary_ply_may_mix_triangles_and_quads(tmp_path):
    header = (
        "ply\nformat binary_little_endian 1.0\nelement vertex 5\nproperty float x\nproperty float y\nproperty float z\n"
    )
    header += "element face 3\nproperty list uchar int vertex_indices\nend_header\n"
    corners = np.array([(0, 0, 0), (0.1, 0, 0), (0.1, 0.1, 0), (0, 0.1, 0), (0, 0, 0.1)], "<f4")
    faces = struct.pack("<B3iB4iB3i", 3, 0, 1, 4, 4, 0, 1, 2, 3, 3, 0, 3, 4)
    (tmp_path / "a.ply").write_bytes(header.encode() + corners.tobytes() + faces)
    mesh = items(tmp_path, tmp_path / "a.ply")[0].model.mesh
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).area == pytest.approx(0.02)


def test_a_ply_may_have_several_textures(tmp_path):
    header = ["ply", "format ascii 1.0", "comment TextureFile 0.png", "comment TextureFile 1.png", "element vertex 4"]
    header += [f"property float {name}" for name in "xyz"] + ["element face 2", "property list uchar int vertex_index"]
    header += ["property list uchar float texcoord", "property int texnumber", "end_header"]
    rows = ["0 0 0", ".1 0 0", ".1 .1 0", "0 .1 0", "3 0 1 2 6 0 0 1 0 1 1 1", "3 0 2 3 6 0 0 1 1 0 1 0"]
    (tmp_path / "a.ply").write_text("\n".join(header + rows), newline="\r\n")
    for number, color in enumerate(("red", "blue")):
        Image.new("RGB", (2, 2), color).save(tmp_path / f"{number}.png")
    mesh = items(tmp_path, tmp_path / "a.ply")[0].model.mesh
    x, y, _ = mesh.vertices[mesh.faces].mean(axis=1).T
    expected = np.where((x > y)[:, None], (0, 0, 1), (1, 0, 0))
    assert np.allclose(mesh.colors_at(np.arange(2), np.full((2, 3), 1 / 3)), expected)


@pytest.mark.parametrize("suffix", ["obj", "ply"])
@pytest.mark.parametrize("seed", range(6))
def test_a_face_with_notches_keeps_them(tmp_path, suffix, seed):
    rng = np.random.default_rng(seed)
    count = 4 + 5 * seed
    angles, radii = np.arange(count) * 2 * np.pi / count, rng.uniform(0.01, 0.1, count)
    area = (radii * np.roll(radii, 1)).sum() * np.sin(angles[1]) / 2
    star = np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]) * radii[:, None] @ random_rotation(rng)
    rows = [" ".join(map(str, point)) for point in star.tolist()]
    if suffix == "obj":
        lines = [
            *(f"v {row}" for row in rows),
            "f " + " ".join(str(k + 1 - seed % 2 * (count + 1)) for k in range(count)),
        ]
    else:
        lines = ["ply", "format ascii 1.0", f"element vertex {count}", *(f"property double {axis}" for axis in "xyz")]
        lines += ["element face 1", "property list uchar uint vertex_indices", "end_header", *rows]
        lines.append(" ".join(map(str, (count, *range(count)))))
    (tmp_path / f"a.{suffix}").write_text("\n".join(lines))
    mesh = items(tmp_path, tmp_path / f"a.{suffix}")[0].model.mesh
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).area == pytest.approx(area)


def test_a_mesh_that_is_inside_out_and_far_away_comes_out_as_usual(tmp_path):
    box = trimesh.creation.box((20, 30, 40)).apply_translation((4e6, -2e6, 0))
    box.invert()
    box.export(tmp_path / "a.obj")
    mesh = items(tmp_path, tmp_path / "a.obj")[0].model.mesh
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(24e-6)
    assert ((mesh.normals * mesh.vertices[mesh.faces]).sum(axis=2) > 0).all()


def test_a_dense_scan_is_reduced_and_keeps_its_shape_and_colours(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_DENSE", 10_000)
    monkeypatch.setattr(reading, "_REDUCED", 3000)
    ball = trimesh.creation.icosphere(5, 0.05)
    ball.visual.vertex_colors = np.where(ball.vertices[:, :1] > 0, [255, 0, 0, 255], [0, 0, 255, 255])
    ball.export(tmp_path / "a.ply")
    mesh = items(tmp_path, tmp_path / "a.ply")[0].model.mesh
    assert len(mesh.faces) == pytest.approx(3000, abs=10)
    assert np.allclose(np.linalg.norm(mesh.vertices, axis=1), 0.05, atol=3e-4)
    assert np.mean((mesh.colors[..., 0] > 127) == (mesh.vertices[mesh.faces, 0] > 0)) > 0.97
    assert len(items(tmp_path, tmp_path / "a.ply", simplify=False)[0].model.mesh.faces) == 20_480
