"""A recipe's keys as a form needs them: a kind of control from the JSON Schema, and the value that it shows."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from .. import bundle
from .layers import BUNDLED
from .publishing import as_written, json_schema
from .schema import Recipe
from .section import Section

_ABSENT = object()


def controls_for(keys: Sequence[str]) -> dict[str, dict[str, Any]]:
    schema = json.loads(json_schema())

    def forms(node: dict[str, Any]) -> Iterator[dict[str, Any]]:
        yield node
        for other in [schema["$defs"][node["$ref"].split("/")[-1]]] if "$ref" in node else node.get("anyOf", ()):
            yield from forms(other)

    controls = {}
    for key in keys:
        node = schema
        for part in key.split("."):
            node = next(form["properties"][part] for form in forms(node) if part in form.get("properties", ()))
        own = list(forms(node))
        words = next((form["description"] for form in own if "description" in form), "")
        tooltip = re.sub(r"\[(.*?)\]\(.*?\)", r"\1", " ".join(words.split())).replace("`", "").rstrip(".")
        optional = any(form.get("type") == "null" for form in own)
        controls[key] = {"tooltip": tooltip, "optional": optional, **_control(own)}
    return controls


def _control(forms: list[dict[str, Any]]) -> dict[str, Any]:
    def having(name: str) -> dict[str, Any]:
        return next((form for form in forms if name in form), {})

    types = {form.get("type"): form for form in forms}
    if having("enum"):
        return {"kind": "choices" if "array" in types else "choice", "choices": having("enum")["enum"]}
    if having("format"):
        return {"kind": "path"}
    if number := types.get("integer") or types.get("number"):
        varies = "normal" in having("properties").get("properties", ())
        return {"kind": "range" if varies else "number", "length": 2 * varies, **_limits(number)}
    if items := having("prefixItems").get("prefixItems"):
        return {"kind": "vector", "length": len(items), **_limits(items[0])}
    return {"kind": "flag" if "boolean" in types else "section"}


def _limits(number: dict[str, Any]) -> dict[str, Any]:
    """Pydantic leaves its own names for them where a validator comes between."""
    least, most = (
        next((number[name] for name in names if name in number), None)
        for names in (("minimum", "exclusiveMinimum", "ge", "gt"), ("maximum", "exclusiveMaximum", "le", "lt"))
    )
    return {"whole": number["type"] == "integer", "least": least, "most": most}


def values_of(recipe: Recipe, keys: Sequence[str]) -> dict[str, Any]:
    """Of those that apply. Where a list's entries differ, the value is `{"each": [...]}`."""
    folder = Path(recipe._document.file).absolute().parent
    found = {key: _value(recipe, recipe._document.plain(), key.split("."), folder) for key in keys}
    return {key: value for key, value in found.items() if value is not _ABSENT}


def _value(section: Any, written: Any, parts: list[str], folder: Path) -> Any:
    if isinstance(section, tuple):
        each = written if isinstance(written, list) else [written] * len(section)
        values = [_value(one, own, parts, folder) for one, own in zip(section, each, strict=True)]
        return (
            _ABSENT if _ABSENT in values else values[0] if values.count(values[0]) == len(values) else {"each": values}
        )
    name, *rest = parts
    if section is None or (name in section.only_for and section.kind not in section.only_for[name]):
        return _ABSENT
    rivals = {other for group in section.alternatives if name in group for other in group} - {name}
    # Its default is not in force, and would mislead.
    if getattr(section, name) and any(getattr(section, other) for other in rivals & section.model_fields_set):
        return _ABSENT
    value, written = getattr(section, name), written.get(name) if isinstance(written, dict) else None
    if rest:
        return _value(value, written, rest, folder)
    if isinstance(value, Section) and isinstance(written, str):
        return written.lower()
    paths = [one for one in (value if isinstance(value, tuple) else [value]) if isinstance(one, Path)]
    if paths or value == ():
        names = [short_path(path, folder) for path in paths]
        return names if len(names) > 1 else next(iter(names), None)
    return as_written(value)


def short_path(path: Path, folder: Path) -> str:
    """As a recipe in that folder would name it."""
    if name := bundle.name_of(path):
        return BUNDLED + name
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()
