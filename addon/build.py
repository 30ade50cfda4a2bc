"""Builds the add-on's zip for each platform, with the generator and the wheels that it needs. It is not in the zip."""

import importlib.util
import json
import platform
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from pathlib import Path

import click
from packaging.requirements import Requirement

from posefall import __version__

HERE = Path(__file__).resolve().parent
PYTHONS = ("3.11", "3.13")
# Blender's name for each, the wheel tags that its oldest supported system takes, and what `platform` calls it.
PLATFORMS = {
    "linux-x64": (
        [f"manylinux_2_{minor}_x86_64" for minor in range(28, 16, -1)] + ["manylinux2014_x86_64"],
        ("Linux", "x86_64"),
    ),
    "windows-x64": (["win_amd64"], ("Windows", "AMD64")),
    "macos-arm64": (["macosx_14_0_arm64"], ("Darwin", "arm64")),
}
# Blender has its own, and one in an extension would replace it for every other.
NEVER_CARRIED = ("numpy", "torch", "bpy")


def pip(*arguments: str | Path) -> None:
    subprocess.run([sys.executable, "-m", "pip", *arguments, "--quiet", "--disable-pip-version-check"], check=True)


def for_python(lines: list[str], python: str) -> list[str]:
    """Pip would judge their markers by the Python that it runs under."""
    wanted = [Requirement(line) for line in lines if not line.startswith("#")]
    facts = {"python_version": python, "python_full_version": f"{python}.9"}
    return [f"{one.name}{one.specifier}" for one in wanted if not one.marker or one.marker.evaluate(facts)]


def download_wheels(name: str, folder: Path) -> None:
    project = tomllib.loads((HERE.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    pins = (HERE.parent / "generator" / "constraints.txt").read_text(encoding="utf-8").splitlines()
    for python in PYTHONS:
        (folder / "pins.txt").write_text("\n".join(for_python(pins, python)), encoding="utf-8")
        wanted = [line for line in for_python(project["dependencies"], python) if not line.startswith(NEVER_CARRIED)]
        target = [f"--python-version={python}", *(f"--platform={tag}" for tag in PLATFORMS[name][0])]
        pip("download", "--only-binary=:all:", "--dest", folder, "--constraint", folder / "pins.txt", *target, *wanted)


def write_zip(path: Path, name: str, wheels: list[Path]) -> None:
    added = {"version": __version__, "platforms": [name], "wheels": [f"./wheels/{wheel.name}" for wheel in wheels]}
    lines = [f"{key} = {json.dumps(value, indent=2)}" for key, value in added.items()]
    lines += (HERE / "blender_manifest.toml").read_text(encoding="utf-8").splitlines()[1:]
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("blender_manifest.toml", "\n".join(lines) + "\n")
        for file in sorted({*HERE.glob("*.py")} - {HERE / "build.py"}):
            archive.write(file, file.name)
        for wheel in wheels:
            archive.write(wheel, f"wheels/{wheel.name}")


def validate(path: Path) -> None:
    """By the script behind `blender --command extension validate`, which the bpy wheel has too."""
    bpy = importlib.util.find_spec("bpy")
    if not bpy or not bpy.origin:
        raise click.ClickException("validating needs the bpy wheel; build under Python 3.11 or 3.13")
    script = next(Path(bpy.origin).parent.glob("*/scripts/addons_core/bl_pkg/cli/blender_ext.py"))
    subprocess.run([sys.executable, script, "validate", path], check=True, stdout=sys.stderr)


@click.command(help=__doc__)
@click.option("--platform", "names", multiple=True, type=click.Choice([*PLATFORMS, "all"]), help="[default: this one]")
@click.option("--out", type=click.Path(path_type=Path), default=HERE.parent / "dist", help="[default: dist]")
def main(names: tuple[str, ...], out: Path) -> None:
    own = [name for name, (_, known) in PLATFORMS.items() if known == (platform.system(), platform.machine())]
    if not (names or own):
        raise click.UsageError("the add-on is not built for this kind of machine; name another with --platform")
    out.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        pip("wheel", "--no-deps", "--wheel-dir", scratch, HERE.parent)
        for name in PLATFORMS if "all" in names else names or own:
            (folder := Path(scratch, name)).mkdir()
            download_wheels(name, folder)
            wheels = [*Path(scratch).glob("*.whl"), *sorted(folder.glob("*.whl"))]
            path = out / f"posefall-{__version__}-{name}.zip"
            write_zip(path, name, [wheel for wheel in wheels if wheel.name.partition("-")[0] not in NEVER_CARRIED])
            validate(path)
            click.echo(path)


if __name__ == "__main__":
    main()
