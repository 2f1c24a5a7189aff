"""Config keys as keywords. Their names, types and defaults come from the library's table of keys."""

from __future__ import annotations

import inspect
import json
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from . import _native
from ._libraries import refuse_gradient

Function = TypeVar("Function", bound=Callable[..., Any])

_KEYS = json.loads(_native.describe_keys())["keys"]
_PYTHON_TYPES: dict[str, list[type]] = {
    "string": [str],
    "boolean": [bool],
    "integer": [int],
    "number": [int, float],
    "array": [list],
    "object": [dict],
}


def _plain(value: Any) -> Any:
    """Paths, sequences and NumPy's numbers, as JSON knows them."""
    refuse_gradient(value)
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, Sequence) else os.fspath(value)


def to_json(value: Any) -> str:
    return json.dumps(value, default=_plain, ensure_ascii=False)


def _schemas_for(function: str) -> dict[str, Any]:
    return {key["name"]: key["schema"] for key in _KEYS if function in key["keyword_of"]}


def _has_type(value: Any, schema: Mapping[str, Any]) -> bool:
    """The library checks the rest, and raises an InputError."""
    if value is None:
        return "default" not in schema
    kinds = [form.get("type", "string") for form in schema.get("anyOf", [schema])]
    return any(type(value) in _PYTHON_TYPES[kind] for kind in kinds)


def checked(function: str, keywords: Mapping[str, Any]) -> dict[str, Any]:
    """The keywords in JSON's types. Raises a TypeError for one that `function` does not take, or of a wrong type."""
    schemas = _schemas_for(function)
    plain = {}
    for name, value in keywords.items():
        if name not in schemas:
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}")
        plain[name] = json.loads(to_json(value))
        if not _has_type(plain[name], schemas[name]):
            raise TypeError(f"{name} cannot be of the type {type(value).__name__}")
    return plain


def takes_keys(function: Function) -> Function:
    """Shows the keys, with their defaults, in the place of the function's **keywords in help() and in editors."""
    signature = inspect.signature(function)
    *own, _ = signature.parameters.values()
    keys = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=schema.get("default"))
        for name, schema in _schemas_for(function.__qualname__.partition(".")[0]).items()
        if name not in signature.parameters
    ]
    function.__dict__["__signature__"] = signature.replace(parameters=[*own, *keys])
    return function
