"""The `sensor` section."""

from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from .distributions import Between, Distribution, uniform
from .section import TRUE, KeyProblem, Real, Section

Reach = Annotated[Real, Field(ge=0, le=1000)]


class DepthSensor(Section):
    """Writes `depth_sensor/`, as a structured-light or stereo sensor would see it, beside the exact depth"""

    short_forms = (TRUE,)

    noise: Annotated[Distribution, Between(0, 0.1)] = uniform(0.0015)
    """The deviation at 1 m. It grows with the square of the distance"""
    quantization: Annotated[Distribution, Between(0, 0.1)] = uniform(0.002)
    """The step between readings at 1 m, which grows likewise"""
    edges: Annotated[Distribution, Between(0, 20)] = uniform(1)
    """How many pixels on each side of an edge have no reading"""
    grazing: Annotated[Distribution, Between(1, 90)] = uniform(80)
    """The angle from a surface's normal beyond which it gives no reading"""
    glass: bool = True
    """Whether glass gives no reading"""
    range: tuple[Reach, Reach] = (0, 10)
    """The nearest and the farthest reading"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {} if written is True else written

    @model_validator(mode="after")
    def _has_range(self) -> Self:
        if self.range[0] >= self.range[1]:
            raise KeyProblem(("range",), "must be [nearest, farthest]")
        return self


class Sensor(Section):
    """A real camera's faults, drawn for each view. Labels stay exact."""

    short_forms = ({"type": "null"},)

    noise: Annotated[Distribution, Between(0, 1)] = uniform(0)
    """The deviation at mid grey, as a share of that grey. It is mostly shot noise, which grows with the light's root"""
    blur: Annotated[Distribution, Between(0, 20)] = uniform(0)
    """The deviation of a Gaussian, in pixels"""
    white_balance: Annotated[Distribution, Between(-3, 3)] = uniform(0)
    """Stops of red over blue"""
    vignetting: Annotated[Distribution, Between(0, 1)] = uniform(0)
    """The share of the light that the corners lose"""
    compression: Annotated[Distribution, Between(1, 100)] | None = None
    """The quality of a JPEG, with the usual chroma subsampling, that the picture passes through"""
    depth: DepthSensor | None = None

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        return {} if written is None else written
