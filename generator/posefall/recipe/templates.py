"""`init`: a first recipe."""

import json
import os
import re
from pathlib import Path

from .. import bundle
from ..errors import InputError
from .section import suggestion


def write_recipe(template: str, objects: Path | None, out: Path) -> None:
    """Copy a shipped recipe, comments and all, with `objects` in place of the bundled models."""
    templates = {path.stem: path for path in bundle.RECIPES.glob("*.yaml")}
    if template not in templates:
        raise InputError(f"there is no template `{template}`; {suggestion(template, templates)}")
    text = templates[template].read_text(encoding="utf-8")
    if objects is not None:
        near = objects.absolute().anchor == out.absolute().anchor and not objects.is_absolute()
        path = Path(os.path.relpath(objects, out.parent)) if near else objects.absolute()
        # A template's objects are one paragraph, and a JSON string is a YAML string.
        own = f"objects:\n  - path: {json.dumps(path.as_posix(), ensure_ascii=False)}\n"
        text, replaced = re.subn(r"^objects:.*\n(?:.+\n)*", lambda _: own, text, count=1, flags=re.MULTILINE)
        text += "" if replaced else f"\n{own}"
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(f"{out} exists already; choose another --out, or remove it") from None
    except OSError as error:
        raise InputError(f"cannot write {out}: {error.strerror}; choose another --out") from error
