"""An evaluation's scores as tables and curves."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..metrics.viewpoint import ANGLES, CURVE_DEG, TOLERANCES_DEG

_ACCURACIES = {f"accuracy_{one}": f"{one} deg" for one in TOLERANCES_DEG} | {f"{one}_accuracy": one for one in ANGLES}
_KINDS = {
    ("", ""): "true boxes",
    ("", "_symmetric"): "true boxes, symmetry-aware",
    ("detected_", ""): "detected boxes",
    ("detected_", "_symmetric"): "detected boxes, symmetry-aware",
}


def _kinds(scores: dict[str, Any]) -> dict[tuple[str, str], str]:
    """Symmetry-aware figures are left out where they are the plain ones."""
    return {
        (prefix, suffix): title
        for (prefix, suffix), title in _KINDS.items()
        if (curve := scores.get(f"{prefix}accuracy_curve{suffix}"))
        and not (suffix and curve == scores[f"{prefix}accuracy_curve"])
    }


def tables(scores: dict[str, Any]) -> str:
    parts = [f"{scores['instances']} instances in {scores['frames']} frames of the split `{scores['split']}`"]
    if "map50" in scores:
        parts.append(_table(scores, "Detection", {"map50": "COCO AP50", "map": "COCO AP", "voc_map": "VOC AP"}))
    for (prefix, suffix), title in _kinds(scores).items():
        columns = {f"{prefix}{key}{suffix}": name for key, name in _ACCURACIES.items()}
        parts.append(
            _table(
                scores, f"Viewpoint accuracy with {title}", columns | ({"detected_share": "detected"} if prefix else {})
            )
        )
    return "\n\n".join(parts)


def _table(scores: dict[str, Any], title: str, columns: dict[str, str]) -> str:
    named = {f"{key} {own['name']}": own for key, own in scores["objects"].items() if own.keys() & columns.keys()}
    rows = [["object", "instances", *columns.values()]]
    for name, own in (
        *named.items(),
        ("mean", scores | {"instances": sum(one["instances"] for one in named.values())}),
    ):
        printable = "".join(letter if letter.isprintable() else "?" for letter in name)
        rows.append([printable, str(own["instances"]), *(f"{own[key]:.3f}" if key in own else "-" for key in columns)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    return "\n".join([title, *lines])


def accuracy_chart(axes: Any, curves: dict[str, list[float]]) -> None:
    for title, curve in curves.items():
        axes.plot(CURVE_DEG, curve, "--" if "detected" in title else "-", label=title)
    axes.set(xlabel="tolerance, degrees", ylabel="accuracy", xlim=(0, CURVE_DEG[-1]), ylim=(0, 1.02))
    axes.legend(fontsize="small")
    axes.grid(alpha=0.3)


def draw_curves(scores: dict[str, Any], path: Path) -> None:
    """Precision over recall for each object, and accuracy over the tolerance."""
    kinds, panels = _kinds(scores), ("map50" in scores) + ("accuracy_curve" in scores)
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
        accuracy_chart(axes[-1], {title: scores[f"{a}accuracy_curve{b}"] for (a, b), title in kinds.items()})
    figure.savefig(path, dpi=120)
