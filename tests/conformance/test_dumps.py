"""DumpingDebugHook's folders in DebugDumpDir, and TensorFlow's in `runhook inspect`."""

import subprocess

import ml_dtypes
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.python.debug.lib.debug_data import DebugDumpDir, has_inf_or_nan
from tensorflow.python.debug.wrappers.hooks import DumpingDebugHook
from tensorflow.python.ops import control_flow_util
from test_command import runhook
from tools.library import BUILD, WatchFn, call, create, struct, tensor

dump_options = struct("size:size output_dir:str name_regex:str type_regex:str watch:watch")
BITS = np.random.default_rng(1).bytes(2 * 3 * 4 * 16)
DTYPES = ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "c8", "c16"]
# Random bits have NaNs with payloads, subnormal numbers and all.
ARRAYS = {
    **{name: np.frombuffer(BITS, name, 24).reshape(2, 3, 4) for name in DTYPES},
    "bf16": np.frombuffer(BITS, ml_dtypes.bfloat16, 24),
    "flags": np.array([True, False]),
    "turned": np.arange(24, dtype="f4").reshape(4, 6).T[::-2],
    "empty": np.zeros((0, 3), "f4"),
    "minus_zero": np.array(-0.0, "f4"),
}


def assert_same_bits(ours, theirs):
    assert (ours.dtype, ours.shape, ours.tobytes()) == (
        theirs.dtype,
        theirs.shape,
        theirs.tobytes(),
    )


def run_graph(folder, build, fetch, *arguments, status=0):
    with tf.Graph().as_default() as graph:
        x = tf.placeholder(tf.float32, [], name="x")
        build(x)
        tf.global_variables_initializer()
    (folder / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
    command = [BUILD / "tests/conformance/debugged_run", folder / "graph.pb", fetch, *arguments]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == status, done.stderr
    return done.stdout.split()


def dumps_in(root):
    return [DebugDumpDir(str(path)) for path in sorted(root.iterdir())]


def values_of_v(root):
    return [d.get_tensors("v", 0, "DebugIdentity")[0] if d.size else None for d in dumps_in(root)]


def test_odd_runs_of_a_plain_loop(tmp_path):
    session = create("rh_session_create", None)
    answers = iter([1, 0, 1, 0])
    watch = WatchFn(lambda *_: next(answers))
    call(
        "rh_add_dumping_debug_hook", session, dump_options(output_dir=bytes(tmp_path), watch=watch)
    )
    v = np.array(10, "f4")
    for _ in range(4):
        call("rh_step_begin", session)
        call("rh_step_offer", session, "v", "Variable", tensor(v))
        v += 1
        call("rh_step_end", session)
    call("rh_session_close", session)
    assert values_of_v(tmp_path) == [10, None, 12, None]
    assert [d.core_metadata.global_step for d in dumps_in(tmp_path)] == [1, 2, 3, 4]


@pytest.mark.parametrize("use_resource", [False, True])
def test_odd_runs_through_libtensorflow(tmp_path, use_resource):
    def build(x):
        with tf.device("/cpu:0"):
            v = tf.Variable(10.0, name="v", use_resource=use_resource)
            tf.identity(tf.assign_add(v, x), name="inc_v")

    assert run_graph(tmp_path, build, "inc_v", "dump", tmp_path / "d") == ["11", "12", "13", "14"]
    assert values_of_v(tmp_path / "d") == [10, None, 12, None]
    for dump in dumps_in(tmp_path / "d"):
        assert (dump.run_fetches_info, dump.run_feed_keys_info) == ('["inc_v"]', '["x"]')
        assert (dump.core_metadata.output_names, dump.core_metadata.input_names) == (
            ["inc_v"],
            ["x"],
        )


def test_every_dtype_and_odd_name_of_a_plain_loop(tmp_path):
    names = [
        "../../out",
        "/abs",
        "a//b/",
        "a/./..",
        "__dbg_x",
        "s/_tfdbg_graph_1",
        "^c",
        "é\n:x",
        "n" * 300,
    ]
    session = create("rh_session_create", None)
    call("rh_add_dumping_debug_hook", session, dump_options(output_dir=bytes(tmp_path / "a" / "b")))
    call("rh_step_begin", session)
    for name, array in ARRAYS.items():
        call("rh_step_offer", session, f"all/{name}:2", None, tensor(array))
    for i, name in enumerate([*names, b"\xff", "", "twice", "twice"]):
        call("rh_step_offer", session, name, "T", tensor(np.array(i)))
    call("rh_step_end", session)
    call("rh_session_close", session)

    (dump,) = dumps_in(tmp_path / "a" / "b")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
    for name, array in ARRAYS.items():
        assert_same_bits(dump.get_tensors(f"all/{name}", 2, "DebugIdentity")[0], array)
    odd = dump.dumped_tensor_data[len(ARRAYS) :]
    assert [datum.get_tensor() for datum in odd] == list(range(len(names) + 4))
    assert len(dump.get_tensors("twice", 0, "DebugIdentity")) == 2


def diverging(x):
    for name, array in ARRAYS.items():
        tf.add_to_collection("kept", tf.identity(tf.constant(array), name=f"kept/{name}"))
    tf.add_to_collection("kept", tf.constant([b"a\0", b""], name="kept/strings"))
    w = tf.Variable([1.0, 0.0], name="w", use_resource=False)
    _, looped = tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * 2), (0, x))
    chosen = tf.cond(x > 0, lambda: tf.cond(x > 5, lambda: x, lambda: looped), lambda: -x)
    loss = tf.reduce_sum(tf.math.log(w * chosen, name="log") * w, name="loss")
    with (
        tf.control_dependencies([tf.train.GradientDescentOptimizer(1).minimize(loss)]),
        tf.control_dependencies(tf.get_collection("kept")),
    ):
        tf.identity(x, name="train")


