"""Reference models that train on any dataset. This package alone imports PyTorch."""

import os
from importlib.util import find_spec

from ..errors import InputError

# PyTorch's threads otherwise spin while they wait, which on a busy machine makes them several times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

if _missing := [name for name in ("torch", "torchvision", "timm", "tensorboard", "matplotlib") if not find_spec(name)]:
    raise InputError(f'the trainers need {", ".join(_missing)}; run `pip install ".[train]"` in Posefall\'s folder')
