"""Builds a `Config` from YAML and overrides, strictly, and writes one back."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from pyhybrid.config import Config, TargetConfig
from pyhybrid.datasets import DATASETS, named
from pyhybrid.errors import InputError, unknown_choice
from pyhybrid.paper import best_model

# Settings that have an option of their own, in the command and in `fit`.
SHORTCUTS = {
    "labels": "input.labels",
    "validation": "input.validation",
    "test": "input.test",
    "split": "input.split",
    "scheme": "model.scheme",
    "conv": "model.conv",
    "layers": "model.layers",
    "hidden": "model.hidden",
    "heads": "model.heads",
    "epochs": "training.epochs",
    "batch_size": "training.batch_size",
}


class _Loader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would silently keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for position, (key, _) in enumerate(node.value):
            if key.value in keys[:position]:
                raise yaml.MarkedYAMLError(
                    None, None, f"{key.value!r} is set twice", key.start_mark
                )
        return super().construct_mapping(node, deep)


def parse_yaml(text: str | bytes, source: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise InputError(f"{source}: {str(error).splitlines()[0]}") from None


def read_settings(path: Path) -> dict[str, Any]:
    """The settings of a YAML file by dotted key, each of them checked."""
    values = parse_yaml(path.read_bytes(), str(path)) or {}
    if not isinstance(values, dict):
        raise InputError(f"{path} is not a YAML mapping of settings; data go after --data")
    try:
        build_config(flatten(values))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return flatten(values)


def flatten(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """{"model": {"hidden": 8}} as {"model.hidden": 8}; so too {"hidden": 8}."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        name = f"{prefix}{key}"
        if name in _sections() and isinstance(value, Mapping | None):
            flat |= flatten(value or {}, f"{name}.")
        else:
            flat[SHORTCUTS.get(name, name)] = value
    return flat


def schema() -> dict[str, dataclasses.Field[Any]]:
    """Every setting by its dotted key."""
    fields = {field.name: field for field in dataclasses.fields(Config)}
    for name, section in _sections().items():
        del fields[name]
        fields |= {f"{name}.{field.name}": field for field in dataclasses.fields(section)}
    return fields


def build_config(settings: Mapping[str, Any]) -> Config:
    """From values by dotted key. A data set by name brings defaults of its own."""
    import pydantic

    if published := named(str(settings.get("data"))):
        settings = {**DATASETS[published.name].settings, **settings}
    if settings.get("model.additions") is None:  # A scheme by name is the paper's, as it is.
        settings = {
            **settings,
            "model.additions": not settings.get("model.scheme") and not settings.get("paper"),
        }
    nested: dict[str, Any] = {}
    for key, value in settings.items():
        if key in _sections():
            raise InputError(f"{key} is a section: it holds settings, not the value {value!r}")
        if key not in schema():
            raise unknown_choice("setting", key, schema())
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = _normalise(key, value)
    try:
        config = pydantic.TypeAdapter(Config).validate_python(nested)
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"]))
        raise InputError(f"{key}: {first['msg'].lower()} (got {first['input']!r})") from None
    config.model.check_names()
    if config.paper is None:
        return config
    return build_config(best_model(config.paper, config.model.scheme) | {**settings, "paper": None})


def to_settings(config: Config) -> dict[str, Any]:
    return flatten(dataclasses.asdict(config))


def to_yaml(config: Config) -> str:
    """What shapes a run. Without `out`, so that the text can start another."""
    values = dataclasses.asdict(config)
    del values["out"], values["paper"], values["search"]
    return yaml.safe_dump(values, sort_keys=False, allow_unicode=True)


def _normalise(key: str, value: Any) -> Any:
    """Accept a path for a string, one item for a list, and a name for a target."""
    if isinstance(value, bool) and schema()[key].type not in (bool, bool | None):
        raise InputError(f"{key} cannot be {value}; put quotes around a name such as `no`")
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key in ("targets", "model.encoders", "input.extra") and isinstance(
        value, str | int | Mapping
    ):
        value = [value]
    if key == "targets" and isinstance(value, list | tuple):
        return [_target(entry) for entry in value]
    return value


def _target(entry: Any) -> Any:
    if not isinstance(entry, Mapping):
        return {"name": str(entry)} if type(entry) in (str, int) else entry
    known = [field.name for field in dataclasses.fields(TargetConfig)]
    for key in entry:
        if key not in known:
            raise unknown_choice("target setting", str(key), known)
    return entry


def _sections() -> dict[str, Any]:
    return {f.name: f.type for f in dataclasses.fields(Config) if dataclasses.is_dataclass(f.type)}
