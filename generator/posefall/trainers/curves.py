"""An evaluation's scores as curves."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..metrics.pose_scores import CURVE_M, CURVE_PX
from ..metrics.viewpoint import CURVE_DEG
from ..scoring.tables import viewpoint_kinds


def accuracy_chart(axes: Any, curves: dict[str, list[float]]) -> None:
    for title, curve in curves.items():
        axes.plot(CURVE_DEG, curve, "--" if "detected" in title else "-", label=title)
    axes.set(xlabel="tolerance, degrees", ylabel="accuracy", xlim=(0, CURVE_DEG[-1]), ylim=(0, 1.02))
    axes.legend(fontsize="small")
    axes.grid(alpha=0.3)


def draw_curves(scores: dict[str, Any], path: Path) -> None:
    """Precision over recall for each object, and accuracy over the tolerance."""
    kinds, panels = (
        viewpoint_kinds(scores),
        len(scores.keys() & {"map50", "accuracy_curve", "add_curve", "reprojection_curve"}),
    )
    figure = Figure((6 * panels, 4.5), layout="constrained")
    axes = figure.subplots(1, panels, squeeze=False)[0]
    if "map50" in scores:
        for key, own in scores["objects"].items():
            if "map50" in own:
                axes[0].plot(
                    np.linspace(0, 1, 101), own["precision_curve"], label=f"{key} {own['name']}: {own['map50']:.2f}"
                )
        axes[0].set(xlabel="recall", ylabel="precision at an overlap of 0.5", xlim=(0, 1), ylim=(0, 1.02))
        axes[0].grid(alpha=0.3)
        for text in axes[0].legend(fontsize="small").get_texts():
            text.set_parse_math(False)
    if kinds:
        accuracy_chart(
            axes[int("map50" in scores)], {title: scores[f"{a}accuracy_curve{b}"] for (a, b), title in kinds.items()}
        )
    if "add_curve" in scores:
        for name, key in (("ADD", "add"), ("ADD-S", "adds")):
            axes[-2].plot(CURVE_M * 100, scores[f"{key}_curve"], label=f"{name}: {scores[f'{key}_auc']:.3f}")
        axes[-2].set(xlabel="threshold, cm", ylabel="accuracy", xlim=(0, CURVE_M[-1] * 100), ylim=(0, 1.02))
        axes[-2].legend(fontsize="small")
        axes[-1].plot(CURVE_PX, scores["reprojection_curve"])
        axes[-1].set(xlabel="reprojection threshold, px", ylabel="accuracy", xlim=(0, CURVE_PX[-1]), ylim=(0, 1.02))
        for own in axes[-2:]:
            own.grid(alpha=0.3)
    figure.savefig(path, dpi=120)
