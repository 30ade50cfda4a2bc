"""Reference models that train on any dataset. This package alone imports PyTorch."""

from importlib.util import find_spec

from ..errors import InputError

if _missing := [name for name in ("torch", "torchvision", "timm", "tensorboard", "matplotlib") if not find_spec(name)]:
    raise InputError(f'the trainers need {", ".join(_missing)}; run `pip install ".[train]"` in Posefall\'s folder')
