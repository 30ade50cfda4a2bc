"""Installs what Posefall needs under a Blender executable, once, into the user's cache and never into Blender."""

import hashlib
import os
import subprocess
import sys
import sysconfig
import tempfile
import tomllib
from pathlib import Path

_HERE = Path(__file__).resolve().parent


def _cache_folder() -> Path:
    """Where posefall.cache will look, worked out without platformdirs, which is among the packages to install."""
    if chosen := os.environ.get("POSEFALL_CACHE"):
        return Path(chosen).absolute()
    if sys.platform == "win32":
        return Path(os.environ["LOCALAPPDATA"], "posefall", "posefall", "Cache")
    if sys.platform == "darwin":
        return Path.home() / "Library" / "Caches" / "posefall"
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "posefall")


def package_folder(with_bpy: bool) -> Path:
    """A folder to put first on the import path. `with_bpy` is for a plain Python, which has no Blender of its own."""
    project = tomllib.loads((_HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    wanted = [line for line in project["dependencies"] if with_bpy or not line.startswith("bpy")]
    pins = (_HERE / "constraints.txt").read_text(encoding="utf-8").splitlines()
    if not with_bpy and (own := _blenders_numpy()):
        # Blender's numpy is the one it was built against, so the rest has to fit that.
        pins = [pin for pin in pins if not pin.startswith(("numpy", "scipy", "bpy"))] + [f"numpy=={own}"]
    key = hashlib.sha256(repr((wanted, pins, sysconfig.get_platform())).encode()).hexdigest()[:12]
    folder = _cache_folder() / f"packages-py{sys.version_info.major}.{sys.version_info.minor}-{key}"
    if not folder.is_dir():
        print(f"Installing Posefall's Python packages into {folder}. This happens once.", file=sys.stderr, flush=True)
        _install(wanted, pins, folder)
    return folder


def _blenders_numpy() -> str | None:
    try:
        import numpy
    except ImportError:  # a distribution's Blender only recommends it
        return None
    return numpy.__version__


def _install(wanted: list[str], pins: list[str], folder: Path) -> None:
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent) as aside:
        constraints, target = Path(aside, "constraints.txt"), Path(aside, "packages")
        constraints.write_text("\n".join(pins), encoding="utf-8")
        command = [
            *_pip(),
            "install",
            "--quiet",
            "--only-binary=:all:",
            "--target",
            str(target),
            "-c",
            str(constraints),
        ]
        result = subprocess.run([*command, *wanted], stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"Error: pip failed; the first run needs a network. It said:\n{result.stderr[-1500:]}")
        try:
            target.rename(folder)
        except OSError:
            if not folder.is_dir():  # otherwise another run has just done the same
                raise


def _pip() -> list[str]:
    """This Python's pip, or the wheel of it that ensurepip carries, which runs without being installed."""
    wheels = sorted(Path(sysconfig.get_path("stdlib"), "ensurepip", "_bundled").glob("pip-*.whl"))
    for launch in (["-m", "pip"], *([str(wheel / "pip")] for wheel in wheels)):
        if subprocess.run([sys.executable, *launch, "--version"], capture_output=True).returncode == 0:
            return [sys.executable, *launch]
    sys.exit(f"Error: {sys.executable} has no pip. Install it (on Debian or Ubuntu: apt-get install python3-pip).")
