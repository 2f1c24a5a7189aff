#!/usr/bin/env python3
"""Writes what follows from io/config/key_table.cpp: the schema, the manual's tables and the types of Python's keywords.

usage, after scripts/test has built the module: PYTHONPATH=build/python .venv/bin/python tools/write_key_files.py
With --check it writes nothing, and fails if a file is out of date.
"""

import importlib
import json
import re
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
LINE_LENGTH = 120

Schema = dict[str, Any]
Key = dict[str, Any]


def json_text(value: Any, indent: int = 0, taken: int = 0) -> str:
    """An object stays on one line if it fits. `taken` is the length of the line so far."""
    flat = json.dumps(value)
    if not isinstance(value, dict | list) or taken + len(flat) < LINE_LENGTH:
        return flat
    margin = " " * (indent + 2)
    if isinstance(value, list):
        heads, items, brackets = [margin] * len(value), value, "[]"
    else:
        heads, items, brackets = [f'{margin}"{name}": ' for name in value], list(value.values()), "{}"
    lines = [head + json_text(item, indent + 2, len(head)) for head, item in zip(heads, items, strict=True)]
    return brackets[0] + "\n" + ",\n".join(lines) + "\n" + " " * indent + brackets[1]


def in_words(schema: Schema) -> str:
    if "anyOf" in schema:
        return "; ".join(in_words(form) for form in schema["anyOf"])
    if "enum" in schema:
        return ", ".join(f"`{word}`" for word in schema["enum"] if word)
    if schema["type"] == "object":
        return f"`{{{', '.join(schema['properties'])}}}`"
    if schema["type"] == "array":
        fewest, most = schema.get("minItems"), schema.get("maxItems")
        return "a list" if most is None else f"a list of {most if fewest == most else f'{fewest} to {most}'}"
    if schema["type"] == "integer":
        return f"{schema['minimum']} to {schema['maximum']}"
    if "exclusiveMinimum" in schema:
        return "above 0" + (f", up to {schema['maximum']}" if "maximum" in schema else "")
    if "pattern" in schema:
        return "a size with its unit"
    if "maximum" in schema:
        return f"{schema['minimum']} to {schema['maximum']}"
    if "minimum" in schema:
        return "a count of bytes"
    return {"boolean": "`true`, `false`", "number": "a number", "string": "a path"}[schema["type"]]


def manual_table(keys: list[Key]) -> str:
    rows = ["| key | takes | default | meaning |", "|---|---|---|---|"]
    for key in keys:
        default = key["if_absent"] or (key["fallback"] and f"`{key['fallback']}`")
        rows.append(f"| `{key['name']}` | {in_words(key['schema'])} | {default} | {key['schema']['description']} |")
    return "\n".join(rows) + "\n"


def manual(text: str, keys: list[Key]) -> str:
    """Replaces the first table below each section's heading."""
    for section in dict.fromkeys(key["section"] for key in keys):
        table = re.search(rf"^## `{section}`$.*?^((?:\|[^\n]*\n)+)", text, re.MULTILINE | re.DOTALL)
        if table is None:
            sys.exit(f"docs/config.md needs a heading and a table for the section {section}")
        rows = manual_table([key for key in keys if key["section"] == section])
        text = text[: table.start(1)] + rows + text[table.end(1) :]
    return text


def python_type(schema: Schema) -> str:
    if "anyOf" in schema:
        return " | ".join(dict.fromkeys(python_type(form) for form in schema["anyOf"]))
    if "enum" in schema:
        return f"Literal[{', '.join(repr(word) for word in schema['enum'])}]".replace("'", '"')
    if schema["type"] == "array":
        return f"Sequence[{python_type(schema['items'])}]"
    names = {"boolean": "bool", "integer": "int", "number": "float", "string": "str", "object": "Mapping[str, Any]"}
    return names[schema["type"]]


def keyword_types(keys: list[Key]) -> str:
    text = '"""For type checkers. tools/write_key_files.py writes this file from the table of config keys."""\n\n'
    text += "from collections.abc import Mapping, Sequence\nfrom typing import Any, Literal, TypedDict\n"
    for function in ("fdk", "backproject", "iterative", "XrayTransform", "Fbp"):
        text += f"\n\nclass {function[0].upper()}{function[1:]}Keywords(TypedDict, total=False):\n"
        for key in keys:
            # `iterative` declares `weights` itself, because it may be an array.
            if function in key["keyword_of"] and key["name"] != "weights":
                text += f"    {key['name']}: {python_type(key['schema'])}{'' if key['fallback'] else ' | None'}\n"
    return text


def main() -> None:
    table = json.loads(importlib.import_module("tomonest._native").describe_keys())
    files = {
        "data/config.schema.json": json_text(table["schema"]) + "\n",
        "docs/config.md": manual((ROOT / "docs/config.md").read_text(), table["keys"]),
        "python/tomonest/_keyword_types.py": keyword_types(table["keys"]),
    }
    for name, text in files.items():
        if "--check" not in sys.argv:
            (ROOT / name).write_text(text)
        elif (ROOT / name).read_text() != text:
            sys.exit(f"{name} is out of date; run tools/write_key_files.py")


if __name__ == "__main__":
    main()
