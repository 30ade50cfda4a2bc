import json
import re
import shutil
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image

import posefall
from posefall import InputError
from posefall.report.cautions import cautions
from posefall.report.statistics import gather_statistics
from support import cli

HOSTILE = '</style><script>alert("{{ 7 * 7 }}")</script><img src=x onerror=alert(1)>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts.append(text.strip())


@pytest.fixture
def copy(dataset, tmp_path):
    return shutil.copytree(dataset.root, tmp_path / "copy")


def test_the_page_has_every_layer_and_fetches_nothing(copy):
    assert cli("report", copy).stdout == f"{copy / 'report.html'}\n"
    page = Page(copy / "report.html")
    switches = [attributes["id"] for tag, attributes in page.tags if tag == "input"]
    assert switches == [f"show-{layer}" for layer in ("picture", "depth", "stereo", "masks", "cuboids", "names")]
    links = [value for _, attributes in page.tags for name, value in attributes.items() if name in ("src", "href")]
    assert len(links) > 30
    assert all(link.startswith(("data:image/", "#")) for link in links)
    assert {"tracing", "Yaw (azimuth)", "Centroid in the picture", "tea_box"} <= set(page.texts)


def test_names_stay_text(copy, tmp_path):
    info = json.loads((copy / "models/models_info.json").read_text())
    for entry in info.values():
        entry["name"] = HOSTILE
    (copy / "models/models_info.json").write_text(json.dumps(info))
    root = copy.rename(tmp_path / "<img src=x>")
    page = Page(posefall.write_report(posefall.open_dataset(root)))
    assert {HOSTILE, "<img src=x>"} <= set(page.texts)
    assert not [tag for tag, attributes in page.tags if tag == "script" or attributes.get("src") == "x"]


def test_the_statistics_are_those_of_the_stored_labels(dataset):
    found = gather_statistics(dataset)
    for obj_id, sightings in found.objects.items():
        pairs = [(frame, one) for frame in dataset.frames(camera="") for one in frame.instances if one.obj_id == obj_id]
        seen = [(frame, one) for frame, one in pairs if one.info["px_count_visib"]]
        assert (sightings.poses, sightings.visibility.tolist()) == (
            len(pairs),
            [one.info["visib_fract"] for _, one in seen],
        )
        angles = [[one.viewpoint[key] for key in ("azimuth", "elevation", "inplane")] for _, one in seen]
        assert np.allclose((sightings.angles_deg - angles + 1) % 360, 1, atol=1e-3)
        centres = [frame.camera.project(one.camera_from_model[:3, 3]) + 0.5 for frame, one in seen]
        assert np.allclose(sightings.centroid * (200, 260), centres, atol=0.01)
    # The bowl looks the same from all round, so what it has of the sphere is whole rings.
    assert set(np.count_nonzero(found.objects[3].coverage, axis=1)) - {0} == {12}


def test_each_warning_appears_only_with_its_cause(dataset, copy):
    def warnings(root):
        opened = posefall.open_dataset(root)
        return "\n".join(cautions(opened, gather_statistics(opened)))

    causes = (
        "Never seen: ghost",
        r"1 of 7 sampled frames are dark, such as \S+000001",
        "washed out",
        "cannot be read",
        "unfinished",
    )
    assert "Uncovered viewpoints" in warnings(dataset.root)
    assert not any(re.search(cause, warnings(dataset.root)) for cause in causes)
    info = json.loads((copy / "models/models_info.json").read_text())
    (copy / "models/models_info.json").write_text(json.dumps(info | {"50": info["1"] | {"name": "ghost"}}))
    for name, grey in (("000001", 5), ("000002", 250)):
        Image.new("RGB", (200, 260), (grey,) * 3).save(copy / f"train_pbr/000000/rgb/{name}.jpg")
    (copy / "train_pbr/000000/rgb/000000.jpg").write_bytes(b"")
    (copy / "manifest.json").write_text(json.dumps(dataset.manifest | {"complete": False}))
    assert all(re.search(cause, warnings(copy)) for cause in causes)
    assert posefall.write_report(posefall.open_dataset(copy)).exists()


def test_a_real_dataset_with_only_poses_is_reported_without_writing_to_it(dataset, tmp_path):
    lacking = ("mask*", "depth*", "manifest.json", "scene_gt_*", "*_right*")
    shutil.copytree(dataset.root, tmp_path / "real", ignore=shutil.ignore_patterns(*lacking))
    assert cli("report", "real", cwd=tmp_path).stdout == "report.html\n"
    page = Page(tmp_path / "report.html")
    assert "Not stated" in page.texts
    assert [attributes["id"] for tag, attributes in page.tags if tag == "input"][:2] == ["show-picture", "show-masks"]


def test_another_programs_page_is_not_overwritten(copy):
    (copy / "report.html").write_text("mine")
    with pytest.raises(InputError, match="is not a Posefall report"):
        posefall.write_report(posefall.open_dataset(copy))
    assert (copy / "report.html").read_text() == "mine"
