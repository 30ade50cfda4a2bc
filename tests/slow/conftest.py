import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("POSEFALL_DATA"):
        pytest.skip("POSEFALL_DATA does not name the folder of real meshes")
    return Path(os.environ["POSEFALL_DATA"]).absolute()
