"""Recipes, commands and scenes that several test files use."""

import hashlib
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import posefall
from posefall import bundle
from posefall.plan.compose import compose_scene
from posefall.runner.gathering import load_assets

REPOSITORY = Path(__file__).resolve().parents[1]
HOUSEHOLD, PARTS = bundle.MODELS / "household", bundle.MODELS / "parts"

TINY = {
    "scenes": 1,
    "views": 2,
    "objects": ["bundled:household/tea_box.obj", "bundled:household/mug.obj"],
    "layout": {"count": 3},
    "distractors": None,
    "camera": {"size": [160, 120]},
    "renderer": {"quality": "draft"},
}

# With 51 views a chunk holds one scene.
CHUNKS = {"scenes": 5, "views": 51, "splits": {"train": 1}, "layout": {"count": 1}, "camera": {"size": [32, 24]}}

BOTH_CAMERAS = {
    "scenes": 4,
    "views": 2,
    "splits": {"train": 0.5, "val": 0.25, "test": 0.25},
    "objects": [
        "bundled:household/tea_box.obj",
        "bundled:household/mug.obj",
        {"path": "bundled:household/bowl.obj", "symmetry": [{"axis": "z", "order": "continuous"}]},
        {"path": "bundled:parts/nut.stl", "id": 9, "symmetry": [{"axis": "z", "order": 6}]},
    ],
    "layout": {"count": 6},
    "distractors": {"count": 2},
    "camera": {
        "size": [200, 260],
        "intrinsics": {"fx": 300, "fy": 330, "cx": 91.3, "cy": 140.8},
        "stereo": {"baseline": 0.05},
        "sphere": {"roll": [-30, 30]},
    },
    "renderer": {"quality": "standard"},
}


def write_recipe(folder, **keys):
    path = folder / "recipe.yaml"
    path.write_text(json.dumps(TINY | keys, default=str, indent=1))
    return path


def make_recipe(folder, **keys):
    return posefall.load_recipe(write_recipe(folder, **keys))


def plan(recipe, number=0, split="train"):
    from posefall.blender.physics import BulletPhysics

    return compose_scene(recipe, load_assets(recipe), split, number, BulletPhysics())


def run(*command, cwd=None, **environment):
    environment = os.environ | {name: str(value) for name, value in environment.items()}
    return subprocess.run(
        list(map(str, command)), capture_output=True, text=True, cwd=cwd, env=environment, timeout=1200
    )


def cli(*arguments, **options):
    return run(sys.executable, "-m", "posefall", *arguments, **options)


def started(*arguments):
    """The command, with its messages in a pipe. A test runner may have been told to ignore Ctrl-C."""
    command, heed = [sys.executable, "-m", "posefall", *map(str, arguments)], (signal.SIGINT, signal.SIG_DFL)
    return psutil.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(*heed))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def contents(root):
    """A hash of each file that does not record times."""
    timed = ("manifest.json", "chunk.json", "blender.log", ".lock", ".verified")
    files = [
        path for path in root.rglob("*") if path.is_file() and path.name not in timed and not path.match("obj_*.json")
    ]
    return {path.relative_to(root).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def psnr(a, b):
    return 10 * np.log10(255**2 / np.mean((a.astype(float) - b) ** 2))


def hub_folder(name):
    from huggingface_hub import snapshot_download

    try:
        return snapshot_download(name, allow_patterns=["config.json", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
