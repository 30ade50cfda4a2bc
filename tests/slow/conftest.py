import os
from pathlib import Path

import pytest

from support import hub_folder


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("POSEFALL_DATA"):
        pytest.skip("POSEFALL_DATA does not name the folder of real meshes")
    return Path(os.environ["POSEFALL_DATA"]).absolute()


@pytest.fixture(scope="session")
def backbone():
    """The default one's folder."""
    return hub_folder("timm/resnet18.tv_in1k")
