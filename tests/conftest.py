import os
import tempfile

import pytest

import posefall
from support import BOTH_CAMERAS, make_recipe

# Before bpy is imported: the user's extensions would shadow the environment's packages.
_NO_EXTENSIONS = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_EXTENSIONS"] = _NO_EXTENSIONS.name


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["POSEFALL_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def dataset(tmp_path_factory):
    """A small stereo dataset with all three splits and an awkward K. Tests must not change it."""
    folder = tmp_path_factory.mktemp("dataset")
    return posefall.generate(make_recipe(folder, **BOTH_CAMERAS), folder / "out")
