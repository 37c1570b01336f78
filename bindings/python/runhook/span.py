"""Spans: what the program did during a step. trace.h has the rules."""

from __future__ import annotations

import ctypes as c
from collections.abc import Sequence
from typing import Any

from ._calls import encode
from ._library import lib
from ._structs import STRUCTS, new
from .tensor import texts_to_c, to_c


class Span:
    """From `Session.span`, for a `with`. It is false if it is not being recorded."""

    __slots__ = ("_id", "_name", "_op_type", "_tracer")

    def __init__(self, tracer: int, name: str, op_type: str | None) -> None:
        self._tracer, self._name, self._op_type, self._id = tracer, name, op_type, 0

    def __enter__(self) -> Span:
        # A tracer starts with a word that is 0 unless it is capturing.
        if c.c_uint32.from_address(self._tracer).value:
            op_type = self._op_type and self._op_type.encode(errors="replace")
            self._id = lib.rh_span_begin(
                self._tracer, self._name.encode(errors="replace"), op_type or None
            )
        return self

    def __exit__(self, *_: object) -> None:
        if self._id:
            lib.rh_span_end(self._tracer, self._id)

    def __bool__(self) -> bool:
        return self._id != 0

    def describe(
        self,
        *,
        inputs: Sequence[str] = (),
        outputs: Sequence[Any] = (),
        device: str | None = None,
        flops: int = 0,
        parameters: int = 0,
    ) -> None:
        """The inputs are other ops' names, and the outputs are arrays that the op has allocated."""
        if not self._id:
            return
        names, views = texts_to_c(inputs), [to_c(output) for output in outputs]
        results = (STRUCTS["op_output"] * len(views))()
        for result, view in zip(results, views, strict=True):
            result.dtype, result.rank, result.shape = view.dtype, view.rank, view.shape
            result.bytes = view.dtype >> 11
            for length in (c.c_int64 * view.rank).from_address(view.shape):
                result.bytes *= length
        details = new(
            "op_details",
            device=encode(device),
            inputs=c.addressof(names),
            input_count=len(names),
            outputs=c.addressof(results),
            output_count=len(results),
            flops=flops,
            parameters=parameters,
        )
        lib.rh_span_describe(self._tracer, self._id, c.byref(details))
