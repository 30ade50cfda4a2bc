"""The recipe's JSON Schema and its reference page, both from the sections themselves."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from .distributions import Between, Distribution
from .lenses import Lens, RigMember
from .schema import Recipe
from .section import OneOrMany, Section

_EXTENDS = {"type": "string", "description": "Another recipe, which this one is laid over"}
_INTRODUCTION = """\
# Recipe reference

`make docs` writes this page and [the JSON Schema](recipe.schema.json) from the code. [Recipes](recipes.md) explains
layers, paths and limits. Lengths are metres and angles are degrees. A key marked ~ takes
[a number that varies](recipes.md#numbers-that-vary), and one marked … takes one value or a list.
"""


def as_written(value: Any) -> Any:
    """As a recipe would have it."""
    if isinstance(value, Section):
        return {
            name: as_written(getattr(value, name))
            for name in type(value).model_fields
            if name in value.model_fields_set
        }
    if isinstance(value, Distribution):
        return value.as_written()
    return [as_written(item) for item in value] if isinstance(value, tuple) else to_jsonable_python(value)


class _Generator(GenerateJsonSchema):
    def default_schema(self, schema: Any) -> Any:
        default = as_written(schema.get("default"))
        return self.generate_inner(schema["schema"]) | ({} if default is None else {"default": default})

    def field_is_required(self, *_: Any, **__: Any) -> bool:
        return False  # any key may come from a recipe that this one extends

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema() -> str:
    schema = Recipe.model_json_schema(schema_generator=_Generator)
    schema["properties"]["extends"] = _EXTENDS
    return (
        json.dumps({"$schema": _Generator.schema_dialect, **schema, "title": "Posefall recipe"}, separators=(",", ":"))
        + "\n"
    )


def _parts(annotation: Any) -> Iterator[Any]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def sections_in(field: FieldInfo) -> list[type[Section]]:
    return [part for part in _parts(field.annotation) if isinstance(part, type) and issubclass(part, Section)]


def _rows(section: type[Section], prefix: str, seen: dict[type[Section], str]) -> Iterator[str]:
    for name, field in section.model_fields.items():
        if section is RigMember and name in Lens.model_fields:
            continue
        marks = [*field.metadata, *_parts(field.annotation)]
        varies, many = (any(isinstance(mark, kind) for mark in marks) for kind in (Between, type(OneOrMany)))
        inner = sections_in(field)
        meaning = field.description or (inner[0].__doc__ if inner else "") or ""
        if kinds := section.only_for.get(name):
            meaning = f"For {', '.join(f'`{kind}`' for kind in kinds)}. {meaning}"
        default = None if field.is_required() else as_written(field.default)
        shown = "" if default in (None, [], {}, [{}]) else "`" + json.dumps(default).replace('"', "") + "`"
        repeated = [f"With the keys of `{seen[one]}`" for one in inner if one in seen]
        meaning = ". ".join(filter(None, [" ".join(meaning.split()).rstrip("."), *repeated]))
        yield f"| `{prefix}{name}`{' ~' * varies}{' …' * many} | {shown} | {meaning} |"
        for one in inner:
            if one not in seen:
                seen[one] = f"{prefix}{name}"
                yield from _rows(one, f"{prefix}{name}.", seen)


def reference() -> str:
    lines, heading = [_INTRODUCTION.rstrip()], None
    rows = [(row.split("`")[1].partition(".")[0], row) for row in _rows(Recipe, "", {})]
    for top, row in rows:
        title = f"`{top}`" if sections_in(Recipe.model_fields[top]) else "Top level"
        if title != heading:
            lines += ["", f"## {(heading := title)}", "", "| Key | Default | Meaning |", "|---|---|---|"]
        lines.append(row)
    return "\n".join(lines) + "\n"
