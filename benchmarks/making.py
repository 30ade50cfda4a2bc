"""Times starting, and each way to make a dataset through each interface, on a small and a large job.

POSEFALL_DATA names the folder with meshes/ycbv, meshes/tless and backgrounds, and POSEFALL_BLENDER an executable.
"""

import json
import os
import statistics
import tempfile
from pathlib import Path
from typing import Any

import click

import posefall
from interfaces import Interface, all_interfaces
from measuring import POSEFALL, data_option, set_options, timed
from posefall import bundle

PLAIN = {
    "seed": 41,
    "scenes": 1,
    "splits": {"train": 1},
    "objects": "DATA/meshes/ycbv/0[01]*",
    "layout": {"count": 6},
    "background": {"kind": "room"},
}
SMALL, LARGE = {"views": 2, "camera": {"size": [160, 120]}}, {"views": 6, "camera": {"size": [640, 480]}}
CROPS = {"extends": "bundled:viewpoints.yaml", "objects": "DATA/meshes/ycbv/01*", "splits": {"train": 1}, "seed": 41}
FALL = {"extends": "bundled:falling_things_mixed.yaml", "scenes": 1, "splits": {"train": 1}, "seed": 41}


def scenes(own: dict[str, Any], large: dict[str, Any] | None = None) -> list[dict[str, Any]]:
    sizes = (SMALL, LARGE | (large or {}))
    return [PLAIN | own | size | {"camera": size["camera"] | own.get("camera", {})} for size in sizes]


def fall(views: int, size: list[int]) -> dict[str, Any]:
    return FALL | {"layout": {"capture": {"falling": {"seconds": views / 10}}}, "camera": {"size": size}}


def crowd(count: int) -> dict[str, Any]:
    return {"objects": {"path": "DATA/meshes/tless", "material": "plastic"}, "layout": {"count": count}}


JOBS = {
    "drop": scenes({}),
    "eevee": scenes({"renderer": {"engine": "eevee"}}, {"views": 3}),
    "stereo": scenes({"camera": {"stereo": {}}, "labels": {"disparity": True}}, {"views": 3}),
    "falling": [fall(1, [160, 90]), fall(2, [960, 540])],
    "photos": scenes({"background": {"kind": "photo", "path": "DATA/backgrounds"}}),
    "crops": [CROPS | {"layout": {"per_object": count}} for count in (8, 400)],
    "distortion": scenes({"camera": {"distortion": [-0.25, 0.08, 0.001, -0.001]}}),
    "crowd": scenes(crowd(30), crowd(300) | {"views": 2}),
    "full_hd": scenes(
        {"labels": {"normals": True, "coordinates": True}}, {"views": 2, "camera": {"size": [1920, 1080]}}
    ),
}


def starting(data: Path, interfaces: dict[str, Interface], work: Path) -> None:
    def median_s(*words: str | Path) -> str:
        return f"{statistics.median(timed([*POSEFALL, *words])[0] for _ in range(3)):.2f}"

    quickstart, usual_cache = bundle.RECIPES / "quickstart.yaml", os.environ.get("POSEFALL_CACHE", "")
    print(f"--help: {median_s('--help')} s\n\n| check | empty cache, s | warm, s |")
    for name in ("", "ycbv", "tless"):
        words = ["check", str(quickstart), *set_options([f"objects={data}/meshes/{name}"] * bool(name))]
        os.environ["POSEFALL_CACHE"] = str(work / f"cache_{name}")
        print(f"| {name or 'quickstart'} | {timed([*POSEFALL, *words])[0]:.1f} | {median_s(*words)} |", flush=True)
    os.environ["POSEFALL_CACHE"] = usual_cache
    (first := work / "first.yaml").write_text(
        "extends: bundled:quickstart.yaml\nscenes: 1\nviews: 1\nsplits: {train: 1}"
    )
    for name, run in interfaces.items():
        run(first, work / f"warm_{name}")
        print(f"The quickstart's first picture, by {name}: {run(first, work / f'first_{name}'):.1f} s", flush=True)


def row(job: str, size: str, recipe: Path, interfaces: dict[str, Interface]) -> str:
    outs = {name: recipe.with_name(f"{recipe.stem}_{name}") for name in interfaces}
    times = " | ".join(f"{run(recipe, outs[name]):.1f}" for name, run in interfaces.items())
    dataset = posefall.open_dataset(next(iter(outs.values())))
    stages = ", ".join(f"{stage} {own:.1f}" for stage, own in (dataset.manifest or {})["seconds"].items())
    return f"| {job}, {size} | {sum(1 for _ in dataset.frames())} | {times} | {stages} |"


@click.command(help=__doc__)
@data_option
@click.option("--blender", envvar="POSEFALL_BLENDER")
@click.option("--through", multiple=True, type=click.Choice(list(all_interfaces("blender"))), help="By default all.")
@click.argument("jobs", nargs=-1, type=click.Choice(["starting", *JOBS]))
def main(data: Path, blender: str | None, through: tuple[str, ...], jobs: tuple[str, ...]) -> None:
    interfaces = {name: run for name, run in all_interfaces(blender).items() if name in through or not through}
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        if "starting" in jobs or not jobs:
            starting(data, interfaces, work)
        print(f"\n| job | frames | {', s | '.join(interfaces)}, s | the first's stages, which overlap |")
        for job in (job for job in JOBS if job in jobs or not jobs):
            recipes = {size: work / f"{job}_{size}.yaml" for size in ("small", "large")}
            for recipe, own in zip(recipes.values(), JOBS[job], strict=True):
                recipe.write_text(json.dumps(own).replace("DATA", str(data)))
            # Meshes are prepared, and kernels compiled, only once after installing: for each of the two Pythons.
            for name in interfaces.keys() & {next(iter(interfaces)), "blender"}:
                interfaces[name](recipes["small"], work / f"{job}_warm_{name}")
            for size, recipe in recipes.items():
                print(row(job, size, recipe, interfaces), flush=True)
    os._exit(0)  # Blender's own shutdown is slow


if __name__ == "__main__":
    main()
