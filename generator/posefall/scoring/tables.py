"""An evaluation's scores as tables."""

from typing import Any

from ..metrics.viewpoint import ANGLES, TOLERANCES_DEG

_ACCURACIES = {f"accuracy_{one}": f"{one} deg" for one in TOLERANCES_DEG} | {f"{one}_accuracy": one for one in ANGLES}
_POSES = {
    "add_recall": "ADD(-S)",
    "add_auc": "ADD AUC",
    "adds_auc": "ADD-S AUC",
    "reprojection_recall": "5 px",
    "vsd_ar": "VSD",
    "mssd_ar": "MSSD",
    "mspd_ar": "MSPD",
    "bop_ar": "BOP AR",
}
_KINDS = {
    ("", ""): "true boxes",
    ("", "_symmetric"): "true boxes, symmetry-aware",
    ("detected_", ""): "detected boxes",
    ("detected_", "_symmetric"): "detected boxes, symmetry-aware",
}


def viewpoint_kinds(scores: dict[str, Any]) -> dict[tuple[str, str], str]:
    """Symmetry-aware figures are left out where they are the plain ones."""
    return {
        (prefix, suffix): title
        for (prefix, suffix), title in _KINDS.items()
        if (curve := scores.get(f"{prefix}accuracy_curve{suffix}"))
        and not (suffix and curve == scores[f"{prefix}accuracy_curve"])
    }


def tables(scores: dict[str, Any]) -> str:
    parts = [f"{scores['frames']} frames of the split `{scores['split']}`"]
    if "map50" in scores:
        parts.append(_table(scores, "Detection", {"map50": "COCO AP50", "map": "COCO AP", "voc_map": "VOC AP"}))
    for (prefix, suffix), title in viewpoint_kinds(scores).items():
        columns = {f"{prefix}{key}{suffix}": name for key, name in _ACCURACIES.items()}
        columns |= {"detected_share": "detected"} if prefix else {}
        parts.append(_table(scores, f"Viewpoint accuracy with {title}", columns))
    if "add_recall" in scores:
        title = "Poses" + ", after ICP" * bool(scores["refined"])
        title += ", with BOP AR short of VSD, which needs depth" * ("vsd_ar" not in scores)
        parts.append(_table(scores, title, _POSES, "targets", "all"))
    return "\n\n".join(parts)


def _table(
    scores: dict[str, Any], title: str, columns: dict[str, str], count: str = "instances", total: str = "mean"
) -> str:
    named = {f"{key} {own['name']}": own for key, own in scores["objects"].items() if own.keys() & columns.keys()}
    rows = [["object", count, *columns.values()]]
    for name, own in (*named.items(), (total, scores | {count: sum(one[count] for one in named.values())})):
        printable = "".join(letter if letter.isprintable() else "?" for letter in name)
        rows.append([printable, str(own[count]), *(f"{own[key]:.3f}" if key in own else "-" for key in columns)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in rows]
    return "\n".join([title, *lines])
