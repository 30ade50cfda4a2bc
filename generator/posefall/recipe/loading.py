"""From a file and `--set` options to a checked recipe, or to one message about the first mistake."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..errors import InputError
from .document import Node
from .layers import layered_file, with_settings
from .schema import Recipe
from .section import Key, KeyProblem

_WORDING = {
    "missing": "is required; add it",
    "model_type": "must be a map of keys",
    "tuple_type": "must be a list",
    "path_type": "must be a path; put it in quotes if it looks like a number",
}


def load_recipe(path: str | Path, settings: Iterable[str] = (), *, text: str | None = None) -> Recipe:
    """Read a recipe with all that it extends, then apply `KEY=VALUE` settings as `--set` does.

    `text` takes the place of the file's, as an editor's does before it is saved.
    """
    document = with_settings(layered_file(Path(path), text=text), list(settings))
    try:
        recipe = Recipe.model_validate(document.plain())
    except ValidationError as error:
        raise _explained(error, document) from None
    recipe._document = document
    return recipe


def _explained(error: ValidationError, document: Node) -> InputError:
    # A key with several forms fails once per form. The one that got furthest is the form that was meant.
    errors: list[Any] = error.errors()
    first = _key(errors[0], document)
    rivals = [details for details in errors if _key(details, document)[: len(first)] == first]
    details = max(rivals, key=lambda details: len(_key(details, document)))
    key, kind = _key(details, document), details["type"]
    if kind == "value_error":
        message = str(details["ctx"]["error"])
    elif kind == "missing" and isinstance(details["loc"][-1], int):
        message = "has too few values"
    elif kind == "too_long":
        message = f"has too many values; give {details['ctx']['max_length']}"
    elif kind == "too_short":
        message = "is empty; give at least one"
    else:
        message = _WORDING.get(kind) or details["msg"].replace("Input should", "must")
        if kind != "missing":
            message += f" (it is {_shown(details['input'])})"
    return document.mistake(key, message)


def _key(details: Any, document: Node) -> Key:
    """Pydantic's location, without the names that it gives to the branches of a union."""
    key: list[str | int] = []
    node = document
    for part in details["loc"]:
        if child := node.child(part):
            key.append(part)
            node = child
    cause = details.get("ctx", {}).get("error")
    if isinstance(cause, KeyProblem):
        return (*key, *cause.key)
    return (*key, details["loc"][-1]) if details["type"] == "missing" else tuple(key)


def _shown(value: object) -> str:
    return "empty" if value is None else f"`{str(value)[:60]}`"
