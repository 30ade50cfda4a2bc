"""`WindowManager.posefall`: a property for each setting, made from the desk's account of the recipe's schema.

They store nothing. Each reads from the session, and tells it of a change.
"""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import bpy
from bpy import props

from .session import session
from .settings import ALL, Setting

_LARGEST_INT = 2**31 - 1
_OTHER, _UNSET = "other", "unset"
_TITLES = {
    "eevee": "EEVEE",
    "bop": "BOP",
    "coco": "COCO",
    "fat": "FAT",
    "ycbv": "YCB",
    "yolo": "YOLO",
    "webdataset": "WDS",
    "jpg": "JPEG",
    "png": "PNG",
}
GUIDES = {
    "sphere": ("Range", "Where the recipe lets cameras be"),
    "cameras": ("Cameras", "This scene's cameras, and their rig"),
    "spawn": ("Spawn", "Where objects start"),
    "labels": ("Labels", "Through the camera: each object's cuboid, its name and how much of it is visible"),
}
shown_guides = set(GUIDES)
_registered: list[type] = []


def _value(key: str) -> Any:
    return session.draft.values.get(key) if session.draft else None


def _set(key: str, value: Any) -> None:
    if session.draft and value != _value(key):
        session.edit(key, json.dumps(value, ensure_ascii=False), value)


def draw(layout: Any, setting: Setting) -> None:
    """Nothing, where the setting does not apply and no error asks for it."""
    if not session.draft or not session.controls:
        return
    if setting.key not in session.draft.values and f": {setting.key}: " not in session.draft.error:
        return
    control, value = session.controls[setting.key], _value(setting.key)
    group, name = bpy.context.window_manager.posefall, setting.key.replace(".", "_")
    kind = control["kind"]
    if kind in ("section", "flag"):
        layout.prop(group, name)
        return
    if kind == "choices":
        layout.row(align=True).prop(group, name)
        return
    split = layout.split(factor=0.38)
    caption, row = split.row(), split.row(align=True)
    caption.alignment = "RIGHT"
    caption.label(text=setting.label)
    if control["optional"] and kind in ("number", "range", "vector"):
        row.prop(group, f"{name}_on", text="" if value is not None else "Automatic")
        if value is None:
            return
        row.separator(factor=0.5)
    if not _fits(control, value):
        row.prop(group, f"{name}_text", text="")
    else:
        row.prop(group, name, text="", **({"placeholder": "Several" if value else "Default"} if kind == "path" else {}))


def _fits(control: dict[str, Any], value: Any) -> bool:
    """Otherwise it is shown as YAML, as a normal distribution or `count: all` is."""
    if control["kind"] not in ("number", "range"):
        return True
    numbers = value if isinstance(value, list) else [value]
    return all(isinstance(number, int | float) and abs(number) <= _LARGEST_INT for number in numbers)


def _number(setting: Setting, control: dict[str, Any], **common: Any) -> Any:
    key, length, whole = setting.key, control["length"], control["whole"]
    cast: Callable[[Any], Any] = int if whole else lambda number: json.loads(f"{number:.6g}")

    def get(_: Any) -> Any:
        value = _value(key) if _fits(control, _value(key)) else 0
        numbers = [
            (int if whole else float)(one) for one in (value if isinstance(value, list) else [value] * (length or 1))
        ]
        return numbers if length else numbers[0]

    def put(group: Any, new: Any) -> None:
        value = [cast(number) for number in new] if length else cast(new)
        if control["kind"] == "range" and value[0] >= value[1]:
            # One end pushes the other along.
            value = value[0] if value[0] != cast(get(group)[0]) else value[1]
        _set(key, value)

    ends = {"min": control["least"], "max": control["most"]}
    common |= {name: min(int(end), _LARGEST_INT) if whole else end for name, end in ends.items() if end is not None}
    if not whole:
        coarse = (control["most"] or 0) in (60, 90, 160, 360, 25000)
        common |= {"precision": 0, "step": 100} if coarse else {"precision": 3, "step": 1}
    make = getattr(props, f"{'Int' if whole else 'Float'}{'Vector' * bool(length)}Property")
    return make(get=get, set=put, **common, **({"size": length} if length else {}))


@cache
def _items(names: tuple[str, ...], titles: tuple[str, ...]) -> list[tuple[str, str, str]]:
    """Cached, since Blender does not keep the strings of a list that a function returns."""
    return [(name, title, "") for name, title in zip(names, titles, strict=True)]


def _choice(setting: Setting, control: dict[str, Any], **common: Any) -> Any:
    key, choices = setting.key, control["choices"]
    names = [*choices, *[_UNSET] * bool(setting.unset)]
    titles = [
        *(_TITLES.get(name, name if name in ("m", "cm", "mm", "in") else name.title()) for name in choices),
        setting.unset,
    ]

    def get(_: Any) -> int:
        value = _value(key) or _UNSET
        return names.index(value) if value in names else len(names)

    def items(group: Any, _: Any) -> list[tuple[str, str, str]]:
        each = value.get("each") if isinstance(value := _value(key), dict) else None
        other = "Several" if each else "Custom"
        if each and key.endswith(".kind"):
            other = ", ".join(dict.fromkeys(each)).title()
        more = get(group) == len(names)
        return _items((*names, *[_OTHER] * more), (*titles[: len(names)], *[other] * more))

    def put(_: Any, index: int) -> None:
        if index < len(names):
            _set(key, None if names[index] == _UNSET else names[index])

    return props.EnumProperty(items=items, get=get, set=put, **common)


