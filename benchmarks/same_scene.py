"""Times a fall in an environment, and metal parts in a bin, beside BlenderProc on frames of the very same scenes.

POSEFALL_DATA names the folder with meshes/ycbv and meshes/tless. POSEFALL_BLEND_PEER is a command that is given a JSON
file: a `blend`, `size`, `K`, the camera's `matrix`, the `labelled` objects' names, and `bounces` or null for its own.
It renders that with 50 samples and BOP output, saves the denoised linear picture as `out`, a .npy file, and prints a
JSON line with the seconds of its `render` and `labels_and_files`. Without it, only Posefall is measured.
"""

import hashlib
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import bpy
import click
import numpy as np

import posefall
from measuring import data_option, peer_timings, placed_recipe, psnr, timed_generate
from posefall.blender.physics import BulletPhysics
from posefall.blender.showroom import BODY_INDEX, Showroom
from posefall.blender.tracer import Tracer
from posefall.cache import cache_folder
from posefall.dataset.coverage import owners_of
from posefall.machine import usable_cores
from posefall.picture.develop import develop
from posefall.picture.exposure import Exposure
from posefall.picture.toning import shown
from posefall.plan.compose import compose_scene
from posefall.plan.scene import Scene
from posefall.recipe.schema import Renderer
from posefall.runner.gathering import load_assets

# The scenes and views that are scored, and the samples of their converged pictures.
WORKLOADS = {"falling": ([(0, 2), (0, 15)], 128), "metal_bin": ([(0, 0), (1, 0)], 256)}
PEER_BOUNCES = {"its own bounces": None, "Posefall's bounces": {"diffuse": 3, "glossy": 6, "max": 12}}


def traced(scene: Scene, samples: int, work: Path) -> Exposure:
    """Under another number, and so with other noise than the picture that it judges."""
    tracer, view = Tracer(Renderer(samples=samples), work, usable_cores()), scene.views[0]
    tracer.load(replace(scene, number=-1))
    (exposure,) = tracer.expose([(0, view.rig[0])])
    assert isinstance(exposure, Exposure)
    return exposure


def converged(scene: Scene, samples: int, work: Path) -> np.ndarray:
    """It is slow, so it is kept for as long as a quick render is the same."""
    digest = hashlib.sha256(traced(scene, 1, work).patches[0].rgba.tobytes()).hexdigest()[:16]
    if not (kept := cache_folder() / f"converged-{digest}-{samples}.npy").exists():
        np.save(kept, develop(traced(scene, samples, work), scene, scene.views[0], scene.views[0].rig[0]))
    return np.load(kept)


def peer_frame(command: str, scene: Scene, bounces: dict | None, work: Path) -> tuple[float, np.ndarray]:
    """Its seconds, without loading and physics, and its picture under Posefall's tone curve."""
    work, view = Path(tempfile.mkdtemp(dir=work)), scene.views[0]
    bpy.ops.wm.read_factory_settings(use_empty=True)
    (scratch := work / "scratch").mkdir()
    (showroom := Showroom(scratch)).write(scene, np.empty((1, 0, 4, 4)), np.ones(1), 24, work / "scene.blend")
    camera = view.rig[0].camera
    task = {
        "blend": str(work / "scene.blend"),
        "size": [camera.width, camera.height],
        "K": camera.K.tolist(),
        "matrix": showroom.camera_settings(view, view.rig[0])["matrix"],
        "labelled": [one.name for one in bpy.data.objects if one.get(BODY_INDEX, scene.labelled) < scene.labelled],
        "bounces": bounces,
        "out": str(work / "linear.npy"),
    }
    (work / "task.json").write_text(json.dumps(task))
    seconds = peer_timings(command, work / "task.json", first_key="render")
    return sum(seconds.values()), shown(np.load(work / "linear.npy"), view.exposure_stops, None)


def measure(name: str, data: Path, peer: str | None, work: Path) -> list[str]:
    (shots, samples), path = WORKLOADS[name], placed_recipe(name, data, work)
    assets = load_assets(recipe := posefall.load_recipe(path))
    scenes = [compose_scene(recipe, assets, "train", number, BulletPhysics()) for number, _ in shots]
    scenes = [replace(scene, views=(scene.views[view],)) for scene, (_, view) in zip(scenes, shots, strict=True)]
    truths = [converged(scene, samples, work) for scene in scenes]
    # Compiles the fast route, as a first run after installing does.
    timed_generate(path, work / f"{name}_warm", ["camera.size=[64,48]", "scenes=1"])
    seconds, _, dataset = timed_generate(path, work / name, [])
    first_camera = list(dataset.frames(camera=dataset.cameras[0]))
    frames = [first_camera[number * recipe.view_count + view] for number, view in shots]
    masks, own_s = (
        [owners_of(one, dataset.models) >= 0 for one in frames],
        seconds / len(first_camera) / len(dataset.cameras),
    )
    results = {"Posefall": (own_s, [frame.rgb() for frame in frames])}
    for words, bounces in PEER_BOUNCES.items() if peer else ():
        each_s, pictures = zip(*(peer_frame(peer or "", scene, bounces, work) for scene in scenes), strict=True)
        results[f"BlenderProc, {words}"] = (float(np.mean(each_s)), list(pictures))
    rows = []
    for program, (frame_s, pictures) in results.items():
        inside = [[one[mask] for one, mask in zip(side, masks, strict=True)] for side in (pictures, truths)]
        figures = f"{frame_s:.1f} | {frame_s / own_s:.1f} | {psnr(pictures, truths):.1f} | {psnr(*inside):.1f}"
        rows.append(f"| {name} | {program} | {figures} | {np.mean(pictures):.0f}, {np.mean(truths):.0f} |")
    return rows


@click.command(help=__doc__)
@data_option
@click.option("--peer", envvar="POSEFALL_BLEND_PEER")
@click.argument("names", nargs=-1, type=click.Choice(list(WORKLOADS)))
def main(data: Path, peer: str | None, names: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [row for name in names or WORKLOADS for row in measure(name, data, peer, Path(folder))]
    print("| scene | program | s a frame | times Posefall's | dB | dB on the objects | mean grey, and the truth's |")
    print("\n".join(rows), flush=True)


if __name__ == "__main__":
    main()
