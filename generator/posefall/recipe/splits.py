"""The `splits` section."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from .section import Names, Real, Section

Fraction = Annotated[Real, Field(ge=0, le=1)]


class HeldOut(Section):
    """Locations, or whole environments, that only this split sees."""

    locations: Names
    """Environments (`forest`), locations (`kitchen/stove` or `stove`) that no other split has. The split takes
    what `train` leaves if that is given, and otherwise its locations' part of the scenes"""


class Splits(Section):
    """Shares of the scenes, in whole scenes, rounded towards `train`. A later layer replaces them all"""

    train: Fraction | None = None
    """What the others leave, unless it is given"""
    val: Fraction | HeldOut = 0
    """A share, or locations to hold out"""
    test: Fraction | HeldOut = 0
    """Likewise"""

    @model_validator(mode="after")
    def _add_up(self) -> Self:
        total = sum(share for _, share in self if isinstance(share, int | float))
        if self.held_out and total > 1 - 1e-6:
            raise ValueError(f"the shares add up to {total:g} and leave no scenes for held-out locations; lower them")
        if total > 1 + 1e-6 or (self.train is not None and total < 1 - 1e-6 and not self.held_out):
            raise ValueError(f"the shares add up to {total:g}; make them add up to 1")
        return self

    @property
    def held_out(self) -> dict[str, HeldOut]:
        return {split: share for split, share in self if isinstance(share, HeldOut)}

    def counts(self, scenes: int, location_shares: dict[str, float] | None = None) -> dict[str, int]:
        """`location_shares` has, for each held-out split, its share of all the locations."""
        shares = {split: share for split, share in self if isinstance(share, int | float)}
        if location_shares:
            left = 1 - sum(shares.values())
            scale = left if self.train is None else left / sum(location_shares.values())
            shares |= {split: share * scale for split, share in location_shares.items()}
        # The nudge keeps 100 x 0.29 from rounding down to 28.
        counts = {"train": 0} | {split: math.floor(scenes * shares[split] + 1e-9) for split in ("val", "test")}
        # Locations that were held out for a split without scenes would be in none.
        for split in self.held_out:
            counts[split] += not counts[split] and sum(counts.values()) < scenes - 1
        counts["train"] = scenes - sum(counts.values())
        return {split: count for split, count in counts.items() if count}
