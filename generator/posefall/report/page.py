"""`report`: one HTML file, with no script and nothing to fetch."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jinja2
import numpy as np

from ..dataset.layout import REPORT
from ..dataset.reader import Dataset
from ..dataset.shard_reader import CropDataset
from ..dataset.storage import replacing
from ..errors import InputError
from ..machine import usable_cores
from ..version import __version__
from .cautions import cautions, uncovered
from .charts import heat_map, histogram
from .gallery import make_card
from .statistics import Sightings, Statistics, gather_statistics

_FRAMES_SHOWN, _CROPS_SHOWN = 12, 48
_CENTROID_CELLS = (12, 18)
_MARK = '<meta name="generator" content="Posefall'


def write_report(dataset: Dataset, out: str | Path | None = None) -> Path:
    """By default to report.html: in a generated dataset, or else in the working directory. Returns the path."""
    path = Path(out) if out is not None else (dataset.root if dataset.manifest else Path()) / REPORT
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {path}: name an .html file")
    try:
        if out is None and path.exists() and _MARK not in path.read_text("utf-8", errors="replace")[:1000]:
            raise InputError(f"{path} exists and is not a Posefall report; choose another place with --out")
        text = _page(dataset)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(text)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place with --out") from error
    return path


def _page(dataset: Dataset) -> str:
    found, crops, manifest = gather_statistics(dataset), isinstance(dataset, CropDataset), dataset.manifest or {}
    count = min(_CROPS_SHOWN if crops else _FRAMES_SHOWN, len(found.sample))
    shown = [found.sample[(2 * k + 1) * len(found.sample) // (2 * count)] for k in range(count)]
    with ThreadPoolExecutor(usable_cores()) as pool:
        cards = list(pool.map(lambda frame: make_card(dataset, frame), shown))
    distances_m = np.concatenate([np.empty(0), *(one.distance_m for one in found.objects.values())])
    farthest_m = float(f"{1.1 * np.quantile(distances_m, 0.999):.2g}") if len(distances_m) else 1
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    text = templates.get_template("page.html").render(
        version=__version__,
        title=dataset.root.resolve().name,
        crops=crops,
        facts=_facts(dataset, found),
        cautions=list(cautions(dataset, found)),
        cards=cards,
        layers={name for card in cards for name in card.layers},
        objects=[_object(one, farthest_m or 1, crops) for one in found.objects.values()],
        brightness=histogram(f"Mean grey level of {len(found.greys)} pictures", found.greys, 0, 256, 32),
        stages={str(stage).replace("_", " "): float(seconds) for stage, seconds in manifest.get("seconds", {}).items()},
        frames=_total_frames(dataset, found),
    )
    # A file's name may hold bytes that are no text.
    return text.encode(errors="replace").decode()


def _total_frames(dataset: Dataset, found: Statistics) -> int:
    if isinstance(dataset, CropDataset) and dataset.manifest and dataset.manifest["complete"]:
        return sum(dataset.manifest["chunks"].values())
    return found.frames.total() * len(dataset.cameras)


def _facts(dataset: Dataset, found: Statistics) -> list[tuple[str, str]]:
    total, crops = _total_frames(dataset, found), isinstance(dataset, CropDataset)
    facts = [(f"{total:,}", "crops" if crops else "frames"), (f"{len(dataset.models):,}", "objects")]
    if crops and total > found.frames.total():
        facts.append((f"{found.frames.total():,}", "of them in these statistics"))
    else:
        facts += [
            (f"{count:,}", f"{'views ' * (len(dataset.cameras) > 1)}in {split}")
            for split, count in found.frames.items()
        ]
    if not crops:
        facts.append((f"{sum(len(one.visibility) for one in found.objects.values()):,}", "instances in view"))
    if len(dataset.cameras) > 1:
        facts.append((str(len(dataset.cameras)), "cameras; the statistics are the first one's"))
    return facts + [(f"{frame.camera.width} x {frame.camera.height}", "pixels") for frame in found.sample[:1]]


def _object(one: Sightings, farthest_m: float, crops: bool) -> dict[str, Any]:
    yaw, pitch, roll = one.angles_deg.T
    histograms = [
        histogram("Yaw (azimuth)", yaw, -180, 180, unit="°"),
        histogram("Pitch (elevation)", pitch, -90, 90, unit="°"),
        histogram("Roll (in-plane)", roll, -180, 180, unit="°"),
        histogram("Distance", one.distance_m, 0, farthest_m, unit=" m"),
    ]
    note = f"{uncovered(one):.0%} never seen, in grey; from above at the top"
    maps = [heat_map("Viewpoints, by equal areas", one.coverage[::-1], ["-180°", "front", "180°"], note)]
    if not crops:
        histograms.append(histogram("Visibility", 100 * one.visibility, 0, 100, 20, "%"))
        counts, *_ = np.histogram2d(one.centroid[:, 1], one.centroid[:, 0], _CENTROID_CELLS, [(0, 1), (0, 1)])
        note = f"{1 - counts.sum() / max(len(yaw), 1):.0%} outside the picture"
        maps.append(heat_map("Centroid in the picture", counts, ["left", "", "right"], note))
    known = one.visibility[np.isfinite(one.visibility)]
    return {
        "id": one.model.obj_id,
        "name": one.model.name,
        "seen": len(yaw),
        "unseen": one.poses - len(yaw),
        "counts": [
            int(np.count_nonzero(part)) for part in (known > 0.75, (known > 0.25) & (known <= 0.75), known <= 0.25)
        ],
        "unknown": len(yaw) - len(known),
        "histograms": histograms,
        "maps": maps,
    }
