"""Times what a user's own parts cost: the search for symmetries, a full bin, and a dense scan beside a light mesh."""

import statistics
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import trimesh

import posefall
from measuring import timed_generate
from posefall import bundle
from posefall.blender.physics import BulletPhysics
from posefall.models.symmetry_search import find_symmetries
from posefall.plan.compose import compose_scene
from posefall.runner.gathering import load_assets

IN_THE_BIN, DROPS = 100, 3


def bins() -> None:
    recipe = posefall.load_recipe(bundle.RECIPES / "bin_picking.yaml", [f"layout.count={IN_THE_BIN}"])
    assets = load_assets(recipe)
    items = assets.catalogue.items
    print(f"| part | symmetry search, s | {IN_THE_BIN} in a bin, s: median, worst |")
    for turn, item in enumerate(items):
        marks = [time.perf_counter()]
        find_symmetries(item.model.mesh, with_colors=True)
        marks.append(time.perf_counter())
        for drop in range(DROPS):
            compose_scene(recipe, assets, "train", turn + drop * len(items), BulletPhysics())
            marks.append(time.perf_counter())
        search, *drops = np.diff(marks)
        print(f"| {item.model.name} | {search:.1f} | {statistics.median(drops):.1f}, {max(drops):.1f} |", flush=True)


def scans(folder: Path) -> None:
    print("| triangles | first run, s | later runs, s | of which layout | labels and files |")
    for sections in (100, 1000):
        ring = trimesh.creation.torus(40, 15, major_sections=sections, minor_sections=sections)
        ring.vertices *= 1 + 0.1 * np.sin(ring.vertices[:, :1] / 9 + 1)
        ring.export(folder / "scan.ply")
        (recipe := folder / "recipe.yaml").write_text("objects: scan.ply\nscenes: 1\nviews: 8\nlayout: {count: 5}")
        (first, _, _), (later, _, dataset) = (timed_generate(recipe, folder / f"{sections}{run}", []) for run in "ab")
        assert dataset.manifest
        stages = " | ".join(f"{dataset.manifest['seconds'][name]:.1f}" for name in ("layout", "labels_and_files"))
        print(f"| {len(ring.faces):,} | {first:.0f} | {later:.0f} | {stages} |", flush=True)


@click.command(help=__doc__)
def main() -> None:
    bins()
    with tempfile.TemporaryDirectory() as folder:
        scans(Path(folder))


if __name__ == "__main__":
    main()
