"""Sessions. session.h has the rules."""

from __future__ import annotations

import ctypes as c
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Protocol

from ._calls import EndOfInput, Handle, call, create, encode, forget, keep, set_error, whole
from ._library import lib
from ._structs import STRUCTS, at, new
from .span import Span
from .tensor import Tensor, feeds_to_c, from_c, texts_to_c, to_c

if TYPE_CHECKING:
    from .backend import Backend


class AnyHook(Protocol):
    def _add_to(self, session: Session) -> None: ...


class Session(Handle):
    """Wraps each step of a loop, or each run of a backend, in hooks."""

    def __init__(
        self,
        hooks: Iterable[AnyHook] = (),
        *,
        backend: Backend | None = None,
        initial_step: int = 0,
        global_step_name: str | None = None,
        max_spans: int = 0,
        strict: bool = False,
        rank: int = 0,
        world_size: int = 0,
    ) -> None:
        options = new(
            "session_options",
            initial_step=whole(initial_step),
            global_step_name=encode(global_step_name),
            max_spans=max_spans,
            strict=strict,
            rank=rank,
            world_size=world_size,
        )
        self._users: list[int] = []
        self._door = threading.RLock()  # only ever held for a moment
        self._is_closing = False
        super().__init__(create(lib.rh_session_create, c.byref(options)))
        self._tracer: int = lib.rh_session_tracer(self._address)
        try:
            if backend:
                backend._add_to(self)
            for hook in hooks:
                self.add_hook(hook)
        except BaseException:
            self.close()
            raise

    def _keep(self, value: Any) -> int:
        """For the `user` of callbacks that have no `destroy`."""
        self._users.append(keep(value))
        return self._users[-1]

    def _free(self, address: int) -> None:
        with self._door:
            self._is_closing = True
        try:
            call(lib.rh_session_close, address)
        finally:
            for user in self._users:
                forget(user)

    def add_hook(self, hook: AnyHook) -> None:
        hook._add_to(self)

    def start(self) -> None:
        """The first step does this if you have not. It restores a checkpoint, and so the step."""
        self._call(lib.rh_session_start)

    # ---- From any thread, or a signal handler: these do not wait for a run ----

    def _at_once(self, function: Any) -> Any:
        with self._door:
            address = self._open_address()
            return self._is_closing or function(address)

    def request_stop(self) -> None:
        self._at_once(lib.rh_request_stop)

    def request_capture(self) -> None:
        self._at_once(lib.rh_request_capture)

    @property
    def should_stop(self) -> bool:
        return bool(self._at_once(lib.rh_should_stop))

    def span(self, name: str, op_type: str | None = None) -> Span:
        """An op, or with no type a region."""
        self._open_address()
        return Span(self._tracer, name, op_type)

    def counter(self, name: str, value: float) -> None:
        self._open_address()
        lib.rh_trace_counter(self._tracer, encode(name), value)

    def instant(self, name: str) -> None:
        self._open_address()
        lib.rh_trace_instant(self._tracer, encode(name))

    # ---- What it knows ----

    @property
    def global_step(self) -> int:
        return int(self._get(lib.rh_session_global_step))

    @global_step.setter
    def global_step(self, step: int) -> None:
        self._call(lib.rh_session_set_global_step, whole(step))

    @property
    def rank(self) -> int:
        return int(self._get(lib.rh_session_rank))

    @property
    def world_size(self) -> int:
        return int(self._get(lib.rh_session_world_size))

    def set_clock_offset(self, offset_ns: int) -> None:
        self._get(lib.rh_session_set_clock_offset, whole(offset_ns))

    def keep(self, name: str) -> None:
        """In a hook's `begin`: it will fetch this name outside a run."""
        self._call(lib.rh_session_keep, encode(name))

    # ---- Plain loops ----

    @contextmanager
    def step(self) -> Iterator[None]:
        """An exception in it aborts the step. EndOfInput stops the session, and goes no further."""
        self._begin_step()
        try:
            yield
        except EndOfInput as end:
            self._abort(end)
        except BaseException as exception:
            self._abort(exception)
            raise
        else:
            self._call(lib.rh_step_end)

    def _begin_step(self) -> None:
        """An observer that raises does not keep a step from opening, but its exception keeps the
        caller from ending it."""
        has_begun = []

        def begin(session: int, error: Any) -> int:
            status: int = lib.rh_step_begin(session, error)
            has_begun.append(status == 0)
            return status

        try:
            self._call(begin)
        except BaseException as exception:
            if any(has_begun):
                self._abort(exception)
            raise

    def _abort(self, exception: BaseException) -> None:
        cause = new("error")
        set_error(c.byref(cause), exception)
        if self._address:
            self._call(lib.rh_step_abort, c.byref(cause))

    def wants(self, name: str) -> bool:
        return bool(self._get(lib.rh_step_wants, encode(name)))

    def publish(self, name: str, value: Any) -> None:
        """Gives the hooks a named value, if one has asked for it."""
        if self.wants(name):
            self._call(lib.rh_step_publish, encode(name), c.byref(to_c(value)))

    def get_feed(self, name: str) -> Tensor | None:
        with self._in_use() as session:
            address = lib.rh_step_get_feed(session, encode(name))
            return from_c(at("tensor", address)) if address else None

    def offer(self, name: str, value: Any, op_type: str | None = None) -> None:
        """Shows a tensor to the debug hooks that watch it."""
        if self._get(lib.rh_step_is_watched, None, None):
            self._call(lib.rh_step_offer, encode(name), encode(op_type), c.byref(to_c(value)))

    # ---- Backends ----

    def run(
        self,
        fetches: Sequence[str] = (),
        feeds: Mapping[str, Any] | None = None,
        targets: Sequence[str] = (),
        *,
        hooks: bool = True,
    ) -> list[Tensor]:
        """One step of the backend or, without hooks, a run that is no step."""
        arrays = texts_to_c(fetches), feeds_to_c(feeds or {}), texts_to_c(targets)
        args = STRUCTS["run_args"](
            c.sizeof(STRUCTS["run_args"]),
            *(part for array in arrays for part in (c.addressof(array), len(array))),
        )
        results = (STRUCTS["tensor"] * len(fetches))()
        with self._in_use() as session:
            call(
                lib.rh_session_run if hooks else lib.rh_session_run_unhooked,
                session,
                c.byref(args),
                results,
            )
            return [from_c(result) for result in results]
