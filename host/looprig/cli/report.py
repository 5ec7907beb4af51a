"""A command's result, for a person or as JSON. Progress and notices go to standard error."""

import sys
from collections.abc import Mapping
from typing import Any, NamedTuple


class Report(NamedTuple):
    data: dict[str, Any]
    text: str
    failed: bool = False


def show(data: dict[str, Any], text: str, as_json: bool) -> None:
    if as_json:
        import json

        # NaN and infinity are not JSON; the round trip makes them null.
        plain = json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None)
        print(json.dumps(plain), flush=True)
    elif text:
        print(text, flush=True)


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def named_values(values: Mapping[str, float | None], digits: int = 4) -> str:
    return "  ".join(
        f"{name} = {'none' if value is None else format(value, f'.{digits}g')}"
        for name, value in values.items()
    )


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)
