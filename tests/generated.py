"""Everything that is generated from a declaration. `make generate` writes it; a test checks it."""

import ast
import inspect
import itertools
import re
from pathlib import Path

import msgspec
from msgspec import inspect as types

from looprig_protocol import requests
from looprig_protocol.rig import Rig
from looprig_protocol.serial.generate import cpp_header, markdown_reference

ROOT = Path(__file__).resolve().parent.parent
MARKER = "<!-- The rest of this page is written by `make generate`. -->\n"


def one_line(text):
    return re.sub(r"\s+", " ", text or "").strip()


def key_docstrings(table):
    body = ast.parse(inspect.getsource(table)).body[0].body
    return {
        key.target.id: one_line(text.value.value)
        for key, text in itertools.pairwise(body)
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr)
    }


def inner_table(kind):
    if isinstance(kind, types.UnionType):
        return next(filter(None, map(inner_table, kind.types)), None)
    if isinstance(kind, types.ListType):
        return inner_table(kind.item_type)
    return kind if isinstance(kind, types.StructType) else None


def default_of(field):
    if field.required:
        return "required"
    if field.default in (None, "", msgspec.NODEFAULT) or inner_table(field.type):
        return ""
    return f"`{msgspec.json.encode(field.default).decode()}`"


def rig_reference(table=None, path=""):
    table = table or types.type_info(Rig)
    meanings = key_docstrings(table.cls)
    lines = [f"## {f'`{path}`' if path else 'Top level'}", "", one_line(table.cls.__doc__), ""]
    lines += ["| key | default | meaning |", "| --- | --- | --- |"]
    below = []
    for field in table.fields:
        inner = inner_table(field.type)
        meaning = meanings.get(field.name) or (inner and one_line(inner.cls.__doc__))
        assert meaning, f"{table.cls.__name__}.{field.name} has no docstring"
        for kind in getattr(field.type, "types", [field.type]):
            if isinstance(kind, types.LiteralType):
                meaning += f" One of {', '.join(f'`{value}`' for value in kind.values)}."
        lines.append(f"| `{field.encode_name}` | {default_of(field)} | {meaning} |")
        if inner:
            below.append(rig_reference(inner, f"{path}.{field.encode_name}".lstrip(".")))
    return "\n\n".join(["\n".join(lines), *below])


def request_reference():
    lines = ["| command | other keys | meaning |", "| --- | --- | --- |"]
    for request in requests.REQUESTS:
        keys = ", ".join(f"`{name}`" for name in request.__struct_fields__)
        lines.append(
            f"| `{request.__struct_config__.tag}` | {keys} | {one_line(request.__doc__)} |"
        )
    return "\n".join(lines)


def expected_files():
    pages = {
        "serial-protocol.md": markdown_reference(),
        "rig-file.md": rig_reference(),
        "zeromq.md": request_reference(),
    }
    files = {ROOT / "firmware/core/messages.h": cpp_header()}
    for name, reference in pages.items():
        page = ROOT / "docs" / name
        files[page] = f"{page.read_text().partition(MARKER)[0]}{MARKER}\n{reference}\n"
    return files


if __name__ == "__main__":
    for file, content in expected_files().items():
        file.write_text(content)
