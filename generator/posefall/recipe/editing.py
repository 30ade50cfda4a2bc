"""Sets one key in a recipe's text, and takes out what would then contradict it."""

from functools import partial
from pathlib import Path
from typing import Any

from ..errors import InputError
from .controls import short_path
from .layers import layered_file, rescaled_intrinsics, with_paths_named
from .objects import ObjectEntry
from .publishing import sections_in
from .rewriting import data_of, rewritten
from .schema import Recipe
from .section import OneOrMany, Section

# The other keys of an entry of `objects` describe its files, and so go when those do.
_KEPT_FOR_OTHER_FILES = ("material", "count")


def with_edits(text: str, edits: dict[str, str], file: str) -> str:
    """Keys are dotted and values are YAML, as for `--set`. A key under `objects` reaches all its entries."""
    data = data_of(text, file)
    if edits and not isinstance(data, dict):
        raise InputError(f"{file}: is not a map of keys; mend it in a text editor")
    for key, value in edits.items():
        data = _with_unwritten(data, key, text, file)
        edited = _edited(Recipe, data, key.split("."), data_of(value, key), inherits="extends" in data)
        data = _with_rescaled_lens(data, edited) if key == "camera.size" else edited
    return rewritten(text, data, file)


def _with_unwritten(data: dict[str, Any], key: str, text: str, file: str) -> dict[str, Any]:
    """Objects and backgrounds that are inherited or implied are written out, where the edit would replace them."""
    leaves_replay = key == "layout.kind" and "extends" not in data
    name = "objects" if leaves_replay else key.partition(".")[0]
    if name not in ("objects", "background") or name == key or name in data:
        return data
    in_force = Recipe._expanded(layered_file(Path(file), text=text).plain()).get(name)
    if in_force is None or isinstance(in_force, dict):
        return data
    return data | {name: with_paths_named(in_force, partial(short_path, folder=Path(file).absolute().parent))}


def _with_rescaled_lens(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The same field of view, as a later `size` gives under `--set` and `extends`."""
    old, new = before.get("camera"), after["camera"]
    lens = isinstance(old, dict) and rescaled_intrinsics(old.get("intrinsics"), old.get("size"), new.get("size"))
    if not lens:
        return after
    return after | {"camera": new | {"intrinsics": {name: round(value, 6) for name, value in lens.items()}}}


def _edited(section: type[Section], written: Any, parts: list[str], value: Any, inherits: bool) -> dict[str, Any]:
    entries = dict(written if isinstance(written, dict) else section._expanded(written) if written else {})
    name, *rest = parts
    field, old = section.model_fields[name], entries.get(name)
    if rest:
        inner, many = sections_in(field)[0], OneOrMany in field.metadata and isinstance(old, list) and bool(old)
        # Several entries with one kind or one path would be one entry several times.
        if many and rest not in (["kind"], ["path"]):
            value = [_edited(inner, one, rest, value, inherits) for one in old or ()]
        else:
            value = _edited(inner, old[0] if many and old else old, rest, value, inherits)
    turns_off = type(None) in getattr(field.annotation, "__args__", ()) and (inherits or field.default is not None)
    if value is None and inherits and field.default == ():
        value = []
    if value is None and not turns_off:
        entries.pop(name, None)
        return entries
    gone = [other for group in section.alternatives if name in group and value is not None for other in group]
    if name == "kind" and value != old:
        gone += [other for other, kinds in section.only_for.items() if value not in kinds] + ["path"]
    if name == "calibration" and value is not None:
        gone.append("size")
    if name == "path" and section is ObjectEntry:
        gone += [other for other in entries if other not in _KEPT_FOR_OTHER_FILES]
    return {other: one for other, one in entries.items() if other == name or other not in gone} | {name: value}
