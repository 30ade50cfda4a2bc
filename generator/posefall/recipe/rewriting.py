"""Changes a recipe's text to say something else, and leaves every other character of it as it was."""

import io
import re
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, nodes

from ..errors import InputError
from .document import Node, parse

_MOST_SPLICES = 1000


class _Splice(NamedTuple):
    start: int
    end: int
    text: str


def data_of(text: str, file: str) -> Any:
    """As it is written: without what it extends, and with its paths left alone."""
    return parse(text, Node(None, file, 1, Path())).plain()


def rewritten(text: str, data: dict[str, Any], file: str) -> str:
    """New keys go at the end of their map. A comment goes only with the line that it is on."""
    newline = "\r\n" if "\r\n" in text else "\n"
    for _ in range(_MOST_SPLICES):
        if (present := data_of(text, file)) == data:
            return text
        start, end, new = _first_splice(text, YAML(typ="safe", pure=True).compose(text), None, present, data, file)
        text = text[:start] + new.replace("\n", newline) + text[end:]
    raise _shared(file)


def _shared(file: str) -> InputError:
    return InputError(f"{file}: that setting is shared through a YAML anchor; change it in a text editor")


def _first_splice(text: str, node: nodes.Node, key: nodes.Node | None, old: Any, new: Any, file: str) -> _Splice:
    if node.anchor or (isinstance(old, dict) and any(name.value == "<<" for name, _ in node.value)):
        raise _shared(file)
    if isinstance(old, dict) and isinstance(new, dict) and old and new:
        entries = {name.value: (name, value) for name, value in node.value}
        if added := [name for name in new if name not in old]:
            return _insertion(text, node, f"{_flow(added[0])}: {_flow(new[added[0]])}")
        name = next(name for name in old if name not in new or old[name] != new[name])
        if name not in new:
            return _removal(text, node, list(entries).index(name))
        return _first_splice(text, entries[name][1], entries[name][0], old[name], new[name], file)
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        index = next(k for k in range(len(old)) if old[k] != new[k])
        return _first_splice(text, node.value[index], None, old[index], new[index], file)
    return _replacement(text, node, key, new)


def _replacement(text: str, node: nodes.Node, key: nodes.Node | None, new: Any) -> _Splice:
    start, end = node.start_mark.index, _end(text, node)
    if key is None:
        return _Splice(start, end, _flow(new))
    after_colon = text.index(":", key.end_mark.index) + 1
    if _is_empty(node):
        return _Splice(after_colon, after_colon, f" {_flow(new)}")
    if not _is_block(node):
        return _Splice(start, end, _flow(new))
    comments, indent = (
        text[after_colon:start].rstrip(),
        "\n" + " " * max(node.start_mark.column, key.start_mark.column + 2),
    )
    lines = [f"- {_flow(item)}" for item in new] if isinstance(new, list) else []
    lines += [f"{_flow(name)}: {_flow(value)}" for name, value in new.items()] if isinstance(new, dict) else []
    written = "".join(indent + line for line in lines) or (indent if comments else " ") + _flow(new)
    return _Splice(after_colon + len(comments), _line_end(text, end), written)


def _insertion(text: str, node: nodes.Node, entry: str) -> _Splice:
    end = _end(text, node.value[-1])
    if not _is_block(node):
        return _Splice(end, end, f", {entry}")
    end = _line_end(text, end)
    return _Splice(end, end, "\n" + " " * node.value[0][0].start_mark.column + entry)


def _removal(text: str, node: nodes.Node, index: int) -> _Splice:
    """The map has another key."""
    start, end = node.value[index][0].start_mark.index, _end(text, node.value[index])
    line_start = text.rfind("\n", 0, start) + 1
    if _is_block(node) and not text[line_start:start].strip(" "):
        return _Splice(line_start, (text + "\n").index("\n", end) + 1, "")
    if index:
        return _Splice(_end(text, node.value[index - 1]), end, "")
    return _Splice(start, node.value[1][0].start_mark.index, "")


def _is_empty(node: nodes.Node) -> bool:
    """As after `key:` with nothing more. Its marks lie at whatever follows."""
    return node.value == "" and str(node.tag).endswith(":null")


def _is_block(node: nodes.Node) -> bool:
    return isinstance(node, nodes.CollectionNode) and not node.flow_style


def _end(text: str, node: Any) -> int:
    """Of a node, or of a key with its value. A block's own mark lies after the comments that follow it."""
    if isinstance(node, tuple):
        key, value = node
        if value.start_mark.index < key.end_mark.index:  # an alias, whose marks are its anchor's
            return key.end_mark.index + len(re.split(r"(?<=\w)[\s,}]", text[key.end_mark.index :], maxsplit=1)[0])
        return text.index(":", key.end_mark.index) + 1 if _is_empty(value) else _end(text, value)
    return _end(text, node.value[-1]) if _is_block(node) else len(text[: node.end_mark.index].rstrip())


def _line_end(text: str, at: int) -> int:
    return at + len(re.split("[\r\n]", text[at:], maxsplit=1)[0])


def _flow(value: Any) -> str:
    # The library would write a map with one key, inside a list, without its braces.
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(name)}: {_flow(one)}" for name, one in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    yaml, file = YAML(typ="safe", pure=True), io.StringIO()
    yaml.default_flow_style, yaml.width = True, 1 << 30
    yaml.dump([value], file)
    return file.getvalue().strip()[1:-1]
