"""Writes the C++ header and the docs' reference table from the message declarations."""

import inspect
import re
import textwrap
from enum import IntEnum
from typing import Any, get_args

import msgspec

from looprig_protocol.serial import messages

NOTICE = "Generated from looprig_protocol/serial/messages.py by `make generate`. Do not edit."
_DECLARED = [item for item in vars(messages).values() if isinstance(item, type)]
ENUMS = [item for item in _DECLARED if issubclass(item, IntEnum) and item is not IntEnum]
MESSAGES = [
    item for item in _DECLARED if issubclass(item, messages.Message) and item.__struct_config__.tag
]


def cpp_header() -> str:
    lines = [f"// {NOTICE}", "// clang-format off", "#pragma once", "", '#include "list.h"', ""]
    lines += ["namespace looprig {", ""]
    for name, value in vars(messages).items():
        if name.isupper() and isinstance(value, int):
            bits = next(bits for bits in (8, 16, 32) if value < 2**bits)
            lines.append(f"constexpr uint{bits}_t {_constant(name)} = {value};")
    for enum in ENUMS:
        members = [f"  {_constant(member.name)} = {member.value}," for member in enum]
        lines += ["", f"enum class {enum.__name__} : uint8_t {{", *members, "};"]
        lines.append(f"constexpr uint8_t last_value({enum.__name__}) {{ return {max(enum)}; }}")
    for message in MESSAGES:
        fields = msgspec.structs.fields(message)
        lines += ["", *(f"// {line}" for line in textwrap.wrap(_summary(message), 96))]
        lines += [
            f"struct {message.__name__} {{",
            f"  static constexpr uint8_t kTag = {message.__struct_config__.tag};",
            f"  static constexpr uint8_t kFields = {len(fields)};",
            *(f"  {_cpp_type(field.type)} {field.name};" for field in fields),
            "  template <class Visitor> LOOPRIG_INLINE void visit(Visitor& visitor) {",
            *(f"    visitor.field({field.name});" for field in fields),
            "  }",
            "};",
        ]
    return "\n".join([*lines, "", "}  // namespace looprig", ""])


def markdown_reference() -> str:
    lines = ["| tag | message | fields | meaning |", "| --- | --- | --- | --- |"]
    for message in MESSAGES:
        fields = ", ".join(f"`{name}`" for name in message.__struct_fields__)
        tag = message.__struct_config__.tag
        lines.append(f"| {tag} | {message.__name__} | {fields} | {_summary(message)} |")
    lines += ["", "| enumeration | values |", "| --- | --- |"]
    for enum in ENUMS:
        values = ", ".join(f"{member.value} {member.name.lower()}" for member in enum)
        lines.append(f"| {enum.__name__} | {values} |")
    return "\n".join(lines)


def _summary(message: type) -> str:
    return re.sub(r"\s+", " ", inspect.getdoc(message) or "")


def _constant(name: str) -> str:
    return "k" + name.title().replace("_", "")


def _cpp_type(annotation: Any) -> str:
    return str(get_args(annotation)[1].title if get_args(annotation) else annotation.__name__)
