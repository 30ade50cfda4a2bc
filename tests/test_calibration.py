"""Calibration files as OpenCV and ROS write them."""

import json

import cv2
import numpy as np
import pytest
import trimesh

import posefall
from posefall import InputError
from posefall.geometry.poses import invert, rigid, transform
from support import HOUSEHOLD, cli, make_recipe

K = np.array([[610.5, 0, 322.25], [0, 608.75, 238.5], [0, 0, 1]])
K2 = np.array([[615.0, 0, 318.0], [0, 611.0, 243.0], [0, 0, 1]])
D, D2 = np.array([[-0.21, 0.08, 1e-3, -2e-4, -0.01]]), np.array([[-0.19, 0.06, -5e-4, 3e-4, 0]])
R, T_M = cv2.Rodrigues(np.array([0.01, -0.03, 0.005]))[0], np.array([[-0.12], [0.002], [0.001]])


def opencv_file(path, **entries):
    file = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in entries.items():
        file.write(key, value)
    file.release()
    return path


def ros_file(path, matrix=K, coefficients=D, turn=None, projection=None, model="plumb_bob"):
    projection = np.column_stack([matrix * [[0.9], [0.9], [1]], np.zeros(3)]) if projection is None else projection
    matrices = {
        "camera_matrix": matrix,
        "distortion_coefficients": coefficients,
        "rectification_matrix": np.eye(3) if turn is None else turn,
        "projection_matrix": projection,
    }
    lines = ["image_width: 640", "image_height: 480", "camera_name: narrow", f"distortion_model: {model}"]
    lines += [
        f"{key}:\n  rows: {len(m)}\n  cols: {len(m[0])}\n  data: {m.ravel().tolist()}" for key, m in matrices.items()
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


def cameras(folder, calibration, **keys):
    return make_recipe(folder, camera={"calibration": calibration, **keys}).camera.members


def test_each_format_gives_the_raw_and_the_rectified_camera(tmp_path):
    opencv = opencv_file(
        tmp_path / "a.yml", image_width=640, image_height=480, camera_matrix=K, distortion_coefficients=D.T
    )
    for path, rectified_fx in ((opencv, 610.5), (ros_file(tmp_path / "b.yaml"), 0.9 * 610.5)):
        (raw,), (rectified,) = cameras(tmp_path, path, images="raw"), cameras(tmp_path, path)
        assert np.array_equal(raw.camera.K, K)
        assert np.allclose(raw.camera.distortion.coefficients, D[0], rtol=1e-12)
        assert (rectified.camera.width, rectified.camera.fx, rectified.camera.distortion) == (640, rectified_fx, None)
    bop = {"cx": 322.25, "cy": 238.5, "depth_scale": 1.0, "fx": 610.5, "fy": 608.75, "height": 480, "width": 640}
    (tmp_path / "camera.json").write_text(json.dumps(bop, indent="\t"))
    assert np.array_equal(cameras(tmp_path, "camera.json", images="raw")[0].camera.K, K)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_is_the_same_camera(tmp_path, encoding):
    clean = opencv_file(
        tmp_path / "a.yml", image_width=640, image_height=480, camera_matrix=K, distortion_coefficients=D
    )
    (tmp_path / "b.yml").write_bytes(clean.read_text().replace("\n", "\r\n").encode(encoding))
    assert cameras(tmp_path, "b.yml", images="RAW")[0].camera == cameras(tmp_path, clean, images="raw")[0].camera


@pytest.mark.parametrize("form", ["ros", "opencv", "opencv in two files and millimetres"])
def test_a_stereo_pair_is_as_opencv_rectifies_it(tmp_path, form):
    shift = T_M * (1000 if "millimetres" in form else 1)
    R1, R2, P1, P2, *_ = cv2.stereoRectify(K, D, K2, D2, (640, 480), R, shift)
    lenses, lie = {"M1": K, "D1": D, "M2": K2, "D2": D2}, {"R": R, "T": shift, "R1": R1, "R2": R2, "P1": P1, "P2": P2}
    paths = {
        "r": lambda: [ros_file(tmp_path / "l.yaml", K, D, R1, P1), ros_file(tmp_path / "r.yaml", K2, D2, R2, P2)],
        "v": lambda: opencv_file(tmp_path / "s.yml", **lenses, **lie),
        "s": lambda: [opencv_file(tmp_path / "i.yml", **lenses), opencv_file(tmp_path / "e.yml", **lie)],
    }["r" if form == "ros" else form[-1]]()
    left, right = cameras(tmp_path, paths, images="raw", size=[640, 480])
    assert np.allclose(invert(right.rig_from_camera), rigid(R, T_M[:, 0]), atol=1e-9)
    point = np.array([[0.2, -0.1, 1.0]])
    theirs = cv2.projectPoints(point, cv2.Rodrigues(R)[0], T_M, K2, D2)[0][0]
    assert np.allclose(right.camera.project(transform(invert(right.rig_from_camera), point)), theirs, atol=1e-5)
    left, right = cameras(tmp_path, paths, size=[640, 480])
    assert np.allclose([left.camera.K, right.camera.K], [P1[:, :3], P2[:, :3]])
    assert np.allclose(right.rig_from_camera, rigid(translation=(np.linalg.norm(T_M), 0, 0)))


def test_a_later_size_rescales_and_an_earlier_one_gives_way(tmp_path):
    path = ros_file(tmp_path / "cam.yaml")
    side = {"name": "side", "fov": 70, "size": None, "rig_from_camera": np.eye(4).tolist()}
    assert make_recipe(tmp_path, camera={"size": [320, 240], "rig": side}).camera.members[1].camera.width == 320
    make_recipe(tmp_path, camera={"size": [960, 540], "fov": 50})
    settings = [f"camera.calibration={path}", "camera.images=raw"]
    assert posefall.load_recipe(tmp_path / "recipe.yaml", settings).camera.lens.width == 640
    half = posefall.load_recipe(tmp_path / "recipe.yaml", ["camera.size=[320,240]", *settings]).camera.lens
    assert (half.fx, half.cx, half.distortion.coefficients[0]) == (305.25, 160.875, -0.21)


@pytest.mark.parametrize(
    ("entries", "keys", "message"),
    [
        ({"camera_matrix": K.T}, {}, "a.yml, line .*camera_matrix: .*is it transposed"),
        ({"camera_matrix": K + np.diag([3, 0], 1)}, {}, "has a skew"),
        ({"camera_matrix": K[:2]}, {}, "camera_matrix: has 6 numbers, and needs 9"),
        ({"matrix": K}, {}, "camera_matrix: is missing"),
        ({"camera_matrix": K}, {"size": [640, 360]}, "camera.size: is not the shape of the calibration's 640x480"),
        ({"camera_matrix": K, "dist": D[:, :4]}, {"images": "raw"}, "has four coefficients"),
        ({"camera_matrix": K, "dist": D * 9}, {"images": "raw"}, "the distortion folds back"),
        ({"M1": K, "M2": K2, "R": R, "T": T_M}, {}, "save P1 and P2"),
        ({"camera_matrix": K, "lens": D}, {"images": "raw"}, "distortion_coefficients: is missing"),
        ({"camera_matrix": K, "binning_x": 2}, {}, "binning_x: makes the pictures other"),
        (
            {"M1": K, "M2": K2, "D1": D, "D2": D2, "R": R, "T": T_M * 40},
            {"images": "raw"},
            "baseline of 4.8.* in no clear unit",
        ),
    ],
)
def test_a_doubtful_calibration_is_refused(tmp_path, entries, keys, message):
    with pytest.raises(InputError, match=f"recipe.yaml, line .*{message}"):
        cameras(tmp_path, opencv_file(tmp_path / "a.yml", image_width=640, image_height=480, **entries), **keys)


def test_opencvs_xml_is_its_yaml(tmp_path):
    entries = {"image_width": 640, "image_height": 480, "camera_matrix": K, "distortion_coefficients": D}
    xml, yaml = (
        cameras(tmp_path, opencv_file(tmp_path / name, **entries), images="raw") for name in ("a.xml", "a.yml")
    )
    assert xml[0].camera == yaml[0].camera


def test_a_size_that_a_file_without_one_cannot_have_had_is_refused(tmp_path):
    with pytest.raises(InputError, match="does not look as if it were for 320x240"):
        cameras(tmp_path, opencv_file(tmp_path / "a.yml", camera_matrix=K), size=[320, 240])


def test_init_fits_the_bin_to_small_parts_and_keeps_them_metal(tmp_path):
    trimesh.creation.cylinder(0.001, 0.005).export(tmp_path / "screw.stl")
    assert cli("init", "bin_picking", "--objects", "screw.stl", cwd=tmp_path).returncode == 0
    recipe = posefall.load_recipe(tmp_path / "recipe.yaml")
    assert recipe.layout.container.size == (0.024, 0.018, 0.009)
    assert recipe.camera.pose.world_from_camera[2][3] == 0.042
    assert recipe.objects[0].material.metallic.low == 1


def test_init_writes_the_users_parts_and_camera_into_a_recipe_that_runs(tmp_path):
    (tmp_path / "my parts").mkdir()
    for name in ("tea_box.obj", "tea_box.mtl", "tea_box.jpg", "../parts/bracket.stl"):
        (tmp_path / "my parts" / (HOUSEHOLD / name).name).write_bytes((HOUSEHOLD / name).read_bytes())
    path = ros_file(tmp_path / "cam.yaml")
    assert cli("init", "--objects", "my parts", "--calibration", "cam.yaml", cwd=tmp_path).returncode == 0
    text = (tmp_path / "recipe.yaml").read_text()
    assert '- {path: "my parts/bracket.stl", id: 1, unit: mm}  # 70.0 x 50.0 x 56.0 mm, inferred' in text
    recipe = posefall.load_recipe(tmp_path / "recipe.yaml", ["scenes=1", "views=1", "camera.size=[160,120]"])
    assert next(posefall.generate(recipe, tmp_path / "out").frames()).K[0, 0] == pytest.approx(0.9 * 610.5 / 4)
    ros_file(path, K2)
    with pytest.raises(InputError, match="the files of the calibration have changed"):
        posefall.generate(
            posefall.load_recipe(tmp_path / "recipe.yaml", ["scenes=1", "views=1", "camera.size=[160,120]"]),
            tmp_path / "out",
        )
