"""From a dataclass of options to the struct that has fields of the same names, and back."""

from __future__ import annotations

import ctypes as c
import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar

from ._calls import decode, encode, whole
from ._structs import STRUCTS, at, new
from .tensor import feeds_to_c, texts_to_c
from .writer import Writer

Result = TypeVar("Result")
_COUNTS = {
    "names": "name_count",
    "fetches": "fetch_count",
    "feeds": "feed_count",
    "targets": "target_count",
}


def to_struct(name: str, values: Mapping[str, Any]) -> Any:
    """None leaves a field zero. The struct keeps alive what it points to."""
    made = new(name)
    made.owners = []
    types = dict(STRUCTS[name]._fields_)
    for field, value in values.items():
        if field not in types:
            raise TypeError(f"there is no option {field!r}")
        if value is None:
            continue
        if types[field] is c.c_char_p:
            value = encode(value)
        elif types[field] is c.c_int64:
            value = whole(value)
        elif field == "writer":
            if not isinstance(value, Writer):
                raise TypeError(f"writer must be a Writer, not {type(value).__name__}")
            value = value._open_address()
        elif types[field] is c.c_void_p and not isinstance(value, c.c_void_p):
            if field in ("labels", "units") and len(value) != len(values["names"]):
                raise ValueError(f"{field} needs one entry for each name")
            made.owners.append(feeds_to_c(value) if field == "feeds" else texts_to_c(value))
            if field in _COUNTS:
                setattr(made, _COUNTS[field], len(value))
            value = c.addressof(made.owners[-1])
        setattr(made, field, value)
    return made


def from_struct(kind: type[Result], name: str, address: int, **others: Any) -> Result:
    struct = at(name, address)
    names = (field.name for field in dataclasses.fields(kind))  # type: ignore[arg-type]
    values = {field: getattr(struct, field) for field in names if field not in others}
    texts = {field: decode(value) for field, value in values.items() if isinstance(value, bytes)}
    return kind(**{**values, **texts, **others})
