"""Reads the terms of an observation, such as `error(y1) / 2.5`. Nothing in them is executed."""

import ast
import math
from typing import NamedTuple

from looprig_models.runtime.description import MAX_PREVIEW
from looprig_protocol.errors import InputError, suggest
from looprig_protocol.rig import Rig

Source = tuple[str, int]
"""An element of one of a tick's inputs, of "error", or of "features"."""
Sum = dict[Source, float]
"""A weighted sum. Every term is one, so that a single matrix product gives them all."""
ONE: Source = ("one", 0)
MAX_TERM_CHARACTERS = 500
MAX_TICKS_BACK = 1000
USAGE = {
    "target": "target(SENSOR) or target(SENSOR, TICKS_AHEAD)",
    "error": "error(SENSOR)",
    "command": "command(ACTUATOR) or command(ACTUATOR, TICKS_AGO)",
    "previous": "previous(TERM) or previous(TERM, TICKS_AGO)",
    "clip": "clip(TERM, LOW, HIGH)",
} | {name: f"{name}(TERM)" for name in ("rate", "integral", "sin", "cos", "tanh", "abs", "wrap")}


class Feature(NamedTuple):
    """What no sum can express."""

    function: str
    arguments: list[Sum]
    ticks: int = 0


class TermReader:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self.features: list[Feature] = []
        self.preview = 0

    def read(self, text: str) -> list[Sum]:
        """One term, or several with commas between them."""
        if len(text) > MAX_TERM_CHARACTERS:
            raise InputError(f"A term may have {MAX_TERM_CHARACTERS} characters. Split the list.")
        try:
            if text in self._rig.sensor_names + self._rig.actuator_names:
                return [self._sum(ast.Constant(text))]
            tree = ast.parse(text.strip(), mode="eval").body
            terms = list(map(self._sum, tree.elts if isinstance(tree, ast.Tuple) else [tree]))
        except (SyntaxError, RecursionError):
            raise InputError(
                f"Cannot read the term {text!r}. Write it like 'error(y1) / 2.5', with quotes "
                "around a name that has spaces or signs."
            ) from None
        except (ValueError, ArithmeticError) as error:
            raise InputError(f"In the term {text!r}, {error}") from None
        sums = terms + [each for feature in self.features for each in feature.arguments]
        if not all(math.isfinite(weight) for each in sums for weight in each.values()):
            raise InputError(f"The term {text!r} is not finite. Give it smaller numbers.")
        return terms

    def _sum(self, node: ast.expr) -> Sum:
        match node:
            case ast.Constant(value=int(number) | float(number)):
                return {ONE: float(number)}
            case ast.Name() | ast.Constant(value=str()):
                sensors = self._rig.sensor_names
                index = _index(node, sensors + self._rig.actuator_names, "sensor or actuator")
                is_sensor = index < len(sensors)
                return {("y", index) if is_sensor else ("applied", index - len(sensors)): 1.0}
            case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign):
                return _scaled(self._sum(node.operand), -1 if isinstance(sign, ast.USub) else 1)
            case ast.BinOp(op=ast.Add() | ast.Sub() | ast.Mult() | ast.Div() as operator):
                return self._combine(operator, self._sum(node.left), self._sum(node.right))
            case ast.Call(func=ast.Name(id=function), keywords=[]):
                return self._call(function, node.args)
        raise ValueError(f"use only names, numbers, + - * / and: {', '.join(USAGE)}.")

    def _combine(self, operator: ast.operator, left: Sum, right: Sum) -> Sum:
        if isinstance(operator, ast.Add | ast.Sub):
            right = _scaled(right, -1 if isinstance(operator, ast.Sub) else 1)
            return {source: left.get(source, 0) + right.get(source, 0) for source in left | right}
        divides = isinstance(operator, ast.Div)
        if list(right) == [ONE]:
            if divides and not right[ONE]:
                raise ValueError("there is a division by zero.")
            return _scaled(left, 1 / right[ONE] if divides else right[ONE])
        if list(left) == [ONE] and not divides:
            return _scaled(right, left[ONE])
        return self._feature("divide" if divides else "multiply", [left, right])

    def _call(self, function: str, arguments: list[ast.expr]) -> Sum:
        rig = self._rig
        match function, arguments:
            case "error", [name]:
                return {("error", _index(name, rig.tracked_names, "tracked sensor")): 1.0}
            case "target", [name, *ticks] if len(ticks) < 2:
                ahead = _ticks(ticks, 0, MAX_PREVIEW)
                self.preview = max(self.preview, ahead)
                column = _index(name, rig.tracked_names, "tracked sensor")
                return {("r", ahead * len(rig.tracked) + column): 1.0}
            case "command", [name, *ticks] if len(ticks) < 2:
                row = rig.delay_ticks - _ticks(ticks, 1, MAX_TICKS_BACK)
                column = _index(name, rig.actuator_names, "actuator")
                if row >= 0:
                    return {("pending", row * len(rig.actuators) + column): 1.0}
                applied: Sum = {("applied", column): 1.0}
                return applied if row == -1 else self._feature("previous", [applied], -1 - row)
            case "previous", [term, *ticks] if len(ticks) < 2:
                return self._feature(function, [self._sum(term)], _ticks(ticks, 1, MAX_TICKS_BACK))
            case "rate", [term]:
                now = self._sum(term)
                change = self._combine(ast.Sub(), now, self._feature("previous", [now], 1))
                return _scaled(change, rig.rate_hz)
            case "integral", [term]:
                return self._feature(function, [_scaled(self._sum(term), rig.period_s)])
            case (("sin" | "cos" | "tanh" | "abs" | "wrap"), [_]) | ("clip", [_, _, _]):
                return self._feature(function, list(map(self._sum, arguments)))
        if function in USAGE:
            raise ValueError(f"write {USAGE[function]}.")
        raise ValueError(f"there is no function {function!r}: {suggest(function, list(USAGE))}")

    def _feature(self, function: str, arguments: list[Sum], ticks: int = 0) -> Sum:
        if (feature := Feature(function, arguments, ticks)) not in self.features:
            self.features.append(feature)
        return {("features", self.features.index(feature)): 1.0}


def _scaled(terms: Sum, factor: float) -> Sum:
    return {source: factor * weight for source, weight in terms.items()}


def _index(node: ast.expr, known: list[str], kind: str) -> int:
    name = str(node.value) if isinstance(node, ast.Constant) else ast.unparse(node)
    if name not in known:
        raise ValueError(f"there is no {kind} {name!r}: {suggest(name, known)}")
    return known.index(name)


def _ticks(nodes: list[ast.expr], least: int, most: int) -> int:
    match nodes:
        case []:
            return least
        case [ast.Constant(value=int(ticks))] if least <= ticks <= most:
            return ticks
    raise ValueError(f"the ticks must be a whole number from {least} to {most}.")
