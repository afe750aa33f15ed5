"""What a search or a study is to do, settled and checked before torch is imported."""

import functools
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pyhybrid.config import Config, SearchConfig
from pyhybrid.errors import InputError, unknown_choice
from pyhybrid.files import write_atomically
from pyhybrid.paper import best_model
from pyhybrid.sample import SAMPLE_DATA
from pyhybrid.settings import build_config, flatten, parse_yaml, read_settings, to_settings
from pyhybrid.training.folder import MAY_MOVE, check_folder, check_unchanged
from pyhybrid.tuning.space import Point, Space, parse_space
from pyhybrid.tuning.spaces import SPACES

SEARCH_SHORTCUTS = {
    "trials": "search.trials",
    "trial_epochs": "search.epochs",
    "space": "search.space",
    "max_parameters": "search.max_parameters",
    "minutes": "search.minutes",
    "workers": "search.workers",
}
STUDY_SHORTCUTS = {**SEARCH_SHORTCUTS, "seeds": "search.seeds"}
SCHEMES = (1, 2, 3, 4)
PLAN = "search.json"
_FORMAT_VERSION = 2
_MAY_CHANGE = (
    *("data", "out", *MAY_MOVE, "training.minutes", "training.device"),
    *("search.trials", "search.minutes", "search.workers", "search.seeds"),
)
_FEWEST_DEFAULT_EPOCHS = 3


@dataclass(frozen=True)
class Plan:
    command: str  # "search" or "study"
    settings: dict[str, Any]  # Only those that the user gave, by dotted key.
    fingerprint: str | None = None  # Of the data, once work has begun.

    @functools.cached_property
    def config(self) -> Config:
        # A study names each scheme, so they are the paper's unless additions are asked for.
        named = {"model.scheme": SCHEMES[1]} if self.command == "study" else {}
        return build_config(named | self.settings)

    @property
    def search(self) -> SearchConfig:
        return self.config.search

    @property
    def schemes(self) -> tuple[int, ...]:
        return SCHEMES if self.command == "study" else (self.config.model.scheme,)

    @property
    def trial_epochs(self) -> int:
        epochs = self.config.training.epochs
        return self.search.epochs or min(epochs, max(_FEWEST_DEFAULT_EPOCHS, epochs // 10))

    def config_for(self, scheme: int, point: Point, **more: Any) -> Config:
        """Whatever seed `more` gives the weights, the split stays the same."""
        fixed = {
            "model.scheme": scheme,
            "model.additions": self.config.model.additions,
            "input.split_seed": self.config.split_seed,
            "training.minutes": None,
        }
        return build_config(self.settings | fixed | point | flatten(more))

    def space(self, scheme: int, geometric: bool, differentiated: bool) -> Space:
        """A space of pyhybrid's own leaves alone what the user has set."""
        if not isinstance(name := self.search.space, str):
            return parse_space(name, scheme)
        paper = self.settings.get("paper")
        fixed = self.settings | (best_model(paper, scheme) if paper else {})
        space = parse_space(SPACES[name](geometric, differentiated), scheme)
        return {key: dimension for key, dimension in space.items() if fixed.get(key) is None}

    def save(self, folder: Path) -> None:
        settings = {key: value for key, value in self.settings.items() if key != "out"}
        contents: dict[str, Any] = {
            "command": self.command,
            "settings": settings,
            "fingerprint": self.fingerprint,
        }
        contents["format_version"] = _FORMAT_VERSION
        write_atomically(folder / PLAN, json.dumps(contents, indent=2, default=list) + "\n")


def make_plan(
    command: str, path: str | os.PathLike[str] | None, overrides: Mapping[str, Any], resume: bool
) -> Plan:
    given = flatten({STUDY_SHORTCUTS.get(name, name): x for name, x in overrides.items()})
    settings = (read_settings(Path(path)) if path else {}) | given
    config = build_config(settings)
    if config.ensemble > 1 or config.start_from or config.training.freeze:
        raise InputError(
            f"a {command} trains single, new models; use `train` on its winner's config"
        )
    settings |= {
        key: x for key, x in to_settings(config).items() if key in settings.keys() - {"paper"}
    }
    if command == "study":
        if "model.scheme" in given or config.model.encoders is not None:
            raise InputError("a study compares all four schemes, so it takes no scheme or encoders")
        settings.pop("model.scheme", None)
    if "search.space" in settings:
        settings["search.space"] = _read_space(config.search.space)
    if resume and not config.out:
        raise InputError(f"--resume needs --out, the folder of the {command} to continue")
    if config.out and (saved := _saved_plan(Path(config.out), resume)):
        return _continued(saved, Plan(command, settings))
    if config.data is not None:
        return Plan(command, settings)
    if path or resume:
        lacking = f"{path} names no data" if path else f"{config.out} holds no {command} to resume"
        raise InputError(f"{lacking}; pass --data")
    return Plan(command, SAMPLE_DATA | {k: v for k, v in settings.items() if k != "data"})


def _read_space(space: str | dict[str, Any]) -> Any:
    """A name, or else the space itself, so that resuming needs no file."""
    source = "search.space"
    if isinstance(space, str):
        if space in SPACES:
            return space
        if not Path(space).suffix and not Path(space).exists():
            raise unknown_choice("space", space, [*SPACES, "FILE.yaml"])
        source, space = space, parse_yaml(Path(space).read_bytes(), space)
    try:
        for scheme in SCHEMES:
            parse_space(space, scheme)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return json.loads(json.dumps(space, default=list))


def _saved_plan(folder: Path, resume: bool) -> Plan | None:
    if not (folder / PLAN).exists():
        check_folder(folder, resume=False)
        return None
    if not resume:
        raise InputError(f"{folder} holds another search or study; pass --resume, or another --out")
    try:
        contents = dict(json.loads((folder / PLAN).read_bytes()))
        version, plan = contents.pop("format_version", 1), Plan(**contents)
    except (ValueError, TypeError):
        raise InputError(f"{folder / PLAN} is damaged") from None
    if version != _FORMAT_VERSION:
        raise InputError(
            f"{folder} was started by a release with other defaults, so new trials could not be "
            "compared with its own; finish it with that release, or use another --out"
        )
    return plan


def _continued(saved: Plan, asked: Plan) -> Plan:
    folder = asked.settings["out"]
    if saved.command != asked.command:
        raise InputError(f"{folder} holds a {saved.command}, not a {asked.command}")
    changed = replace(saved, settings=saved.settings | asked.settings)
    check_unchanged(Path(folder), saved.config, changed.config, _MAY_CHANGE)
    changes = {key: value for key, value in asked.settings.items() if key in _MAY_CHANGE}
    return replace(saved, settings=saved.settings | changes)
