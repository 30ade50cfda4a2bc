"""How `extends` and `--set` lay one document over another."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .. import bundle
from ..errors import InputError
from ..geometry.camera import Camera
from .cameras import CameraSpec
from .document import Node, parse, read_file
from .objects import Color, Container, MaterialSpec, ObjectEntry
from .scenery import Background, Hdri, Layout
from .schema import Renderer
from .section import Key, Section

BUNDLED = "bundled:"
_LONGEST_CHAIN = 20
# Where text is a path: under these keys, or as a short form of these sections.
_PATH_KEYS = ("path", "textures", "objects", "hdri", "dataset", "calibration", "container")
_ALTERNATIVES = (
    *(group for section in (CameraSpec, Renderer, Color, Background, Container) for group in section.alternatives),
    ("normal", "log", "choice"),
)
_SHORT_FORMS: dict[str, type[Section]] = {
    "objects": ObjectEntry,
    "material": MaterialSpec,
    "background": Background,
    "hdri": Hdri,
    "container": Container,
}
_DEFAULT_KINDS = {"layout": Layout.model_fields["kind"].default, "background": Background.model_fields["kind"].default}


def layered_file(path: Path, chain: tuple[Path, ...] = (), text: str | None = None) -> Node:
    document = read_file(path) if text is None else parse(text, Node(None, str(path), 1, path.absolute().parent))
    if not isinstance(document.value, dict):
        raise document.mistake((), "a recipe is a map of keys, and needs at least `objects: PATH`")
    document = _with_paths(document)
    parent = document.value.pop("extends", None)
    if parent is None:
        return document
    if not isinstance(parent.value, str):
        raise parent.mistake(("extends",), "must be the path of one recipe")
    parent_path = _path(parent)
    if not parent_path.is_file():
        raise parent.mistake(("extends",), f"{parent_path} does not exist; the path is relative to this file")
    chain = (*chain, path.resolve())
    if parent_path.resolve() in chain or len(chain) > _LONGEST_CHAIN:
        raise parent.mistake(("extends",), f"goes round in a circle or more than {_LONGEST_CHAIN} deep; remove it")
    return _merged(layered_file(parent_path, chain), document, ())


def with_settings(document: Node, settings: Sequence[str]) -> Node:
    """Apply each `KEY=VALUE`. A number in the key picks an item of a list: `objects.0.unit=mm`."""
    # The settings are one layer, so their order must not matter: a kind or size is in place before what belongs to
    # it, and shares of the splits replace the earlier ones together.
    names = {setting: setting.partition("=")[0].strip() for setting in settings}
    if any(name.startswith("splits.") for name in names.values()):
        document = document.like({key: node for key, node in document.value.items() if key != "splits"})
    for setting in sorted(
        settings, key=lambda s: names[s].startswith("camera.intrinsics") - names[s].endswith((".kind", ".calibration"))
    ):
        document = _with_setting(document, setting)
    return document


def _with_setting(document: Node, setting: str) -> Node:
    name, equals, text = setting.partition("=")
    parts = name.strip().replace("[", ".").replace("]", "").split(".")
    if not equals or not all(parts) or len(parts) > _LONGEST_CHAIN:
        raise InputError(f"--set {setting}: write KEY=VALUE, such as camera.size=[320,240]")
    place = Node(None, f"--set {setting}", None, Path.cwd())
    # A leading * would be a YAML alias, and here can only be a glob.
    value = place.like(text) if text.startswith("*") else parse(text, place)
    named = [part for part in parts if not part.isdecimal()]
    value = _with_paths(value, named[-1] if named else "")
    return document.like(_set(document, parts, value, ()).value)


def _set(base: Node, parts: list[str], value: Node, key: Key) -> Node:
    if not parts:
        return _merged(base, value, key)
    part, rest = parts[0], parts[1:]
    if part.isdecimal():
        items = list(base.value) if isinstance(base.value, list) else [base]
        if int(part) >= len(items) or base.value is None:
            raise value.mistake(key, f"has no item {part}; items count from 0")
        items[int(part)] = _set(items[int(part)], rest, value, key)
        return base.like(items)
    if isinstance(base.value, list) and key in (("objects",), ("background",)):
        return base.like([_set(item, parts, value, key) for item in base.value])
    base = _spelled_out(base, key)
    child = _set(base.child(part) or value.like(None), rest, value, (*key, part))
    return _merged(base, value.like({part: child}), key, deep=False)


def _merged(base: Node, top: Node, key: Key, deep: bool = True) -> Node:
    """Maps merge; lists, alternatives and a section of another kind replace."""
    if isinstance(top.value, dict):
        base = _spelled_out(base, key)
    # Shares that must add up to 1 cannot be merged.
    if not isinstance(base.value, dict) or not isinstance(top.value, dict) or (key == ("splits",) and deep):
        return top
    entries: dict[str, Node] = dict(base.value)
    if "kind" in top.value and key:
        earlier = entries["kind"].value if "kind" in entries else _DEFAULT_KINDS.get(str(key[-1]))
        if str(top.value["kind"].value).lower() != str(earlier).lower():
            return top
    for group in _ALTERNATIVES:
        if any(name in top.value and top.value[name].value is not None for name in group):
            entries = {name: node for name, node in entries.items() if name not in group or name in top.value}
    if key == ("camera",) and "calibration" in top.value and "size" not in top.value:
        entries.pop("size", None)
    if key == ("camera",) and "size" in top.value and {"size", "intrinsics"} <= entries.keys():
        lens = entries["intrinsics"]
        if numbers := rescaled_intrinsics(lens.plain(), entries["size"].plain(), top.value["size"].plain()):
            entries["intrinsics"] = lens.like({name: node.like(numbers[name]) for name, node in lens.value.items()})
    for name, node in top.value.items():
        entries[name] = _merged(entries[name], node, (*key, name)) if deep and name in entries else node
    return top.like(entries) if deep else base.like(entries)


def _spelled_out(node: Node, key: Key) -> Node:
    """The map that a short form stands for, so that another map can be merged into it."""

    def nodes_of(value: Any) -> Node:
        if isinstance(value, dict):
            return node.like({name: nodes_of(child) for name, child in value.items()})
        return node.like([nodes_of(child) for child in value] if isinstance(value, list) else value)

    section = _SHORT_FORMS.get(str(key[-1])) if key else None
    if section is None or isinstance(node.value, dict):
        return node
    try:
        spelled = section._expanded(node.plain())
    except ValueError as error:
        raise node.mistake(key, str(error)) from None
    return nodes_of(spelled) if isinstance(spelled, dict) else node


def rescaled_intrinsics(intrinsics: Any, earlier_size: Any, size: Any) -> dict[str, float] | None:
    """The same field of view at another size. None if any of the three is malformed, which validation reports."""
    try:
        width, height = earlier_size
        camera = Camera(width, height, **intrinsics).resized(*size)
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    return {name: getattr(camera, name) for name in intrinsics}


def _with_paths(node: Node, key: str = "") -> Node:
    """Paths made absolute, while it is still known which file they were written in."""
    if isinstance(node.value, dict):
        return node.like({name: _with_paths(child, name) for name, child in node.value.items()})
    if isinstance(node.value, list):
        return node.like([_with_paths(child, key) for child in node.value])
    return node.like(_path(node)) if key in _PATH_KEYS and isinstance(node.value, str) else node


def _path(node: Node) -> Path:
    text = node.value.replace("\\", "/")
    if not text.strip() or "\0" in text:
        raise node.mistake((), f"{node.value!r} is not a path; name a file or a folder")
    if text.startswith(BUNDLED):
        return bundle.find(text.removeprefix(BUNDLED))
    # Unlike Path.expanduser, this leaves a name such as ~draft.obj alone.
    return node.folder / os.path.expanduser(text)  # noqa: PTH111


def with_paths_named(value: Any, name_of: Callable[[Path], str]) -> Any:
    """A recipe's values as JSON and YAML have them."""
    if isinstance(value, dict):
        return {key: with_paths_named(child, name_of) for key, child in value.items()}
    if isinstance(value, list | tuple):
        return [with_paths_named(child, name_of) for child in value]
    return name_of(value) if isinstance(value, Path) else value
