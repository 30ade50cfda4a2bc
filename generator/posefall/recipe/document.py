"""YAML as a tree whose every value remembers where it was written."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, nodes
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from ..errors import InputError
from .section import Key

MOST_BYTES = 1_000_000
# Aliases can make a short file enormous, so values are counted as they unfold.
_MOST_VALUES = 100_000
_DEEPEST = 20
_TAG = "tag:yaml.org,2002:"


@dataclass
class Node:
    value: Any  # a dict or list of nodes, or a scalar
    file: str
    line: int | None
    folder: Path  # what a relative path in it is relative to

    def like(self, value: Any) -> "Node":
        return Node(value, self.file, self.line, self.folder)

    def plain(self) -> Any:
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        return [child.plain() for child in self.value] if isinstance(self.value, list) else self.value

    def child(self, part: str | int) -> "Node | None":
        if isinstance(self.value, list):
            return self.value[part] if isinstance(part, int) and part < len(self.value) else None
        return self.value.get(part) if isinstance(self.value, dict) else None

    def mistake(self, key: Key, message: str) -> InputError:
        """An error at the deepest part of `key` that was written."""
        node, name = self, ""
        for part in key:
            child = node.child(part)
            if isinstance(part, str):
                name += f".{part}"
            elif child is not None:
                name += f"[{part}]"
            node = child or node
        place = node.file if node.line is None else f"{node.file}, line {node.line}"
        return InputError(": ".join(filter(None, [place, name.lstrip("."), message])))


def read_file(path: Path) -> Node:
    try:
        with path.open("rb") as file:
            text = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(
            f"{path}: cannot read the recipe: {error.strerror}. `posefall init [TEMPLATE]` writes one."
        ) from error
    if len(text) > MOST_BYTES:
        raise InputError(f"{path}: is larger than {MOST_BYTES // 1000} kB, the limit for a recipe. Is it one?")
    return parse(text, Node(None, str(path), 1, path.absolute().parent))


def parse(text: bytes | str, start: Node) -> Node:
    """Only the tree is composed and its scalars converted, so no tag can construct anything."""
    yaml = YAML(typ="safe", pure=True)
    remaining = _MOST_VALUES

    def at(line: int) -> Node:
        return Node(None, start.file, start.line and line + 1, start.folder)

    def convert(node: nodes.Node, place: Node, depth: int) -> Node:
        nonlocal remaining
        remaining -= 1
        if remaining < 0 or depth > _DEEPEST:
            raise place.mistake((), f"unfolds to over {_MOST_VALUES} values or {_DEEPEST} levels; simplify its aliases")
        kind = str(node.tag).removeprefix(_TAG)
        if kind == "seq" and isinstance(node, nodes.SequenceNode):
            return place.like([convert(item, at(item.start_mark.line), depth + 1) for item in node.value])
        if kind == "map" and isinstance(node, nodes.MappingNode):
            return place.like(convert_map(node, depth))
        if isinstance(node, nodes.ScalarNode):
            if kind in ("str", "timestamp"):
                return place.like(node.value)
            if kind in ("int", "float", "bool", "null"):
                try:
                    return place.like(yaml.constructor.construct_object(node))
                except (ValueError, KeyError, IndexError):
                    raise place.mistake((), f"`{node.value[:40]}` is not a valid {kind}") from None
        raise place.mistake((), f"the tag `{kind}` is not allowed; recipes hold only maps, lists, numbers and text")

    def convert_map(node: nodes.Node, depth: int) -> dict[str, Node]:
        entries: dict[str, Node] = {}
        inherited: dict[str, Node] = {}
        for key, value in node.value:
            place = at(key.start_mark.line)
            if not isinstance(key.value, str):
                raise place.mistake((), "a key must be a word")
            child = convert(value, place, depth + 1)
            if key.value == "<<":
                for source in child.value if isinstance(child.value, list) else [child]:
                    if not isinstance(source.value, dict):
                        raise place.mistake((), "`<<` must be followed by a map")
                    inherited = source.value | inherited
            elif key.value in entries:
                raise place.mistake((key.value,), "is given twice; keep one")
            else:
                entries[key.value] = child
        return inherited | entries

    try:
        with warnings.catch_warnings(action="ignore"):
            root = yaml.compose(text)
            return start if root is None else convert(root, start, 0)
    except MarkedYAMLError as error:
        hint = (
            "indent with spaces, not tabs" if "\\t" in str(error.problem) else "check indentation, brackets and quotes"
        )
        # An unclosed bracket is noticed far below the line that opened it.
        mark = error.context_mark if "flow" in str(error.context) else error.problem_mark
        raise at(mark.line).mistake((), f"not valid YAML: {error.problem}; {hint}") from None
    except YAMLError:
        raise InputError(f"{start.file}: is not readable text; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{start.file}: is nested more than {_DEEPEST} levels deep; flatten it") from None
