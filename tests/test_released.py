"""tests/released has a dataset of each format version that was ever released. They are never made again."""

from pathlib import Path

import pytest

import posefall
from posefall.dataset.manifest import FORMAT_VERSION

RELEASED = Path(__file__).with_name("released")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize(("kind", "frames", "instances"), [("frames", 6, 12), ("crops", 4, 4)])
def test_it_opens_whole_and_verifies(version, kind, frames, instances):
    dataset = posefall.open_dataset(RELEASED / f"{kind}_v{version}")
    verdict = posefall.verify(dataset.root)
    assert (verdict.problems, verdict.frames, verdict.instances) == ([], frames, instances)
    assert sum(frame.rgb().any() for frame in dataset.frames()) == frames
