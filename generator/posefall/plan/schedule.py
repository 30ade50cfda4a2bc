"""How many scenes each split has, and where each of them takes place."""

import math
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from ..models.environment import Location
from ..recipe.schema import Recipe
from ..recipe.section import Key, suggestion


@dataclass(frozen=True, eq=False)
class Setting:
    background: int  # an index into the recipe's backgrounds
    location: Location | None = None


@dataclass(frozen=True, eq=False)
class Schedule:
    counts: dict[str, int]  # of scenes, or of each object's crops, in each split that has any
    settings: dict[str, list[Setting]]

    def setting(self, split: str, number: int, turns: int = 1) -> Setting:
        """Scenes take the settings in turn. If objects take `turns` as well, each meets each setting equally often."""
        settings = self.settings[split]
        return settings[(number + number // math.lcm(turns, len(settings)) * (turns > 1)) % len(settings)]


def plan_schedule(recipe: Recipe, files: list[list[list[Location]]]) -> Schedule:
    """`files` has, for each background, the locations of each of its .blend files."""
    groups: list[list[Setting]] = []
    for index, (background, own) in enumerate(zip(recipe.background, files, strict=True)):
        groups += [[Setting(index, one) for one in chosen] for chosen in _chosen(recipe, index, own)]
        groups += [[Setting(index)]] * (background.kind != "blend")
    # One from each environment in turn, so that the first few scenes already differ.
    settings = [setting for row in zip_longest(*groups) for setting in row if setting]
    free, held = settings, {}
    for split, held_out in recipe.splits.held_out.items():
        locations = [setting.location for setting in settings if setting.location]
        named = _named(recipe, ("splits", split, "locations"), held_out.locations, locations)
        held[split] = [setting for setting in settings if setting.location in named]
        if not all(setting in free for setting in held[split]):
            raise recipe.mistake(("splits", split, "locations"), "shares a location with `val`; hold each out once")
        free = [setting for setting in free if setting not in held[split]]
        if not free:
            raise recipe.mistake(("splits", split, "locations"), "leaves no location to train on; hold out fewer")
    total = recipe.layout.per_object if recipe.layout.kind == "single" else recipe.scenes
    counts = recipe.splits.counts(total, {split: len(own) / len(settings) for split, own in held.items()})
    # Other splits start further along, since they may have too few scenes to come round.
    starts = {"train": 0, "val": len(free) // 3, "test": 2 * len(free) // 3}
    return Schedule(counts, {split: free[start:] + free[:start] for split, start in starts.items()} | held)


def _chosen(recipe: Recipe, index: int, files: list[list[Location]]) -> list[list[Location]]:
    names, key = recipe.background[index].locations, ("background", index)
    chosen = [location for locations in files for location in locations]
    if names:
        chosen = _named(recipe, (*key, "locations"), names, chosen)
    for location in chosen:
        if not np.isfinite(location.blend_from_world).all():
            raise recipe.mistake(
                (*key, "locations" if names else "path"),
                f"{location.environment.path} has no surface under the empty `{location.name}`; move it over one, "
                "or list the others in `locations`",
            )
    return [[location for location in locations if location in chosen] for locations in files]


def _named(recipe: Recipe, key: Key, names: tuple[str, ...], locations: list[Location]) -> list[Location]:
    for name in names:
        if not any(location.answers_to(name) for location in locations):
            known = {location.full_name if "/" in name else location.name for location in locations}
            raise recipe.mistake(key, f"there is no location or environment `{name}`; {suggestion(name, known)}")
    return [location for location in locations if any(map(location.answers_to, names))]
