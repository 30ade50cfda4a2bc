"""Edits to a recipe's text, as the panel makes them."""

import copy
import random
import re

import pytest
from addon.settings import KEYS

import posefall
from posefall import InputError, bundle
from posefall.recipe.controls import controls_for, values_of
from posefall.recipe.editing import with_edits
from posefall.recipe.rewriting import data_of, rewritten

TEXT = """\
# Heading
scenes:   6  # how many
objects:
- path: a.stl   # the first
  unit: mm
- b.stl
# About the camera
camera:
    fov: 55   # wide
    sphere: { elevation: [20, 75] , roll: 0 }

    # The second eye
    stereo:
lights:
  hdri: maps/
"""


@pytest.mark.parametrize(
    ("edits", "changes"),
    [
        ({"scenes": "12"}, {"6  #": "12  #"}),
        ({"seed": "3"}, {"maps/\n": "maps/\nseed: 3\n"}),
        ({"camera.sphere.elevation": "[20, 60.5]"}, {"75": "60.5"}),
        ({"camera.sphere.azimuth": "0"}, {"roll: 0": "roll: 0, azimuth: 0"}),
        ({"camera.stereo.baseline": "0.1"}, {"stereo:": "stereo: {baseline: 0.1}"}),
        (
            {"camera.calibration": '"a: b.yaml"'},
            {"    fov: 55   # wide\n": "", "stereo:": "stereo:\n    calibration: 'a: b.yaml'"},
        ),
        ({"lights.hdri.strength": "1"}, {"maps/": "{path: maps/, strength: 1}"}),
        ({"lights.hdri": "null"}, {"maps/": "null"}),
        ({"objects.unit": "cm"}, {"mm": "cm", "b.stl": "{path: b.stl, unit: cm}"}),
        ({"objects.path": "parts"}, {"- path: a.stl   # the first\n  unit: mm\n- b.stl": "  path: parts"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_changes_nothing_else(edits, changes, newline):
    expected = TEXT
    for old, new in changes.items():
        expected = expected.replace(old, new)
    assert with_edits(TEXT.replace("\n", newline), edits, "r.yaml") == expected.replace("\n", newline)


def test_another_kind_keeps_what_still_applies():
    text = "layout: {kind: drop, count: 3, capture: falling}\nbackground: [{kind: room, size: 3, tile: 1}, photo]\n"
    edited = with_edits(text, {"layout.kind": "upright", "background.kind": "ground"}, "r.yaml")
    assert edited == "layout: {kind: upright, count: 3}\nbackground: {kind: ground, tile: 1}\n"


def test_turning_off_what_is_inherited_says_null():
    text = "extends: base.yaml\ncamera: {fov: 50, stereo: {}}"
    assert with_edits(text, {"camera.stereo": "null"}, "r.yaml") == text.replace("{}", "null")


def edited(folder, text, **edits):
    edits = {key.replace("__", "."): value for key, value in edits.items()}
    return posefall.load_recipe(folder / "r.yaml", text=with_edits(text, edits, str(folder / "r.yaml")))


def test_an_edit_reaches_what_is_inherited_or_implied(tmp_path):
    mixed = edited(tmp_path, "extends: bundled:falling_things_mixed.yaml", objects__unit="m", background__path="null")
    assert [(entry.path, entry.unit) for entry in mixed.objects] == [((bundle.MODELS / "household",), "m")]
    assert [(one.kind, one.path) for one in mixed.background] == [("blend", ())]
    quickstart = edited(tmp_path, "extends: bundled:quickstart.yaml", background__textures="maps")
    assert [(one.kind, one.textures) for one in quickstart.background] == [
        (kind, (tmp_path / "maps",)) for kind in ("room", "ground")
    ]
    crops = edited(tmp_path, "objects: a.stl\nlayout: {kind: single}", background__path="photos")
    assert (crops.background[0].kind, crops.background[0].path) == ("photo", (tmp_path / "photos",))
    for edit in ({"objects__unit": "mm"}, {"layout__kind": "drop"}):
        assert edited(tmp_path, "layout: {kind: replay, dataset: lmo}", **edit).objects[0].path == (tmp_path / "lmo",)


def test_another_size_keeps_the_field_of_view(tmp_path):
    path = bundle.RECIPES / "bop_pbr.yaml"
    expected = posefall.load_recipe(path, ["camera.size=[320,240]"]).camera.lens.K
    assert pytest.approx(expected) == edited(tmp_path, path.read_text(), camera__size="[320, 240]").camera.lens.K


def test_a_value_that_an_anchor_shares_is_left_alone():
    text = "lights:\n  exposure: &range [0, 1]\n  ambient: *range\n"
    assert with_edits(text, {"lights.hdri": "null"}, "r.yaml") == text + "  hdri: null\n"
    for key in ("lights.exposure", "lights.ambient"):
        with pytest.raises(InputError, match="YAML anchor"):
            with_edits(text, {key: "2"}, "r.yaml")


@pytest.mark.parametrize("recipe", sorted(bundle.RECIPES.glob("*.yaml")), ids=lambda path: path.stem)
def test_random_changes_come_out_as_asked_and_keep_the_comments_between_lines(recipe):
    rng, text = random.Random(recipe.stem), recipe.read_text()
    for _ in range(12):
        data = holder = copy.deepcopy(data_of(text, "r"))
        key = rng.choice(list(data))
        while isinstance(holder[key], dict) and holder[key] and rng.random() < 0.7:
            holder, key = holder[key], rng.choice(list(holder[key]))
        if rng.random() < 0.25 and len(holder) > 1:
            del holder[key]
        else:
            holder[rng.choice([key, "extra"])] = rng.choice([None, 1.5, "a #b", [1, 2, 3], {"x": {"y": []}}, {}, "1"])
        headings = re.findall(r"(?m)^#.*", text)
        text = rewritten(text, data, "r")
        assert data_of(text, "r") == data
        assert re.findall(r"(?m)^#.*", text) == headings


def test_controls_have_the_schemas_kinds_limits_and_words():
    controls = controls_for(KEYS)
    assert all(control["tooltip"] and "`" not in control["tooltip"] for control in controls.values())
    facts = {key: [one.get(name) for name in ("kind", "least", "most", "optional")] for key, one in controls.items()}
    assert facts["camera.sphere.elevation"] == ["range", -90, 90, False]
    assert facts["camera.size"] == ["vector", 16, 8192, True]
    assert facts["scenes"] == ["number", 1, 1_000_000, False]
    assert facts["camera.calibration"] == ["path", None, None, True]
    assert facts["camera.stereo"] == ["section", None, None, True]
    assert controls["renderer.engine"]["choices"] == ["cycles", "eevee"]


def test_values_are_those_in_force_and_only_those_that_apply():
    values = values_of(posefall.load_recipe(bundle.RECIPES / "bin_picking.yaml"), KEYS)
    assert (values["objects.path"], values["objects.material"]) == ("bundled:parts", "steel")
    assert (values["layout.count"], values["lights.lamps.kelvin"]) == ([10, 60], [3000, 7500])
    assert not {"distractors.count", "background.light", "layout.per_object", "camera.sphere.roll"} & set(values)
