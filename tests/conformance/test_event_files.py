"""Hard cases for event files, judged by both of TensorBoard's loaders. Each case is a run."""

import ctypes
import mmap
import os
import resource
import signal
import traceback

import pytest
from test_timelines import ODD_NAMES
from tools.board import LOADERS, serve
from tools.browser import open_graphs
from tools.library import SESSION_START, Error, Loop, call, create, open_writer

GRAPH = b"\x0a\x06\x0a\x01n\x12\x01T"


def log(writer, steps, value=1.0):
    for step in steps:
        call("rh_write_scalar", writer, "x", value, step)


def in_child(work):
    """Returns the child's exit code."""
    if (child := os.fork()) == 0:
        try:
            signal.alarm(30)
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def write_killed(logs):
    def work():
        log(create("rh_writer_open", logs, None), [1])
        os.kill(os.getpid(), signal.SIGKILL)

    assert in_child(work) == -signal.SIGKILL


def write_full_disk(logs):
    def work():
        with open_writer(logs) as writer:
            log(writer, [1, 2])
            (path,) = logs.iterdir()
            unlimited = resource.getrlimit(resource.RLIMIT_FSIZE)
            for room in (path.stat().st_size + 20, 0, 10):
                resource.setrlimit(resource.RLIMIT_FSIZE, (room, unlimited[1]))
                with pytest.raises(Error, match="File too large"):
                    log(writer, [3])
            resource.setrlimit(resource.RLIMIT_FSIZE, unlimited)
            log(writer, [4, 5])

    assert in_child(work) == 0


def write_forked(logs):
    with open_writer(logs, max_queue=100) as writer:
        log(writer, [1, 2])
        assert in_child(lambda: call("rh_writer_close", writer)) == 0
        log(writer, [3])


def write_resumed(logs):
    with open_writer(logs) as writer:
        call("rh_write_graph", writer, GRAPH, len(GRAPH))
        log(writer, range(1, 151))
    with open_writer(logs) as writer:
        call("rh_write_session_log", writer, SESSION_START, None, 101)
        log(writer, range(101, 121), 2.0)


def write_resumed_by_session(logs):
    for first, last, value in ((0, 150, 1.0), (100, 120, 2.0)):
        with Loop(logs, initial_step=first) as loop, open_writer(logs) as writer:
            with loop.step():
                loop.op("n", 1000)
            log(writer, range(first + 1, last + 1), value)


def write_rolled_back(logs):
    with open_writer(logs) as writer:
        write_resumed_by_session(logs)
        call("rh_writer_flush", writer, 1)


def write_too_big(logs):
    with open_writer(logs) as writer, mmap.mmap(-1, 2**31) as memory:
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(memory)))
        with pytest.raises(Error, match="2 GiB"):
            call("rh_write_graph", writer, address, len(memory))
        log(writer, [1])


def write_odd_names(logs):
    with Loop(logs) as loop, loop.step():
        for name in [*ODD_NAMES, b"/a//b/", b"^x:0", b"__proto__"]:
            loop.op(name, 1000, inputs=[b"f(x)", b"dangling:1"], size=8)
        loop.op("slow", 90000)


def write_repeats(logs):
    with Loop(logs) as loop, loop.step():
        for i in range(12):
            loop.op("cell", 50000, inputs=["cell"] if i else [])
            loop.now += 70000
        loop.op("twice_as_slow", 100000)


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    root = tmp_path_factory.mktemp("events")
    for name, write in globals().items():
        if name.startswith("write_"):
            write(root / name.removeprefix("write_"))
    return root


@pytest.fixture(scope="module", params=LOADERS)
def board(request, logs):
    with serve(logs, request.param) as board:
        yield board


@pytest.mark.parametrize(
    ("run", "steps"),
    [("killed", [1]), ("full_disk", [1, 2, 4, 5]), ("forked", [1, 2, 3]), ("too_big", [1])],
)
def test_exactly_the_acknowledged_events_are_read(board, run, steps):
    board.wait_for_scalar(run, "x", steps[-1])
    assert board.scalars(run, "x") == [(step, 1.0) for step in steps]


@pytest.mark.parametrize("run", ["resumed", "resumed_by_session", "rolled_back"])
def test_a_resumed_run_is_one_curve_and_keeps_its_graph(board, run):
    board.wait_for_scalar(run, "x", (120, 2.0))
    assert board.scalars(run, "x") == [(step, 1.0 + (step > 100)) for step in range(1, 121)]
    assert [node.name for node in board.graph(run).node] == ["n"]


def test_python_parses_odd_names_and_colouring_still_works(board):
    (device,) = board.run_metadata("odd_names", "step_1").step_stats.dev_stats
    names = [node.node_name for node in device.node_stats]
    assert names[:5] == ['q"uote', "back\\slash", "ctl\x01\n", "bad\ufffd", "f(x)"]
    assert names == [node.name for node in board.graph("odd_names").node]
    with open_graphs(board) as graphs:
        colours = graphs.colours("odd_names", "step_1", "Compute time")
    assert colours["slow"] > 2 * colours["f(x)"]


def test_each_run_of_a_repeated_op_has_its_own_time(board):
    (device,) = board.run_metadata("repeats", "step_1").step_stats.dev_stats
    assert len({node.node_name for node in device.node_stats}) == 13
    assert [node.all_end_rel_micros for node in device.node_stats] == [50] * 12 + [100]
    with open_graphs(board) as graphs:
        colours = graphs.colours("repeats", "step_1", "Compute time")
    assert colours["twice_as_slow"] > colours["cell"]
