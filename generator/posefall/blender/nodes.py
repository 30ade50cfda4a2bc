"""A short way to write node trees."""

from typing import Any

import bpy


def add_node(tree: Any, kind: str, inputs: dict[str | int, Any] | None = None, **properties: Any) -> Any:
    """`kind` lacks its `ShaderNode` prefix. Each input is a value, or a socket to link from."""
    node = tree.nodes.new(f"ShaderNode{kind}")
    for name, value in properties.items():
        setattr(node, name, value)
    for socket, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, node.inputs[socket])
        else:
            node.inputs[socket].default_value = value
    return node


def multiplied(tree: Any, a: Any, b: Any, plus: Any = (0, 0, 0)) -> Any:
    return add_node(tree, "VectorMath", {0: a, 1: b, 2: plus}, operation="MULTIPLY_ADD").outputs[0]
