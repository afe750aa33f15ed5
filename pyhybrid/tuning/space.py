"""A search space: for each setting by its dotted key, the values that it may take."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pyhybrid.errors import InputError, unknown_choice
from pyhybrid.settings import build_config, flatten, schema, to_settings

# Trials that differed in these would not have equal budgets, or losses that can be compared;
# or would not differ at all.
_NOT_SEARCHABLE = {
    "model.scheme",
    "model.encoders",
    "training.epochs",
    "training.patience",
    "training.loss",
    "training.minutes",
    "training.device",
    "training.freeze",
    "training.tensorboard",
}
_BY_SCHEME = tuple(f"scheme {number}" for number in range(1, 5))


@dataclass(frozen=True)
class Choice:
    values: Sequence[Any]  # Numbers are in rising order.

    def __contains__(self, value: Any) -> bool:
        return value in self.values

    def at(self, share: float) -> Any:
        """The value that lies this far along, from 0 to 1."""
        return self.values[min(int(share * len(self.values)), len(self.values) - 1)]

    def share_of(self, value: Any) -> float:
        return (self.values.index(value) + 0.5) / len(self.values)

    def __str__(self) -> str:
        first, last = self.values[0], self.values[-1]
        if type(first) is int and len(self.values) > 3:
            step = self.values[1] - first
            if list(self.values) == list(range(first, last + 1, step)):
                return f"{first} to {last}" + f" by {step}" * (step > 1)
        return ", ".join(f"{x:g}" if isinstance(x, float) else str(x) for x in self.values)


@dataclass(frozen=True)
class Interval:
    low: float
    high: float
    log: bool

    def __contains__(self, value: Any) -> bool:
        return value is not None and self.low <= value <= self.high

    def at(self, share: float) -> float:
        ratio, length = self.high / (self.low or 1), self.high - self.low
        value = self.low * ratio**share if self.log else self.low + length * share
        return min(max(float(f"{value:.3g}"), self.low), self.high)

    def share_of(self, value: float) -> float:
        scale = math.log if self.log else float
        return (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))

    def __str__(self) -> str:
        return f"{self.low:g} to {self.high:g}"


Space = dict[str, Choice | Interval]
Point = dict[str, Any]


def parse_space(values: Any, scheme: int) -> Space:
    """From the form that a YAML file has. Settings that the scheme ignores are left out."""
    if not isinstance(values, Mapping) or not values:
        raise InputError("a space is a mapping from settings to their values")
    own = values.get(_BY_SCHEME[scheme - 1]) or {}
    if not isinstance(own, Mapping):
        raise InputError(f"scheme {scheme} is a section: it holds settings, not {own!r}")
    entries = flatten({k: v for k, v in values.items() if k not in _BY_SCHEME}) | flatten(own)
    space = {key: _dimension(key, entry) for key, entry in entries.items()}
    unused = {"model.edge_embed_dim"} if scheme == 1 else set()
    if scheme < 3:
        unused |= {"model.heads", "model.eigenvectors", "model.signed_eigenvectors"}
    return {key: dimension for key, dimension in space.items() if key not in unused}


def _dimension(key: str, entry: Any) -> Choice | Interval:
    searchable = [
        name
        for name in schema()
        if name.startswith(("model.", "training.")) and name not in _NOT_SEARCHABLE
    ]
    if key in schema() and key not in searchable:
        raise InputError(f"{key} cannot be searched; set it outside the space")
    if key not in searchable:
        raise unknown_choice("setting", key, [*searchable, *_BY_SCHEME])
    if isinstance(entry, Mapping):
        return _range(key, entry)
    listed = entry if isinstance(entry, list | tuple | range) else [entry]
    values = list(dict.fromkeys(_checked(key, value) for value in listed))
    if not values:
        raise InputError(f"{key} has no values")
    return Choice(values if isinstance(values[0], str) else sorted(values))


def _range(key: str, entry: Mapping[str, Any]) -> Choice | Interval:
    if set(entry) - {"log"} != {"low", "high"} or not isinstance(entry.get("log", False), bool):
        raise InputError(f"{key}: a range has `low`, `high` and perhaps `log: true`, not {entry}")
    low, high, log = _checked(key, entry["low"]), _checked(key, entry["high"]), entry.get("log")
    if type(low) not in (int, float) or low >= high:
        raise InputError(f"{key}: `low` must be a number below `high`")
    if log and (type(low) is int or low <= 0):
        raise InputError(f"{key}: `log` needs positive real numbers; list the values instead")
    return Choice(range(low, high + 1)) if type(low) is int else Interval(low, high, bool(log))


def _checked(key: str, value: Any) -> Any:
    """As the schema reads it; YAML takes 1e-3 for a text."""
    if value is None:
        raise InputError(f"{key} has an empty value")
    value = to_settings(build_config({key: value}))[key]
    return value.lower() if isinstance(value, str) else value
