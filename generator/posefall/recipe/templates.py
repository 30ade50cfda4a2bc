"""The shipped recipes as text, to be edited without losing their comments."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from .. import bundle
from ..errors import InputError
from .section import suggestion


def template_text(template: str) -> str:
    templates = {path.stem: path for path in bundle.RECIPES.glob("*.yaml")}
    if template not in templates:
        raise InputError(f"there is no template `{template}`; {suggestion(template, templates)}")
    return templates[template].read_text(encoding="utf-8")


def quoted_path(path: Path, recipe: Path) -> str:
    """As that recipe must write it. A JSON string is a YAML string."""
    near = path.absolute().anchor == recipe.absolute().anchor and not path.is_absolute()
    return json.dumps(
        (Path(os.path.relpath(path, recipe.parent)) if near else path.absolute()).as_posix(), ensure_ascii=False
    )


def with_section(text: str, key: str, lines: Sequence[str], dropping: Sequence[str] | None = None) -> str:
    """`lines` take the place of the section's, or only of its keys in `dropping`. A template's are one a line."""
    found = re.search(rf"^{key}:.*\n((?:  .*\n)*)", text, re.MULTILINE)
    kept = (
        [line for line in found[1].splitlines() if not line.strip().startswith(tuple(dropping))]
        if found and dropping
        else []
    )
    section = "\n".join([f"{key}:", *(f"  {line}" for line in lines), *kept, ""])
    return text[: found.start()] + section + text[found.end() :] if found else f"{text}\n{section}"


def write_new(out: Path, text: str) -> None:
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{out} exists already; choose another --out, or remove it") from None
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}; choose another --out") from error
