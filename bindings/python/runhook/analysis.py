"""Views and advice. analysis.h and advice.h describe the options and the fields."""

from __future__ import annotations

import ctypes as c
import itertools
import os
import re
from dataclasses import dataclass
from typing import Any, Literal

from ._calls import Handle, Path, call, create, encode, whole
from ._library import lib
from ._options import from_struct, to_struct
from ._structs import STRUCTS, at
from .writer import Kind, read_records

_VIEWS = ("op", "scope", "graph", "code")
_FORMATS = ("table", "json", "timeline", "pprof")


@dataclass(frozen=True)
class Row:
    """A figure that is unknown is None."""

    name: str
    label: str
    depth: int
    op_types: str
    device: str
    input_shapes: str
    count: float | None
    total_us: float | None
    self_us: float | None
    share: float | None
    mean_us: float | None
    median_us: float | None
    p99_us: float | None
    spread_us: float | None
    micros: float | None
    accelerator_micros: float | None
    cpu_micros: float | None
    bytes: float | None
    peak_bytes: float | None
    residual_bytes: float | None
    output_bytes: float | None
    params: float | None
    float_ops: float | None
    flops_per_second: float | None
    occurrence: float | None


@dataclass(frozen=True)
class Report:
    checker: str
    rule: str
    is_warning: bool
    subject: str
    value: float
    micros: float | None
    rank: int | None
    evidence: str
    suggestion: str


def _unknown(name: str, address: int) -> dict[str, None]:
    struct = at(name, address)
    return {field: None for field, _ in STRUCTS[name]._fields_ if getattr(struct, field) == -1}


class _Result(Handle):
    def _addresses(self, function: Any) -> list[int]:
        return list(itertools.takewhile(bool, (self._get(function, i) for i in itertools.count())))

    def _text(self, function: Any, format: str, **options: Any) -> str:
        text = c.c_char_p()
        with self._lock:
            address = self._open_address()
            call(
                function,
                address,
                c.byref(to_struct("output_options", {"format": _FORMATS.index(format), **options})),
                c.byref(text),
            )
            return (text.value or b"").decode()


class View(_Result):
    """`rows` and `total` are copies, and outlive it."""

    def __init__(self, address: int) -> None:
        super().__init__(address, lib.rh_view_destroy)
        rows = [lib.rh_view_total(address), *self._addresses(lib.rh_view_row)]
        self.total, *self.rows = (
            from_struct(Row, "row", row, **_unknown("row", row)) for row in rows
        )

    def text(
        self,
        format: Literal["table", "json"] = "table",
        *,
        select: str | None = None,
        width: int = 0,
    ) -> str:
        return self._text(lib.rh_view_text, format, select=select, width=width)

    def write(
        self,
        path: Path,
        format: Literal["table", "json", "timeline", "pprof"],
        *,
        overwrite: bool = False,
    ) -> None:
        options = to_struct(
            "output_options", {"format": _FORMATS.index(format), "overwrite": overwrite}
        )
        self._call(lib.rh_view_write, encode(path), c.byref(options))

    def __str__(self) -> str:
        return self.text()


class Advice(_Result):
    def __init__(self, address: int) -> None:
        super().__init__(address, lib.rh_advice_destroy)
        self.reports = [
            from_struct(
                Report,
                "report",
                one,
                is_warning=at("report", one).level > 1,
                **_unknown("report", one),
            )
            for one in self._addresses(lib.rh_advice_report)
        ]

    def __str__(self) -> str:
        return self._text(lib.rh_advice_text, "table")


class Analyzer(Handle):
    def __init__(self) -> None:
        super().__init__(create(lib.rh_analyzer_create), lib.rh_analyzer_destroy)

    def add_graph(self, graph_def: bytes) -> None:
        self._call(lib.rh_analyzer_add_graph, graph_def, len(graph_def))

    def add_op_log(self, op_log: bytes) -> None:
        self._call(lib.rh_analyzer_add_op_log, op_log, len(op_log))

    def add_run_metadata(self, step: int, run_metadata: bytes) -> None:
        self._call(lib.rh_analyzer_add_run_metadata, whole(step), run_metadata, len(run_metadata))

    def add_logs(self, directory: Path) -> None:
        """Adds the graphs and captures of the event files in a folder, and in those below it."""
        os.scandir(directory).close()  # os.walk would say nothing of a missing one
        paths = (
            os.path.join(folder, name) for folder, _, names in os.walk(directory) for name in names
        )
        for path in sorted(path for path in paths if "tfevents" in os.path.basename(path)):
            for record in read_records(path):
                if record.kind == Kind.GRAPH:
                    self.add_graph(record.payload)
                elif record.kind == Kind.RUN_METADATA:
                    number = re.search(r"\d+", record.tag)
                    self.add_run_metadata(
                        record.step or int(number[0] if number else 0), record.payload
                    )

    def view(
        self, view: Literal["op", "scope", "graph", "code"] = "op", **options: str | float
    ) -> View:
        """The options are the fields of rh_view_options, such as `max_depth=2`."""
        if view not in _VIEWS:
            raise ValueError(f"the view is one of {', '.join(_VIEWS)}, not {view!r}")
        struct = to_struct("view_options", {"view": _VIEWS.index(view), **options})
        with self._lock:
            analyzer = self._open_address()
            return View(create(lib.rh_analyzer_view, analyzer, c.byref(struct)))

    def advise(self, **options: str | float) -> Advice:
        """The options are the fields of rh_advice_options."""
        with self._lock:
            analyzer = self._open_address()
            return Advice(
                create(
                    lib.rh_analyzer_advise, analyzer, c.byref(to_struct("advice_options", options))
                )
            )


def write_timeline(
    run_metadata: bytes,
    path: Path,
    *,
    show_memory: bool = False,
    gzip: bool = False,
    overwrite: bool = False,
) -> None:
    options = to_struct(
        "timeline_options", {"show_memory": show_memory, "gzip": gzip, "overwrite": overwrite}
    )
    profile = create(lib.rh_profile_parse, run_metadata, len(run_metadata))
    try:
        call(lib.rh_profile_write_timeline, profile, encode(path), c.byref(options))
    finally:
        lib.rh_profile_destroy(profile)
