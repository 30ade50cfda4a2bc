"""The `labels` section."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from .section import TRUE, AnyCase, Real, Section, Whole

MOST_KEYPOINTS = 1000


def _divides_half_turn(bin_deg: float) -> float:
    if abs(180 / bin_deg - round(180 / bin_deg)) > 1e-9:
        raise ValueError("must divide 180 evenly, as 5, 10 or 15 do")
    return bin_deg


class ViewpointSpec(Section):
    """The [soft bins](dataset.md#viewpoints)"""

    bin: Annotated[Real, Field(ge=1, le=180), AfterValidator(_divides_half_turn)] = 10
    """Their width"""
    sigma: Annotated[Real, Field(ge=0.001, le=180)] = 7
    """That of their Gaussian"""
    symmetry: bool = True
    """Whether views that look the same share their bins"""


class Keypoints(Section):
    """Writes `scene_gt_keypoints.json`, and COCO's `keypoints`. An object's own `keypoints` take the place of these"""

    short_forms = ({"enum": ["cuboid", "farthest"]}, TRUE)

    kind: Annotated[Literal["cuboid", "farthest"], AnyCase] = "cuboid"
    """`cuboid`: the corners of the model's box and its centre. `farthest`: vertices that are spread as far as can be"""
    count: Annotated[Whole, Field(ge=1, le=MOST_KEYPOINTS)] = 8
    """Of the `farthest` points"""

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        if isinstance(written, dict):
            return {"kind": "farthest"} | written if "count" in written else written
        return {} if written is True else {"kind": written} if isinstance(written, str) else written


class Labels(Section):
    viewpoint: ViewpointSpec = ViewpointSpec()
    normals: bool = False
    """Writes `normals/`"""
    coordinates: bool = False
    """Writes `coordinates/`: the point of its model that each pixel of an object shows"""
    disparity: bool = False
    """Writes `disparity/`, for a rectified stereo pair"""
    keypoints: Keypoints | None = None
