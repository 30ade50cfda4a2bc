import json
import shutil

import pytest
import trimesh

import posefall
from posefall import InputError, bundle
from posefall.dataset.claims import WHOLE, Shard, claimed
from posefall.dataset.finishing import is_finished
from posefall.runner.gathering import load_assets
from support import BOTH_CAMERAS, cli, contents, make_recipe

# With 40 views a chunk holds two scenes.
MANY_CHUNKS = {
    "views": 40,
    "splits": {"train": 1},
    "camera": {"size": [32, 24]},
    "layout": {"kind": "scatter", "count": 1},
}


def test_growing_resuming_and_more_workers_give_the_dataset_of_one_run(tmp_path):
    whole = posefall.generate(make_recipe(tmp_path, scenes=5, **MANY_CHUNKS), tmp_path / "whole", workers=2).root
    grown = posefall.generate(make_recipe(tmp_path, scenes=3, **MANY_CHUNKS), tmp_path / "grown").root
    kept = grown / "train_pbr/000000/rgb/000000.jpg"
    written = kept.stat().st_mtime_ns
    posefall.generate(make_recipe(tmp_path, scenes=5, **MANY_CHUNKS), grown)
    assert kept.stat().st_mtime_ns == written
    assert contents(grown) == contents(whole)
    assert posefall.verify(grown).problems == []


@pytest.mark.slow
def test_a_changed_recipe_or_asset_is_named_and_replace_keeps_what_is_not_ours(tmp_path):
    trimesh.creation.box([0.1, 0.1, 0.05]).export(tmp_path / "a.stl")
    out = posefall.generate(make_recipe(tmp_path, objects="a.stl", scenes=2), tmp_path / "out").root
    (out / "notes.txt").write_text("mine")
    (out / "models/best.pt").write_text("mine")
    before = contents(out)
    with pytest.raises(InputError, match=r"seed was 0 and is now 4.*--replace"):
        posefall.generate(make_recipe(tmp_path, objects="a.stl", scenes=2, seed=4), out)
    with pytest.raises(InputError, match="can only grow"):
        posefall.generate(make_recipe(tmp_path, objects="a.stl", scenes=1), out)
    (tmp_path / "moved").mkdir()
    shutil.copy(tmp_path / "a.stl", tmp_path / "moved")
    posefall.generate(make_recipe(tmp_path, objects="moved/a.stl", scenes=2), out)
    trimesh.creation.box([0.1, 0.1, 0.06]).export(tmp_path / "a.stl")
    with pytest.raises(InputError, match=r"files of object 1 \(a\) have changed"):
        posefall.generate(make_recipe(tmp_path, objects="a.stl", scenes=2), out)
    with pytest.raises(InputError, match="does not exist"):
        posefall.generate(make_recipe(tmp_path, objects="typo.stl"), out, replace=True)
    assert contents(out) == before
    posefall.generate(make_recipe(tmp_path, objects="a.stl", output={"image": "png"}), out, replace=True)
    assert (out / "notes.txt").read_text() == (out / "models/best.pt").read_text() == "mine"
    assert (out / "train/000000/rgb/000001.png").exists()
    assert not (out / "train_pbr").exists()
    assert posefall.verify(out).problems == []


def test_a_picture_that_is_cut_short_is_named_before_any_work(tmp_path):
    whole = next(bundle.BACKGROUNDS.glob("*.jpg")).read_bytes()
    (tmp_path / "a.jpg").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"a\.jpg is not a readable picture"):
        load_assets(make_recipe(tmp_path, background={"kind": "photo", "path": "a.jpg"}))


def test_a_chunk_that_growth_takes_from_train_is_dropped(dataset, tmp_path):
    out = shutil.copytree(dataset.root, tmp_path / "out")
    fewer = {place: count for place, count in dataset.manifest["chunks"].items() if not place.startswith("train")}
    with claimed(out, dataset.manifest | {"chunks": fewer}, False):
        assert posefall.open_dataset(out).splits == ["val", "test"]


def test_replace_is_refused_when_it_would_delete_the_recipes_own_models(dataset, tmp_path):
    out = shutil.copytree(dataset.root, tmp_path / "out")
    with pytest.raises(InputError, match="would delete"):
        posefall.generate(make_recipe(tmp_path, objects=out / "models"), out, replace=True)
    assert contents(out) == contents(dataset.root)


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
@pytest.mark.parametrize("replace", [False, True])
def test_a_folder_that_holds_something_else_is_never_touched(tmp_path, name, replace):
    out = tmp_path / "out"
    out.mkdir()
    (out / name).write_text('{"name": "mine"}')
    with pytest.raises(InputError, match="holds something other than a Posefall dataset"):
        posefall.generate(make_recipe(tmp_path), out, replace=replace)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [(name, '{"name": "mine"}')]


def test_only_different_shards_of_one_run_share_a_folder(dataset, tmp_path):
    manifest = dataset.manifest
    with claimed(tmp_path, manifest, False, Shard(1, 3)) as work:
        with claimed(tmp_path, manifest, False, Shard.parse("3/3")):
            assert work.is_dir()
        for shard, replace in ((Shard(1, 3), False), (Shard(0, 2), False), (WHOLE, False), (Shard(2, 3), True)):
            with pytest.raises(InputError, match="another run is writing"), claimed(tmp_path, manifest, replace, shard):
                pass
    assert not (tmp_path / ".work").exists()
    for text in ("4/3", "0/0", "1", "-1/2", "a/b"):
        with pytest.raises(InputError, match="a shard is I/N"):
            Shard.parse(text)


def test_a_finished_dataset_starts_no_blender_and_is_verified_again_only_when_touched(dataset, tmp_path):
    out, recipe = shutil.copytree(dataset.root, tmp_path / "out"), make_recipe(tmp_path, **BOTH_CAMERAS)
    assert "frames" in cli("verify", out, "--if-changed").stdout
    posefall.generate(recipe, out, worker_command=["no such program"])
    assert "unchanged" in cli("verify", out, "--if-changed").stdout
    (out / "camera.json").write_text("{}")
    assert cli("verify", out, "--if-changed").returncode == 1
    (out / "coco/val.json").unlink()
    assert not is_finished(out, dataset.manifest)


def test_labels_are_the_same_under_both_engines(tmp_path):
    made = [
        contents(posefall.generate(make_recipe(tmp_path, renderer={"engine": engine}), tmp_path / engine).root)
        for engine in ("cycles", "eevee")
    ]
    assert {name.split("/")[-2] for name in made[0] if made[0][name] != made[1][name]} == {"rgb"}
    assert posefall.verify(tmp_path / "eevee").problems == []


def test_a_fall_and_scenes_without_objects_verify(tmp_path):
    layout = {"count": {"choice": [0, 3]}, "capture": {"falling": {"rate": 5, "seconds": 0.6}}}
    objects = ["bundled:household/tea_box.obj", {"path": "bundled:household/mug.obj", "count": 0}]
    recipe = make_recipe(tmp_path, scenes=5, layout=layout, objects=objects, lights={"exposure": -7})
    dataset = posefall.generate(recipe, tmp_path / "out")
    coco = json.loads((dataset.chunks["train"][0] / "scene_gt_coco.json").read_text())
    assert [one["id"] for one in coco["categories"]] == [1, 2]
    assert {len(frame.instances) for frame in dataset.frames()} == {0, 3}
    verdict = posefall.verify(dataset.root)
    assert (verdict.problems, verdict.frames, verdict.dark_frames) == ([], 15, 15)
