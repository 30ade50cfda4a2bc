"""Times benchmarks/pile.yaml at each quality beside BlenderProc, and scores the pictures against a converged render.

POSEFALL_DATA names the folder with meshes/ycbv and textures/WoodFloor043. POSEFALL_PEER is a command that, given
DATA_DIR OUT_DIR VIEWS, renders the same workload with BlenderProc and prints a JSON line with the seconds of its
`load`, `physics`, `render` and `labels_and_files`. Without it, only Posefall is measured.
"""

import hashlib
import io
import tempfile
from itertools import islice
from pathlib import Path

import click
import numpy as np
from PIL import Image

import posefall
from measuring import data_option, peer_timings, placed_recipe, psnr, timed_generate
from posefall.cache import cache_folder
from posefall.dataset.storage import picture_bytes

VIEWS, SCORED_VIEWS, CONVERGED_SAMPLES = 25, 5, 200


def first_pictures(dataset: posefall.Dataset) -> list[np.ndarray]:
    return [frame.rgb() for frame in islice(dataset.frames(), SCORED_VIEWS)]


def converged(recipe: Path, work: Path) -> list[np.ndarray]:
    """Plain path tracing of the first views. It is slow, so it is kept for as long as a quick render is the same."""
    scored = [f"views={SCORED_VIEWS}", "output.image=png"]
    *_, probe = timed_generate(recipe, work / "probe", [*scored, "renderer.samples=1"])
    digest = hashlib.sha256(np.array(first_pictures(probe)).tobytes()).hexdigest()[:16]
    settings = [*scored, f"renderer.samples={CONVERGED_SAMPLES}"]
    return first_pictures(timed_generate(recipe, cache_folder() / f"converged-{digest}", settings)[2])


def peer_seconds_per_frame(command: str, data: Path, out: Path, views: int) -> tuple[float, float]:
    """Also returns its pictures' mean grey level. Loading and physics are spread over a whole scene's views."""
    seconds = peer_timings(command, data, out, str(views), first_key="views")
    grey = np.mean([np.asarray(Image.open(path)).mean() for path in out.glob("**/rgb/*.jpg")])
    return (seconds["load"] + seconds["physics"]) / VIEWS + (
        seconds["render"] + seconds["labels_and_files"]
    ) / views, float(grey)


def as_we_store_it(rgb: np.ndarray, work: Path) -> np.ndarray:
    (work / "stored.jpg").write_bytes(picture_bytes(rgb, "jpg"))
    return np.asarray(Image.open(work / "stored.jpg"))


def as_the_peer_stores_it(rgb: np.ndarray) -> np.ndarray:
    Image.fromarray(rgb).save(buffer := io.BytesIO(), "JPEG", quality=95, subsampling="4:2:0")
    return np.asarray(Image.open(buffer))


@click.command(help=__doc__)
@data_option
@click.option("--peer", envvar="POSEFALL_PEER")
@click.option("--peer-views", default=5, show_default=True, help="Each takes the peer over half a minute.")
@click.option("--quality", "qualities", multiple=True, default=("draft", "standard", "reference"), show_default=True)
def main(data: Path, peer: str | None, peer_views: int, qualities: tuple[str, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        truths = converged(recipe := placed_recipe("pile", data, work), work)
        # Compiles the fast route, as a first run after installing does.
        timed_generate(recipe, work / "warm", ["views=2", "camera.size=[64,48]"])
        print(
            f"Converged: mean grey {np.mean(truths):.0f}; "
            f"stored as the peer does, {psnr([*map(as_the_peer_stores_it, truths)], truths):.1f} dB"
        )
        peer_s = None
        if peer:
            peer_s, grey = peer_seconds_per_frame(peer, data, work / "peer", peer_views)
            print(f"BlenderProc: {peer_s:.1f} s a frame; mean grey {grey:.0f}", flush=True)
        print(
            "| quality | s a frame | times the peer | dB before encoding | dB as JPEG "
            "| drop, s | labels and files, s a frame | worker, GB |"
        )
        # PNG is slower to write, but lets the timed run's own pictures be scored before encoding.
        runs = [(quality, "png") for quality in qualities] + [("standard", "jpg")] * ("standard" in qualities)
        for quality, image in runs:
            settings = (f"renderer.quality={quality}", f"output.image={image}")
            seconds, peak_bytes, dataset = timed_generate(recipe, work / f"{quality}-{image}", settings)
            pictures, stages = first_pictures(dataset), (dataset.manifest or {})["seconds"]
            stored = pictures if image == "jpg" else [as_we_store_it(picture, work) for picture in pictures]
            cells = [
                f"{quality}, {image}",
                f"{seconds / VIEWS:.2f}",
                f"{peer_s * VIEWS / seconds:.1f}" if peer_s else "",
                f"{psnr(pictures, truths):.1f}" if image == "png" else "",
                f"{psnr(stored, truths):.1f}",
                f"{stages['layout']:.2f}",
                f"{stages['labels_and_files'] / VIEWS:.3f}",
                f"{peak_bytes / 1e9:.2f}",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
