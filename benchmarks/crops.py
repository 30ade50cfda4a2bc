"""Times recipes/viewpoints.yaml under both engines, and scores its crops against converged ones.

POSEFALL_DATA names the folder with meshes/ycbv, meshes/tless and backgrounds.
"""

import tempfile
from pathlib import Path

import click
import numpy as np

from measuring import data_option, psnr, timed_generate
from posefall import Frame, bundle

RECIPE = bundle.RECIPES / "viewpoints.yaml"
PER_OBJECT = {"cycles": 3072, "eevee": 1024}
SCORED_PER_OBJECT, CONVERGED_SAMPLES = 16, 128
OBJECTS = {
    "T-LESS 5, 8 and 18": "{path: DATA/meshes/tless, ids: [5, 8, 18]}",
    "YCB mustard, mug and drill": "{path: [DATA/meshes/ycbv/006*, DATA/meshes/ycbv/025*, DATA/meshes/ycbv/035*]}",
}


def make(out: Path, settings: list[str], per_object: int) -> tuple[float, int, list[Frame]]:
    """Crops a second over the whole command, peak memory, and each object's first crops."""
    seconds, peak_bytes, dataset = timed_generate(RECIPE, out, [*settings, f"layout.per_object={per_object}"])
    first = [shard for shard in dataset.chunks["train"] if shard.stem.endswith("_000000")]
    crops = [crop for shard in first for crop in dataset.read_chunk("train", shard)[:SCORED_PER_OBJECT]]
    return per_object * len(dataset.models) / seconds, peak_bytes, crops


@click.command(help=__doc__)
@data_option
@click.option("--engine", "engines", multiple=True, default=tuple(PER_OBJECT), show_default=True)
@click.option("--soak", default=0, help="Also make so many crops, to compare the worker's peak memory.")
def main(data: Path, engines: tuple[str, ...], soak: int) -> None:
    print("| objects | engine | crops a second | dB | dB on the object's pixels | worst crop, dB | worker, GB |")
    for number, (name, objects) in enumerate(OBJECTS.items()):
        own = [f"objects={objects.replace('DATA', str(data))}", f"background.path={data}/backgrounds", "splits.train=1"]
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            plain = [*own, "output.image=png", f"renderer.samples={CONVERGED_SAMPLES}"]
            converged = make(work / "converged", plain, SCORED_PER_OBJECT)[2]
            truths, masks = [crop.rgb() for crop in converged], [crop.whole_mask(0) for crop in converged]
            # Compiles the kernels, as a first run after installing does.
            make(work / "warm", own, 1)
            runs = [(engine, PER_OBJECT[engine]) for engine in engines] + [("cycles", soak // 3)] * (soak > 0 == number)
            for engine, per_object in runs:
                rate, peak_bytes, crops = make(
                    work / f"{engine}{per_object}", [*own, f"renderer.engine={engine}"], per_object
                )
                pictures, scores = [crop.rgb() for crop in crops], ["", "", ""]
                if engine == "cycles":
                    inside = [[one[mask] for one, mask in zip(side, masks, strict=True)] for side in (pictures, truths)]
                    worst = np.min([psnr([one], [truth]) for one, truth in zip(pictures, truths, strict=True)])
                    scores = [f"{score:.1f}" for score in (psnr(pictures, truths), psnr(*inside), worst)]
                cells = [name, f"{engine}, {3 * per_object} crops", f"{rate:.0f}", *scores, f"{peak_bytes / 1e9:.2f}"]
                print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
