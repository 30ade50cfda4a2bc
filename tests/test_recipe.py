import numpy as np
import pytest

from posefall import InputError, load_recipe
from posefall.recipe.distributions import parse
from posefall.recipe.schema import Splits
from support import REPOSITORY

BASE = "objects: meshes\n"


def load(folder, text, *settings, name="recipe.yaml"):
    (folder / name).parent.mkdir(exist_ok=True)
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_recipe(folder / name, settings)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("camera:\n  szie: [1, 2]", r"line 3: camera.szie: unknown key; did you mean `size`\?"),
        ("camera:\n  sphere:\n    distance: [2, 1]", r"line 4: camera.sphere.distance: .*reversed; write \[1, 2\]"),
        ("seed: 1\nseed: 2", "line 3: seed: is given twice"),
        ("scenes: many", "line 2: scenes: must be a valid integer"),
        ("scenes: true", "line 2: scenes: must be a number"),
        ("layout: {count: [1.5, 3]}", "layout.count: 1.5 is not a whole number"),
        ("layout: {kind: upright, capture: falling}", "layout.capture: applies to kind drop"),
        ("lights: {exposure: .nan}", "lights.exposure: nan is not a number"),
        ("lights: {hdri: {strength: {log: [0, 1]}}}", "lights.hdri.strength: a log range must lie above 0"),
        ("renderer: {engine: povray}", "renderer.engine: must be 'cycles' or 'eevee'"),
        ("renderer: {quality: draft, samples: 4}", "`quality` and `samples` exclude each other"),
        ("splits: {train: 0.5, val: 0.1}", "line 2: splits: the shares add up to 0.6"),
        ("background: {kind: photo, scenes: [1]}", "background.scenes: picks from a `dataset`"),
        ("background: {kind: photo, path: a, dataset: b}", "`path` and `dataset` exclude each other"),
        ("layout: {kind: replay}", "layout.dataset: is required for replay"),
        ("layout: {kind: dorp, count: 3}", "layout.kind: must be 'drop'"),
        ("background: {kind: rooom, size: 3}", "kind: must be 'room'"),
        ("layout: {kind: single, count: 3}", "layout.count: applies to kind drop"),
        ("layout: {kind: single}\nbackground: room", "line 3: background: must be of kind photo"),
        ("layout: {kind: single}\noutput: {formats: [crops, coco]}", r"output.formats: must be \[crops\]"),
        ("layout: {kind: single}\ncamera: {stereo: {}}", "camera.stereo: does not go with"),
        ("output: {formats: crops}", "`crops` needs `layout.kind: single`"),
        ("splits: {val: {locations: [sink]}}", "splits.val: holds out locations, which only a blend"),
        ("splits: {train: 1, val: {locations: [sink]}}", "leave no scenes for held-out locations"),
        ("background:\n- kind: room\n- {kind: ground, size: 3}", r"line 4: background\[1\].size: applies to kind room"),
        ("camera: {size: [99999, 10]}", r"camera.size\[0\]: must be less than or equal to 8192"),
        ("camera: {size: [640]}", "camera.size: has too few values"),
        ("camera: {intrinsics: {fx: 500, fy: 500, cx: 1}}", "camera.intrinsics.cy: is required"),
        ("camera: {sphere: {elevation: [-10, 40]}}", "camera.sphere.elevation: reaches below the floor"),
        ("camera: {pose: {world_from_camera: [2,0,0,0, 0,1,0,0, 0,0,1,1, 0,0,0,1]}}", "is not a rigid pose"),
        ("labels: {viewpoint: {bin: 7}}", "must divide 180"),
        ("camera:\n\tfov: 3", "line 3: not valid YAML.*spaces"),
        ("camera: {size: [1, 2\nseed: 1\n", "line 2: not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "line 2: the tag .* is not allowed"),
        ("extends: recipe.yaml", "extends: goes round in a circle"),
        ("extends: nowhere.yaml", "line 2: extends: .*nowhere.yaml does not exist"),
        ("x: &a [*a]", "unfolds to over"),
        ("#" * 1_000_001, "is larger than"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named_with_its_file_line_and_key(tmp_path, text, message):
    with pytest.raises(InputError, match=f"recipe.yaml.*{message}"):
        load(tmp_path, BASE + text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs at least `objects"),
        ("seed: 1", "objects: is required"),
        ("objects:\n- path: a\n  material: stel", r"line 3: objects\[0\].material: .*did you mean `steel`"),
        (
            "objects:\n- path: a\n  symmetry:\n  - {axis: w, order: 2}",
            r"line 4: objects\[0\].symmetry\[0\].axis: must be x",
        ),
        ("objects:\n- path: a\n  origin: {translat: [0, 0, 1]}", r"origin.translat: unknown key; did you mean"),
        (b"objects: caf\xe9", "save it as UTF-8"),
    ],
)
def test_mistakes_about_objects(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_people_save_it_equals_a_clean_one(tmp_path, encoding):
    clean = load(tmp_path, "objects: [{path: a/b}]\nrenderer: {engine: eevee}\ncamera: {stereo: {baseline: 0.001}}")
    messy = "---\r\nobjects: a\\b  # é\r\nrenderer: {engine: EEVEE}\r\ncamera: {stereo: {baseline: 1e-3}}\r\n"
    assert load(tmp_path, messy.encode(encoding)).model_dump() == clean.model_dump()


def test_layers_merge_maps_replace_lists_and_keep_paths_relative_to_their_file(tmp_path, monkeypatch):
    base = "objects: a\nlayout: {count: 4, capture: falling}\nlights: {hdri: {path: sky, strength: {log: [1, 2]}}}"
    load(tmp_path, base, name="base/base.yaml")
    monkeypatch.chdir(tmp_path / "base")
    text = "extends: base/base.yaml\nobjects: [b, c]\nlayout: {mix: same}\nlights: {hdri: {strength: {choice: [3]}}}"
    recipe = load(tmp_path, text, "background.textures=wood", "objects.1.unit=mm")
    assert [(entry.path, entry.unit) for entry in recipe.objects] == [
        ((tmp_path / "b",), None),
        ((tmp_path / "c",), "mm"),
    ]
    assert (recipe.layout.count.high, recipe.layout.mix, recipe.view_count) == (4, "same", 20)
    assert (recipe.lights.hdri.path, recipe.lights.hdri.strength.low) == ((tmp_path / "base/sky",), 3)
    assert recipe.background[0].textures == (tmp_path / "base/wood",)
    assert load(tmp_path, text, "layout.kind=upright").layout.count.high == 10


def test_alternatives_replace_one_another_and_a_later_size_rescales_k(tmp_path):
    text = (
        BASE
        + "renderer: {quality: draft}\ncamera: {size: [640, 480], intrinsics: {fx: 600, fy: 500, cx: 320, cy: 240}}"
    )
    smaller = load(tmp_path, text, "camera.size=[320,120]", "renderer.samples=7")
    assert smaller.camera.lens.K.tolist() == [[300, 0, 159.75], [0, 125, 59.625], [0, 0, 1]]
    assert smaller.renderer.samples == 7
    assert load(tmp_path, text, "camera.fov=90").camera.lens.fx == pytest.approx(320)
    own = load(tmp_path, text, "camera.intrinsics={fx: 90, fy: 80, cx: 50, cy: 40}", "camera.size=[100,80]")
    assert own.camera.lens.K.tolist() == [[90, 0, 50], [0, 80, 40], [0, 0, 1]]


def test_a_mistake_is_blamed_on_the_layer_that_made_it(tmp_path):
    (tmp_path / "base.yaml").write_text(BASE + "\nviews: 0")
    with pytest.raises(InputError, match=r"base.yaml, line 3: views"):
        load(tmp_path, "extends: base.yaml")
    with pytest.raises(InputError, match=r"^--set camera.fvo=3: camera.fvo: unknown key"):
        load(tmp_path, BASE, "camera.fvo=3")


@pytest.mark.parametrize(
    ("written", "median", "low", "high"),
    [
        (3, 3, 3, 3),
        ([2, 4], 3, 2, 4),
        ({"log": [1, 100]}, 10, 1, 100),
        ({"normal": [0, 1]}, 0.674, 0, 4),
        ({"choice": [9, 1, 5]}, 5, 1, 9),
    ],
)
def test_distributions_have_their_median_and_keep_their_limits(written, median, low, high):
    rng, distribution = np.random.default_rng(0), parse(written, 0, 1000)
    draws = [distribution.draw(rng) for _ in range(4000)]
    assert np.median(draws) == pytest.approx(median, rel=0.08)
    assert low <= min(draws) <= max(draws) <= high


def test_counts_are_even_over_both_ends():
    rng = np.random.default_rng(0)
    tally = np.bincount([parse([2, 4], 0, 9).draw_count(rng) for _ in range(3000)])
    assert np.allclose(tally, [0, 0, 1000, 1000, 1000], atol=90)


def test_splits_are_whole_scenes_rounded_towards_train():
    assert Splits(train=0.9, val=0.1).counts(9) == {"train": 9}
    assert Splits(val=0.29, test=0.1).counts(100) == {"train": 61, "val": 29, "test": 10}


@pytest.mark.parametrize("seed", range(4))
def test_a_damaged_recipe_loads_or_is_refused_but_never_crashes(tmp_path, seed):
    rng = np.random.default_rng(seed)
    sound = (REPOSITORY / "recipes/quickstart.yaml").read_text()
    refused = 0
    for _ in range(40):
        at = rng.integers(len(sound))
        scrap = rng.choice(
            ["", "[", "]", "{", ": ", "\n", "- ", "null", "-1", "*", "&a ", "!", "1e999", "true", "[]", "{}"]
        )
        try:
            load(tmp_path, sound[:at] + scrap + sound[at + rng.integers(8) :])
        except InputError as error:
            refused += "recipe.yaml" in str(error)
    assert refused > 10


def test_a_map_merges_into_a_short_form(tmp_path):
    (tmp_path / "base.yaml").write_text(
        "objects: {path: a, material: steel}\nbackground: ground\nlights: {hdri: [a, b]}"
    )
    recipe = load(
        tmp_path,
        "extends: base.yaml\nbackground: {tile: 2}",
        "objects.material.roughness=0.3",
        "lights.hdri.strength=1",
    )
    assert (recipe.objects[0].material.metallic.low, recipe.objects[0].material.roughness.high) == (1, 0.3)
    assert (recipe.background[0].kind, len(recipe.lights.hdri.path)) == ("ground", 2)


def test_settings_are_one_layer_in_any_order(tmp_path):
    text = BASE + "splits: {train: 0.9, val: 0.1}\ncamera: {intrinsics: {fx: 600, fy: 600, cx: 320, cy: 240}}"
    settings = [
        "layout.count=5",
        "layout.kind=upright",
        "splits.train=0.75",
        "splits.test=0.25",
        "camera.size=[640,480]",
    ]
    for order in (settings, settings[::-1]):
        recipe = load(tmp_path, text, *order)
        assert (recipe.layout.count.high, recipe.splits.counts(4), recipe.camera.lens.fx) == (
            5,
            {"train": 3, "test": 1},
            600,
        )
    with pytest.raises(InputError, match="needs the `size`"):
        load(tmp_path, text)
