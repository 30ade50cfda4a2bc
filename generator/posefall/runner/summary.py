"""What a recipe comes to, in words: its objects, and the time and disk that it will take."""

from ..machine import usable_cores
from ..models.catalogue import Catalogue
from ..picture.quality import QUALITIES, SAMPLES_PER_SIDE
from ..plan.assets import Assets
from ..recipe.schema import Recipe

# Core-seconds and bytes: rough, and only for the estimate.
_CYCLES_S_PER_SAMPLE = 3e-6
_EEVEE_S_PER_PIXEL = 20e-6
_FINISHING_S_PER_PIXEL = 3e-6
_SCENE_S = 4
_OBJECTS_SHARE = 0.3
_BYTES_PER_PIXEL = {"jpg": 1.3, "png": 2.6}
_CROP_S_PER_PIXEL = {"cycles": 1.1e-6, "eevee": 5e-6}
_CROP_BYTES_SHARE = 0.85


def _printable(name: str) -> str:
    return "".join(letter if letter.isprintable() else "?" for letter in name)


def object_table(catalogue: Catalogue) -> str:
    rows = [("id", "name", "size in mm", "unit", "symmetry")]
    for item in catalogue.items:
        size = " x ".join(f"{side * 1000:.1f}" for side in item.model.size_m)
        unit = item.unit.name + " (inferred)" * item.unit.inferred + " (not the file's own)" * item.unit.overrules
        symmetries = item.model.symmetries
        symmetry = str(symmetries) + " (found)" * bool(
            item.symmetry_found and (symmetries.discrete or symmetries.continuous)
        )
        rows.append((str(item.obj_id), _printable(item.model.name), size, unit, symmetry))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def location_list(assets: Assets) -> str:
    """Empty without a blend background."""
    names = {
        split: sorted(_printable(one.location.full_name) for one in assets.schedule.settings[split] if one.location)
        for split in assets.schedule.counts
    }
    return "\n".join(f"Locations for {split}: {', '.join(own)}" for split, own in names.items() if own)


def estimate(recipe: Recipe, assets: Assets) -> str:
    renderer, cores, counts = recipe.renderer, usable_cores(), assets.schedule.counts
    quality, splits = QUALITIES[renderer.quality], ", ".join(f"{count} {split}" for split, count in counts.items())
    finishes = [(entry.material.metallic, entry.material.transmission) for entry in recipe.objects]
    shiny = sum(any(share and share.high for share in finish) for finish in finishes) / len(finishes)
    shiny_samples, scenes, lens = (
        shiny * _OBJECTS_SHARE * quality.shiny_samples,
        sum(counts.values()),
        recipe.camera.lens,
    )
    if recipe.layout.kind == "single":
        crops, side = scenes * len(assets.catalogue.items), recipe.output.crop.size
        what, pixels = f"{crops} crops of {side}x{side} (of each object {splits})", crops * side**2
        seconds = pixels * (
            _CROP_S_PER_PIXEL[renderer.engine] + (renderer.samples or shiny_samples) * _CYCLES_S_PER_SAMPLE
        )
        size = pixels * _BYTES_PER_PIXEL[recipe.output.image] * _CROP_BYTES_SHARE
    else:
        lens = next((view.camera for views in assets.replayed.values() for view in views.values()), lens)
        frames = scenes * recipe.view_count * len(recipe.camera_names)
        what, pixels = (
            f"{frames} frames of {lens.width}x{lens.height} in {scenes} scenes ({splits}), "
            f"at a focal length of {lens.fx:.1f} pixels",
            frames * lens.width * lens.height,
        )
        still_views = 1 if recipe.layout.capture.falling else recipe.view_count
        sharing = min(quality.most_sharing(lens), len(recipe.camera_names) * still_views)
        samples = (
            renderer.samples or quality.light_samples(sharing) * (SAMPLES_PER_SIDE / quality.pitch) ** 2 + shiny_samples
        )
        per_pixel_s = _EEVEE_S_PER_PIXEL if renderer.engine == "eevee" else samples * _CYCLES_S_PER_SAMPLE
        seconds = pixels * (per_pixel_s + _FINISHING_S_PER_PIXEL) + scenes * _SCENE_S
        size = pixels * _BYTES_PER_PIXEL[recipe.output.image]
    minutes, megabytes = seconds / cores / 60, size / 1e6
    time = f"{minutes / 60:.1f} hours" if minutes > 120 else f"{max(minutes, 1):.0f} min"
    disk = f"{megabytes / 1000:.1f} GB" if megabytes > 1000 else f"{max(megabytes, 1):.0f} MB"
    return f"{what}\nRoughly {time} on these {cores} CPU cores, and {disk}"
