"""What a recipe comes to, in words: its objects, and the time and disk that it will take."""

from ..models.catalogue import Catalogue
from ..picture.quality import QUALITIES, SAMPLES_PER_SIDE
from ..recipe.schema import Recipe
from .process import usable_cores

# Core-seconds and bytes: rough, and only for the estimate.
_CYCLES_S_PER_SAMPLE = 3e-6
_EEVEE_S_PER_PIXEL = 20e-6
_FINISHING_S_PER_PIXEL = 3e-6
_SCENE_S = 4
_OBJECTS_SHARE = 0.3
_BYTES_PER_PIXEL = {"jpg": 1.3, "png": 2.6}


def object_table(catalogue: Catalogue) -> str:
    rows = [("id", "name", "size in mm", "unit", "symmetry")]
    for item in catalogue.items:
        size = " x ".join(f"{side * 1000:.1f}" for side in item.model.size_m)
        unit = item.unit + " (inferred)" * item.unit_inferred
        name = "".join(letter if letter.isprintable() else "?" for letter in item.model.name)
        rows.append((str(item.obj_id), name, size, unit, str(item.model.symmetries)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def estimate(recipe: Recipe) -> str:
    lens, renderer, cores = recipe.camera.lens, recipe.renderer, usable_cores()
    frames = recipe.scenes * recipe.view_count * len(recipe.camera.rig)
    pixels = frames * lens.width * lens.height
    quality = QUALITIES[renderer.quality]
    sharing = min(
        quality.most_sharing(lens), len(recipe.camera.rig) * (1 if recipe.layout.capture.falling else recipe.views)
    )
    finishes = [(entry.material.metallic, entry.material.transmission) for entry in recipe.objects]
    shiny = sum(any(share and share.high for share in finish) for finish in finishes) / len(finishes)
    matte_samples = quality.light_samples(sharing) * (SAMPLES_PER_SIDE / quality.pitch) ** 2
    samples = renderer.samples or matte_samples + shiny * _OBJECTS_SHARE * quality.shiny_samples
    per_pixel_s = _EEVEE_S_PER_PIXEL if renderer.engine == "eevee" else samples * _CYCLES_S_PER_SAMPLE
    minutes = (pixels * (per_pixel_s + _FINISHING_S_PER_PIXEL) + recipe.scenes * _SCENE_S) / cores / 60
    time = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{max(minutes, 1):.0f} min"
    megabytes = pixels * _BYTES_PER_PIXEL[recipe.output.image] / 1e6
    disk = f"{megabytes / 1000:.1f} GB" if megabytes > 1000 else f"{max(megabytes, 1):.0f} MB"
    splits = ", ".join(f"{count} {split}" for split, count in recipe.splits.counts(recipe.scenes).items())
    return (
        f"{frames} frames of {lens.width}x{lens.height} in {recipe.scenes} scenes ({splits})\n"
        f"Roughly {time} on these {cores} CPU cores, and {disk}"
    )
