"""What all sections of a recipe share: frozen, closed to unknown keys, and forgiving about letter case."""

import difflib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, ClassVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import core_schema

Key = tuple[str | int, ...]
TEXT, LIST, TRUE = {"type": "string"}, {"type": "array"}, {"const": True}


class KeyProblem(ValueError):
    """A mistake at `key`, counted from the section that found it."""

    def __init__(self, key: Key, message: str) -> None:
        super().__init__(message)
        self.key = key


def suggestion(word: str, known: Iterable[str]) -> str:
    known = sorted(known)
    close = difflib.get_close_matches(word.lower(), known, n=1)
    return f"did you mean `{close[0]}`?" if close else f"use one of: {', '.join(known)}"


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"must be a number, not {str(value).lower()}")
    return value


class _OneOrMany:
    """Marks a list that may be written as its only item."""

    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return core_schema.no_info_before_validator_function(
            lambda value: value if isinstance(value, list | tuple) or value is None else [value], handler(source)
        )

    def __get_pydantic_json_schema__(self, schema: Any, handler: Any) -> Any:
        many = handler(schema)
        return {"anyOf": [many, many["items"]]}


AnyCase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
OneOrMany = _OneOrMany()
Whole = Annotated[int, BeforeValidator(_not_a_flag)]
Real = Annotated[float, BeforeValidator(_not_a_flag)]
Vector = tuple[Real, Real, Real]
Paths = Annotated[tuple[Path, ...], OneOrMany]
Names = Annotated[tuple[str, ...], OneOrMany, Field(min_length=1)]
Numbers = Annotated[tuple[Whole, ...], OneOrMany, Field(min_length=1)]


class Section(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, use_attribute_docstrings=True
    )

    # Keys that say the same thing in different ways. One file may give only one; a later layer's replaces it.
    alternatives: ClassVar[tuple[tuple[str, ...], ...]] = ()
    # For a section with a `kind`: the keys that only some kinds take, and those kinds.
    only_for: ClassVar[dict[str, tuple[str, ...]]] = {}
    # What `_expanded` takes beside a map, as JSON Schemas.
    short_forms: ClassVar[tuple[dict[str, Any], ...]] = ()

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        result = handler(schema)
        if cls.short_forms and "anyOf" not in (own := handler.resolve_ref_schema(result)):
            as_map = {key: own.pop(key) for key in ("type", "properties", "additionalProperties")}
            own["anyOf"] = [as_map, *cls.short_forms]
        return result

    @classmethod
    def _expanded(cls, written: Any) -> Any:
        """The section's map, given a shorter way of writing it."""
        return written

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, written: Any) -> Any:
        written = cls._expanded(written)
        if not isinstance(written, dict):
            return written
        for key in written:
            if key not in cls.model_fields:
                raise KeyProblem((key,), f"unknown key; {suggestion(str(key), cls.model_fields)}")
        for group in cls.alternatives:
            given = [key for key in group if written.get(key) is not None]
            if len(given) > 1:
                raise KeyProblem((given[1],), f"`{given[0]}` and `{given[1]}` exclude each other; keep one")
        for key, kinds in cls.only_for.items():
            field = cls.model_fields["kind"]
            kind = str(written.get("kind", field.default)).lower()
            # An unknown kind is its own mistake, and not this key's.
            if written.get(key) is not None and kind in get_args(field.annotation) and kind not in kinds:
                raise KeyProblem((key,), f"applies to kind {' or '.join(kinds)}, not {kind}; remove it")
        return written