def _choices(setting: Setting, control: dict[str, Any], **common: Any) -> Any:
    bits = {name: 1 << k for k, name in enumerate(control["choices"])}
    return props.EnumProperty(
        items=[(name, _TITLES.get(name, name.title()), "") for name in bits],
        get=lambda _: sum(bits[name] for name in set(_value(setting.key) or ())),
        set=lambda _, chosen: _set(setting.key, [name for name, bit in bits.items() if chosen & bit]),
        **common | {"options": {"ENUM_FLAG"}},
    )


def _path(setting: Setting, control: dict[str, Any], **common: Any) -> Any:
    def put(_: Any, text: str) -> None:
        if session.draft and (text or isinstance(_value(setting.key), str)):
            path, folder = Path(bpy.path.abspath(text)), Path(session.draft.path).parent
            path = path.resolve() if text.startswith("//") else path
            _set(
                setting.key,
                (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix() if text else None,
            )

    def get(_: Any) -> str:
        return value if isinstance(value := _value(setting.key), str) else ""

    return props.StringProperty(subtype="FILE_PATH", get=get, set=put, **common)


def _switch(setting: Setting, control: dict[str, Any], **common: Any) -> Any:
    def put(_: Any, on: bool) -> None:
        fitted = session.facts["fitted"].get(setting.key) if session.facts else None
        start = [float(f"{number:.2g}") for number in fitted] if fitted else setting.start or {}
        if control["kind"] == "flag" or on != (_value(setting.key) is not None):
            _set(setting.key, on if control["kind"] == "flag" else start if on else None)

    return props.BoolProperty(get=lambda _: _value(setting.key) not in (None, False), set=put, **common)


def _text(setting: Setting, **common: Any) -> Any:
    def put(_: Any, yaml: str) -> None:
        session.edit(setting.key, yaml, yaml)

    return props.StringProperty(get=lambda _: json.dumps(_value(setting.key)).replace('"', ""), set=put, **common)


def _place(name: str, /, **common: Any) -> Any:
    return props.IntProperty(
        get=lambda _: session.draft.place[name] if session.draft else 0,
        set=lambda _, number: session.go_to(**{name: number}),
        min=-1,
        **common,
    )


def _place_by_name(name: str, listed: str, /, **common: Any) -> Any:
    def names() -> tuple[str, ...]:
        return tuple(session.facts[listed]) if session.facts else ()

    def get(_: Any) -> int:
        own = session.draft.place[name] if session.draft else 0
        return names().index(own) if own in names() else own if isinstance(own, int) else 0

    return props.EnumProperty(
        items=lambda _, __: _items(names(), tuple(one.title() for one in names())),
        get=get,
        set=lambda _, index: session.go_to(**{name: names()[index] if name == "split" else index}),
        **common,
    )


def _set_guides(_: Any, bits: int) -> None:
    shown_guides.clear()
    shown_guides.update(name for k, name in enumerate(GUIDES) if bits >> k & 1)


def register() -> None:
    members = {
        "split": _place_by_name("split", "counts", name="Split", description="Each split has its own scenes"),
        "camera": _place_by_name("camera", "cameras", name="Camera", description="Which camera of the rig"),
        "number": _place("number", name="Scene", description="The scene's number within its split", options=set()),
        "view": _place("view", name="View", description="The view's number within its scene", options=set()),
        "guides": props.EnumProperty(
            name="Guides",
            items=[(name, *words) for name, words in GUIDES.items()],
            options={"ENUM_FLAG"},
            get=lambda _: sum(1 << k for k, name in enumerate(GUIDES) if name in shown_guides),
            set=_set_guides,
        ),
        "out": props.StringProperty(
            name="Folder",
            description="Where the dataset goes. By default it is in datasets, beside the recipe",
            subtype="DIR_PATH",
            get=lambda _: session.out,
            set=lambda _, folder: setattr(session, "out", bpy.path.abspath(folder)),
        ),
    }
    makers: dict[str, Callable[..., Any]] = {
        "choice": _choice,
        "choices": _choices,
        "path": _path,
        "section": _switch,
        "flag": _switch,
    }
    for setting in ALL:
        control, name = session.controls[setting.key], setting.key.replace(".", "_")
        common = {
            "name": setting.label,
            "description": f"{control['tooltip']}.\nRecipe key: {setting.key}",
            "options": set(),
        }
        members[name] = makers.get(control["kind"], _number)(setting, control, **common)
        if control["kind"] in ("number", "range", "vector"):
            members |= {f"{name}_on": _switch(setting, control, **common), f"{name}_text": _text(setting, **common)}
    _registered.append(type("PosefallSettings", (bpy.types.PropertyGroup,), {"__annotations__": members}))
    bpy.utils.register_class(_registered[0])
    bpy.types.WindowManager.posefall = props.PointerProperty(type=_registered[0])


def unregister() -> None:
    if _registered:
        del bpy.types.WindowManager.posefall
        bpy.utils.unregister_class(_registered.pop())


session.on_controls = register
