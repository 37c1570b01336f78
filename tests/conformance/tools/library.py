"""As much of the shared library as the tests need, through ctypes."""

import ctypes as c
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

BUILD = Path(os.environ["RUNHOOK_BUILD"])
lib = c.CDLL(str(BUILD / "src" / "librunhook.so"), mode=c.RTLD_GLOBAL)
lib.rh_session_tracer.restype = c.c_void_p
lib.rh_span_begin.restype = lib.rh_span_add.restype = c.c_uint64

EPOCH_NS = 1_700_000_000_000_000_000
SESSION_START = 1
Clock = c.CFUNCTYPE(c.c_int64, c.c_void_p)
BackendRun = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_void_p, c.POINTER(c.c_size_t * 5), c.c_void_p)
WatchFn = c.CFUNCTYPE(c.c_int32, c.c_void_p, c.c_void_p, c.c_void_p)
Text = str | bytes
_ignore_message = c.CFUNCTYPE(None)(lambda: None)

TYPES: dict[str, Any] = {
    "i32": c.c_int32,
    "i64": c.c_int64,
    "f64": c.c_double,
    "size": c.c_size_t,
    "str": c.c_char_p,
    "ptr": c.c_void_p,
    "clock": Clock,
    "run": BackendRun,
    "watch": WatchFn,
}


def struct(layout: str) -> Any:
    """A maker of the struct whose fields are "name:type ...". It fills in a leading size."""
    fields = [(name, TYPES[kind]) for name, kind in (field.split(":") for field in layout.split())]
    made = type("Struct", (c.Structure,), {"_fields_": fields})
    sized = {"size": c.sizeof(made)} if fields[0][0] == "size" else {}
    return lambda **values: made(**sized, **values)


session_options = struct(
    "size:size initial_step:i64 name:str max_spans:i64 strict:i64 clock:clock user:ptr"
    " rank:i64 world_size:i64"
)
profiler_options = struct(
    "size:size output_dir:str save_steps:i64 save_secs:f64 skip_first_run:i64 hide_dataflow:i64"
    " show_memory:i64 gzip:i64"
)
backend = struct("size:size user:ptr destroy:ptr run:run")
writer_options = struct("size:size max_queue:i64")
span_times = struct("size:size start:i64 end:i64 device:str stream:i64 device_ns:i64 host_ns:i64")
op_output = struct("dtype:i32 rank:i32 shape:ptr bytes:i64 allocator:str")
op_details = struct(
    "size:size device:str inputs:ptr inputs_n:size outputs:ptr outputs_n:size flops:i64"
)


_tensor = struct("data:ptr dtype:i32 rank:i32 shape:ptr strides:ptr")


def tensor(array: Any) -> Any:
    """A view of a NumPy array, with its strides."""
    code = (
        4
        if array.dtype.name == "bfloat16"
        else {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}[array.dtype.kind]
    )
    shape = (c.c_int64 * array.ndim)(*array.shape)
    strides = (c.c_int64 * array.ndim)(*(stride // array.itemsize for stride in array.strides))
    view = _tensor(
        data=array.ctypes.data,
        dtype=code | 8 * array.itemsize << 8,
        rank=array.ndim,
        shape=c.addressof(shape),
        strides=c.addressof(strides),
    )
    view.keeps = (array, shape, strides)
    return view


class Error(Exception):
    pass


def _convert(value: Any) -> Any:
    if isinstance(value, str | Path):
        return os.fsencode(value)
    if isinstance(value, c.Structure):
        return c.byref(value)
    if isinstance(value, float):
        return c.c_double(value)
    return c.c_int64(value) if isinstance(value, int) else value


def invoke(function: str, *arguments: Any) -> Any:
    return getattr(lib, function)(*map(_convert, arguments))


def call(function: str, *arguments: Any) -> None:
    """For functions that return a status."""
    error = c.create_string_buffer(1024)
    if invoke(function, *arguments, error):
        raise Error(c.string_at(c.addressof(error) + 4).decode())


def create(function: str, *arguments: Any) -> c.c_void_p:
    handle = c.c_void_p()
    call(function, *arguments, c.byref(handle))
    return handle


def be_quiet() -> None:
    """Drops the library's log."""
    lib.rh_set_log_callback(_ignore_message, None)


def strings(texts: Sequence[Text]) -> Any:
    return (c.c_char_p * len(texts))(*map(os.fsencode, texts))


@contextmanager
def open_writer(logs: Path, **options: int) -> Iterator[c.c_void_p]:
    writer = create("rh_writer_open", logs, writer_options(**options))
    try:
        yield writer
    finally:
        call("rh_writer_close", writer)


class Loop:
    """A plain loop with a ProfilerHook that captures every step, on a clock of its own."""

    def __init__(self, logs: Path, gzip: bool = False, **options: int) -> None:
        self.now = EPOCH_NS
        self._clock = Clock(lambda _: self.now)
        self.session = create("rh_session_create", session_options(clock=self._clock, **options))
        self.tracer = c.c_void_p(invoke("rh_session_tracer", self.session))
        profiler = profiler_options(output_dir=bytes(logs), save_steps=1, show_memory=1, gzip=gzip)
        call("rh_add_profiler_hook", self.session, profiler)

    def __enter__(self) -> "Loop":
        return self

    def __exit__(self, *_: object) -> None:
        call("rh_session_close", self.session)

    @contextmanager
    def step(self) -> Iterator[None]:
        call("rh_step_begin", self.session)
        yield
        call("rh_step_end", self.session)

    def replay(self, run_metadata: bytes) -> None:
        """Makes one run, over a backend that answers with this RunMetadata."""
        data = c.create_string_buffer(run_metadata)

        def run(_user: int, _args: int, reply: Any, _error: int) -> int:
            reply.contents[2:4] = c.addressof(data), len(run_metadata)
            return 0

        self._run = BackendRun(run)
        call("rh_session_set_backend", self.session, backend(run=self._run))
        call("rh_session_run", self.session, None, None)

    def op(
        self,
        name: Text,
        length: int,
        inputs: Sequence[Text] = (),
        size: int = 0,
        flops: int = 0,
        op_type: Text = "Work",
    ) -> None:
        span = invoke("rh_span_begin", self.tracer, name, op_type)
        self.now += length
        invoke("rh_span_end", self.tracer, span)
        self.describe(span, inputs, size, flops)

    def add_op(self, name: str, start: int, end: int, **times: Any) -> int:
        given = span_times(start=start, end=end, **times)
        return int(invoke("rh_span_add", self.tracer, name, "Work", given))

    def describe(self, span: int, inputs: Sequence[Text], size: int, flops: int = 0) -> None:
        names, output = strings(inputs), op_output(bytes=size)
        details = op_details(
            inputs=c.addressof(names),
            inputs_n=len(inputs),
            outputs=c.addressof(output),
            outputs_n=1,
            flops=flops,
        )
        invoke("rh_span_describe", self.tracer, span, details)
