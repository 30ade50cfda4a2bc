"""Numbers that vary: `3`, `[low, high]`, `{normal: [mean, sd]}`, `{log: [low, high]}` or `{choice: [...]}`."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any, Literal

import numpy as np
from pydantic_core import core_schema

_FORMS = "a number, [low, high], {normal: [mean, sd]}, {log: [low, high]} or {choice: [...]}"
_NORMAL_REACH_SD = 4

Kind = Literal["uniform", "normal", "log", "choice"]


@dataclass(frozen=True)
class Distribution:
    kind: Kind
    values: tuple[float, ...]
    # No draw leaves [low, high]. A normal is cut off there, at the key's own limits or at four deviations.
    low: float
    high: float

    def quantile(self, share: float) -> float:
        """The value below which `share` of all draws lie. Lattices and random draws both go through this."""
        if self.low == self.high:
            return self.low
        if self.kind == "choice":
            return sorted(self.values)[min(int(share * len(self.values)), len(self.values) - 1)]
        if self.kind == "log":
            return self.low * (self.high / self.low) ** share
        if self.kind == "normal":
            bell = NormalDist(*self.values)
            return bell.inv_cdf(bell.cdf(self.low) + share * (bell.cdf(self.high) - bell.cdf(self.low)))
        return self.low + share * (self.high - self.low)

    def draw(self, rng: np.random.Generator) -> float:
        return self.quantile(rng.random())

    def draw_count(self, rng: np.random.Generator) -> int:
        """A whole number; both ends of a range are as likely as its middle."""
        if self.kind == "uniform":
            return min(int(self.low + rng.random() * (self.high - self.low + 1)), int(self.high))
        return round(self.draw(rng))

    def as_written(self) -> Any:
        if self.kind != "uniform":
            return {self.kind: list(self.values)}
        return self.low if self.low == self.high else list(self.values)


def uniform(low: float, high: float | None = None) -> Distribution:
    high = low if high is None else high
    return Distribution("uniform", (low, high), low, high)


def parse(written: Any, least: float, most: float, whole: bool = False) -> Distribution:
    if isinstance(written, Distribution):
        return written
    kind: Kind = "uniform"
    if isinstance(written, dict):
        if len(written) != 1 or next(iter(written)) not in ("normal", "log", "choice"):
            raise ValueError(f"must be {_FORMS}")
        ((kind, values),) = written.items()
    else:
        values = written if isinstance(written, list | tuple) else [written, written]
    if not isinstance(values, list | tuple) or not values or (kind != "choice" and len(values) != 2):
        raise ValueError(f"must be {_FORMS}")
    for value in values:
        if isinstance(value, bool) or not isinstance(value, int | float) or not -math.inf < value < math.inf:
            raise ValueError(f"{value!r} is not a number; write {_FORMS}")
    for value in values[:1] if kind == "normal" else values:
        if not least <= value <= most:
            raise ValueError(f"{value} is out of range; use values from {least:g} to {most:g}")
        if whole and kind != "normal" and value != int(value):
            raise ValueError(f"{value:g} is not a whole number")
    low, high = min(values), max(values)
    if kind == "normal":
        mean, sd = values
        if not 0 <= sd <= most - least:
            raise ValueError(f"the standard deviation must be from 0 to {most - least:g}")
        low, high = max(least, mean - _NORMAL_REACH_SD * sd), min(most, mean + _NORMAL_REACH_SD * sd)
    elif kind != "choice" and values[0] > values[1]:
        raise ValueError(f"the range [{high:g}, {low:g}] is reversed; write [{low:g}, {high:g}]")
    if kind == "log" and low <= 0:
        raise ValueError("a log range must lie above 0")
    return Distribution(kind, tuple(values), low, high)


class Between:
    """Marks a `Distribution` field and gives the limits of its values: `Annotated[Distribution, Between(0, 1)]`."""

    def __init__(self, least: float, most: float, *, whole: bool = False, word: str | None = None) -> None:
        self.least, self.most, self.whole, self.word = least, most, whole, word

    def _parse(self, written: Any) -> Distribution | str:
        if isinstance(written, str) and written.lower() == self.word:
            return written.lower()
        return parse(written, self.least, self.most, self.whole)

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> core_schema.CoreSchema:
        write = core_schema.plain_serializer_function_ser_schema(lambda v: v if isinstance(v, str) else v.as_written())
        return core_schema.no_info_plain_validator_function(self._parse, serialization=write)

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> dict[str, Any]:
        number = {"type": "integer" if self.whole else "number", "minimum": self.least, "maximum": self.most}
        pair = {"type": "array", "items": number, "minItems": 2, "maxItems": 2}
        kinds = {
            "normal": pair | {"items": {"type": "number"}},
            "log": pair,
            "choice": {"type": "array", "items": number},
        }
        named = {
            "type": "object",
            "properties": kinds,
            "additionalProperties": False,
            "minProperties": 1,
            "maxProperties": 1,
        }
        return {"anyOf": [number, pair, named, *[{"const": self.word}] * bool(self.word)]}
