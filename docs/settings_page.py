"""Prints settings.md from the schema: `python docs/settings_page.py > docs/settings.md`."""

import dataclasses
import json
from collections.abc import Mapping
from typing import Any

from pyhybrid.config import TargetConfig
from pyhybrid.settings import schema


def table(fields: Mapping[str, dataclasses.Field[Any]]) -> str:
    rows = ["| Key | Default | Meaning |", "|---|---|---|"]
    for key, field in fields.items():
        default = "" if field.default is dataclasses.MISSING else f"`{json.dumps(field.default)}`"
        rows.append(f"| `{key}` | {default} | {field.metadata['description']} |")
    return "\n".join(rows)


print("# Settings\n")
print("A dotted key is a section in YAML. An unknown key or a value out of range is an error.\n")
print(table(schema()))
print("\n## An entry of `targets`\n")
print(table({field.name: field for field in dataclasses.fields(TargetConfig)}))
