"""Times all that takes a dataset, by its command and by its function, on a small and a large one.

POSEFALL_DATA names the folder with meshes/ycbv, real/lm_cat, real/lmo, textures and backgrounds.
"""

import tempfile
from collections.abc import Callable
from pathlib import Path

import click

import posefall
from measuring import POSEFALL, data_option, generated, seconds, timed

SIZES = {
    "small": (["scenes=1", "views=4", "camera.size=[160,120]"], 16),
    "large": (["scenes=4", "views=20", "camera.size=[640,480]"], 320),
}
EXPORTS = ("coco", "yolo", "webdataset", "fat", "ycbv")
MODELS = ("detector", "viewpoint", "posecnn")
# A command's words, and the same in Python.
Job = tuple[list[str | Path], Callable[[], object]]


def jobs(root: Path, images: int, work: Path) -> dict[str, Job]:
    def export(name: str) -> Job:
        words: list[str | Path] = ["export", root, "--format", name, "--out", work / name]
        return words, lambda: posefall.export(posefall.open_dataset(root), name, work / f"{name}_again")

    def train(model: str) -> Job:
        words: list[str | Path] = ["train", model, root, "--images", str(images), "--out", work / model]
        return words, lambda: posefall.train(model, root, work / f"{model}_again", images=images)

    def evaluate(*models: str) -> Job:
        runs = [work / model for model in models]
        return ["evaluate", *runs, "--on", root], lambda: posefall.evaluate(posefall.load_run(*runs), root)

    def predict(*models: str) -> Job:
        def in_python() -> object:
            predictor = posefall.load_run(*(work / model for model in models))
            return [predictor.predict(frame.rgb(), frame.K) for frame in posefall.open_dataset(root).frames()]

        return ["predict", *(work / model for model in models), "--on", root, "--out", work / "found"], in_python

    return {
        "verify": (["verify", root], lambda: posefall.verify(root)),
        "report": (
            ["report", root, "--out", work / "report.html"],
            lambda: posefall.write_report(posefall.open_dataset(root), work / "report.html"),
        ),
        **{f"export {name}": export(name) for name in EXPORTS},
        **{f"train {model}": train(model) for model in MODELS},
        "evaluate detector viewpoint": evaluate("detector", "viewpoint"),
        "evaluate posecnn": evaluate("posecnn"),
        "predict detector viewpoint": predict("detector", "viewpoint"),
        "predict posecnn": predict("posecnn"),
    }


@click.command(help=__doc__)
@data_option
@click.option("--out", default="datasets/using", show_default=True, type=click.Path(path_type=Path))
@click.argument("commands", nargs=-1)
def main(data: Path, out: Path, commands: tuple[str, ...]) -> None:
    cells: dict[str, list[float]] = {}
    for size, (settings, images) in SIZES.items():
        dataset = generated("linemod_scenes", data, out / size, ["seed=41", "splits={train: 1}", *settings])
        with tempfile.TemporaryDirectory() as work:
            for title, (words, function) in jobs(dataset.root, images, Path(work)).items():
                if title.split()[0] in commands or not commands:
                    cells.setdefault(title, []).extend([timed([*POSEFALL, *words])[0], seconds(function)])
    print("| seconds | small: command | function | large: command | function |")
    for title, own in cells.items():
        print(f"| {title} | {' | '.join(f'{one:.2f}' for one in own)} |")


if __name__ == "__main__":
    main()
