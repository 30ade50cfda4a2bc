import os
from pathlib import Path

import pytest

import posefall
from support import CHUNKS, hub_folder, make_recipe


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("POSEFALL_DATA"):
        pytest.skip("POSEFALL_DATA does not name the folder of real meshes")
    return Path(os.environ["POSEFALL_DATA"]).absolute()


@pytest.fixture(scope="session")
def backbone():
    """The default one's folder."""
    return hub_folder("timm/resnet18.tv_in1k")


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """The folder of a dataset of `CHUNKS`, as one worker makes it in one go."""
    folder = tmp_path_factory.mktemp("undisturbed")
    return posefall.generate(make_recipe(folder, **CHUNKS), folder / "out", workers=1).root