@pytest.mark.parametrize("old_control_flow", [False, True])
def test_a_graphs_tensors_and_its_first_bad_one(tmp_path, old_control_flow, monkeypatch):
    monkeypatch.setattr(control_flow_util, "ENABLE_CONTROL_FLOW_V2", not old_control_flow)
    run_graph(tmp_path, diverging, "train", "dump", tmp_path / "d")
    dump = dumps_in(tmp_path / "d")[0]
    for name, array in ARRAYS.items():
        constant = tf.make_ndarray(tf.make_tensor_proto(array))  # which may quieten a NaN
        assert_same_bits(dump.get_tensors(f"kept/{name}", 0, "DebugIdentity")[0], constant)
    assert list(dump.get_tensors("kept/strings", 0, "DebugIdentity")[0]) == [b"a\0", b""]
    assert list(dump.get_tensors("w/read", 0, "DebugIdentity")[0]) == [1, 0]
    assert dump.node_inputs("log") == ["mul"]
    assert dump.find(has_inf_or_nan, exclude_node_names="kept|Const")[0].node_name == "log"


def test_a_view_of_a_reference_variable_has_its_value_from_before_the_update(tmp_path):
    def build(x):
        w = tf.Variable(tf.zeros(64), name="w", use_resource=False)
        loss = tf.reduce_sum(tf.sqrt(tf.reshape(w, [8, 8], name="view") * x))
        with tf.control_dependencies([tf.train.GradientDescentOptimizer(1).minimize(loss)]):
            tf.reduce_sum(tf.reshape(w.read_value(), [8, 8], name="later"), name="train")

    run_graph(tmp_path, build, "train", "dump", tmp_path / "d")
    dump = dumps_in(tmp_path / "d")[0]
    assert not dump.get_tensors("view", 0, "DebugIdentity")[0].any()
    assert np.isinf(dump.get_tensors("later", 0, "DebugIdentity")[0]).all()
    assert dump.find(has_inf_or_nan)[0].node_name.endswith("SqrtGrad")


def test_a_failed_run_is_marked_as_incomplete(tmp_path):
    run_graph(
        tmp_path,
        lambda x: tf.check_numerics(tf.log(-x), "guard", "y"),
        "y",
        "dump",
        tmp_path / "d",
        status=1,
    )
    text = runhook("inspect", tmp_path / "d")
    assert "This run is incomplete: " in text and "guard" in text and "some are missing" in text
    assert dumps_in(tmp_path / "d")[0].get_tensors("x", 0, "DebugIdentity") == [1]


def test_inspect_reads_tensorflows_own_dumps(tmp_path):
    with tf.Graph().as_default():
        x = tf.placeholder(tf.float32, [2], name="x")
        y = tf.multiply(tf.math.log(x, name="scope/log"), x, name="y")
        hook = DumpingDebugHook(str(tmp_path))
        with tf.train.MonitoredSession(hooks=[hook]) as session:
            session.run(y, {x: [1, 4]})
            assert "No tensor has a NaN" in runhook("inspect", tmp_path)
            session.run(y, {x: [0, 4]})
    text = runhook("inspect", tmp_path)
    assert ["float32[2]", "1.386", "1.386", "0", "1", "scope/log:0"] in map(
        str.split, text.splitlines()
    )
    assert "The first bad tensor is scope/log:0, with 0 NaN and 1 Inf" in text
    assert "The first with a NaN is y:0" in text

    cut = next(tmp_path.glob("run_*_1/*/y_0_*"))
    cut.write_bytes(cut.read_bytes()[:-3])
    assert str(cut) in runhook("inspect", tmp_path, status=1)


def test_the_demo_ends_by_showing_where(tmp_path):
    subprocess.run([BUILD / "examples/demo_debug", tmp_path], check=True, capture_output=True)
    (dump,) = dumps_in(tmp_path)
    first = dump.find(has_inf_or_nan)[0].node_name
    assert dump.size == 10 and f"The first bad tensor is {first}:0" in runhook("inspect", tmp_path)
