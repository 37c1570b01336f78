"""The analyzer beside tf.compat.v1.profiler, on real TensorFlow runs."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.python.profiler import tfprof_logger
from test_command import runhook
from test_tensorflow_timeline import GRAPHS
from tools.perfetto import Timeline

BYTES = {
    "bytes": "requested_bytes",
    "peak_bytes": "peak_bytes",
    "residual_bytes": "residual_bytes",
    "output_bytes": "output_bytes",
}
EVERYTHING = {
    "max_depth": 10000,
    "account_type_regexes": [".*"],
    "start_name_regexes": [".*"],
    "show_name_regexes": [".*"],
    "select": ["micros", "params", "float_ops", *BYTES],
    "order_by": "name",
    "output": "none",
}


def convolution():
    x = tf.placeholder(tf.float32, [8, 32, 32, 3], name="x")
    with tf.variable_scope("conv"):
        y = tf.nn.conv2d(x, tf.get_variable("filter", [3, 3, 3, 16]), [1] * 4, "SAME")
    with tf.variable_scope("BatchNorm"):
        y = tf.nn.batch_normalization(y, *tf.nn.moments(y, [0, 1, 2]), None, None, 1e-3)
    loss = tf.reduce_mean(tf.square(y - 1))
    return tf.train.GradientDescentOptimizer(0.1).minimize(loss), {x: np.ones(x.shape)}


class Run:
    """Three traced steps, as TensorFlow 1 logs them, and as tfprof knows them."""

    def __init__(self, build, folder):
        self.logs, self.op_log = folder / "logs", folder / "tfprof_log"
        options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE)
        config = tf.ConfigProto(device_count={"CPU": 2})
        with tf.Graph().as_default() as self.graph, tf.Session(config=config) as session:
            fetch, feeds = build()
            session.run(tf.global_variables_initializer())
            self.profiler = tf.profiler.Profiler(self.graph)
            with tf.summary.FileWriter(self.logs, self.graph) as writer:
                for step in (2, 3, 4):
                    self.last = tf.RunMetadata()
                    session.run(fetch, feeds, options, self.last)
                    writer.add_run_metadata(self.last, f"step_{step}")
                    self.profiler.add_step(step, self.last)
            log = tfprof_logger.merge_default_with_oplog(self.graph, run_meta=self.last)
            self.op_log.write_bytes(log.SerializeToString())

    def rows(self, *arguments):
        text = runhook("top", self.logs, "--format=json", "--type=.*", *arguments)
        return {row["name"]: row for row in json.loads(text)["rows"]}


BUILDS = {**GRAPHS, "convolution": convolution}


@pytest.fixture(scope="module")
def run(request, tmp_path_factory):
    made = Run(BUILDS[request.param], tmp_path_factory.mktemp(request.param))
    made.name = request.param
    yield made
    del made.profiler  # a process can have only one


def on(*names):
    return pytest.mark.parametrize("run", names, indirect=True)


def descendants(node):
    for child in node.children:
        yield child
        yield from descendants(child)


def assert_agrees(row, node, prefix, steps):
    # tfprof cuts each run to whole microseconds, and then each node's mean over the steps.
    slack = row["count"] / steps + (row["occurrence"] if steps > 1 else 0) + 1e-6
    assert abs((row["micros"] or 0) - getattr(node, f"{prefix}exec_micros")) <= slack, row["name"]
    for ours, theirs in BYTES.items():
        assert (row[ours] or 0) == getattr(node, prefix + theirs), (row["name"], ours)


@pytest.mark.parametrize("step", [3, -1])
@on(*BUILDS)
def test_times_and_bytes_agree(run, step):
    options = {**EVERYTHING, "step": step}
    choice, steps = (["--step", str(step)], 1) if step >= 0 else ([], 3)
    scopes, types = run.rows("--view=scope", *choice), run.rows("--type=_graph_node", *choice)
    by_scope = list(descendants(run.profiler.profile_name_scope(options)))
    assert {node.name for node in by_scope} ^ set(scopes) == {"_SOURCE"}
    for node in by_scope:
        assert_agrees(scopes[node.name], node, "total_", steps)
    # For a node that the graph lacks, tfprof takes the name as the type.
    by_type = descendants(run.profiler.profile_operations(options))
    by_type = [node for node in by_type if node.name in types or node.name not in scopes]
    assert {node.name for node in by_type} ^ set(types) == set()
    for node in by_type:
        assert_agrees(types[node.name], node, "", steps)
    assert run.name == "loop" or sum(node.requested_bytes for node in by_type) > 0


@on("mlp", "convolution")
def test_parameters_and_flops_agree(run):
    options = {**EVERYTHING, "step": 3, "account_type_regexes": ["_trainable_variables"]}
    rows = run.rows("--view=scope", "--op-log", run.op_log, "--type=_trainable_variables")
    theirs = {
        n.name: n.total_parameters for n in descendants(run.profiler.profile_name_scope(options))
    }
    assert {name: row["params"] for name, row in rows.items()} == theirs and max(
        theirs.values()
    ) > 0

    rows = run.rows("--view=scope", "--op-log", run.op_log, "--step=3")
    nodes = descendants(run.profiler.profile_name_scope({**EVERYTHING, "step": 3}))
    ran = [node for node in nodes if node.float_ops and node.exec_micros]
    assert ran and all(rows[node.name]["float_ops"] == node.float_ops for node in ran)

    # With no op log, ours come from the shapes.
    rows = run.rows("--view=scope", "--step=3")
    products = [node for node in ran if re.search("(MatMul|Conv2D)[^/]*$", node.name, re.I)]
    assert [rows[n.name]["float_ops"] for n in products] == [n.float_ops for n in products] != []


@on("loop")
def test_the_body_of_a_loop_has_its_types_though_the_graph_lacks_it(run):
    rows = json.loads(runhook("top", run.logs, "--format=json"))["rows"]
    assert {row["name"]: row["count"] for row in rows}["Tanh"] == 3 * 12


@on("convolution")
def test_the_code_view_has_the_op_logs_calls(run):
    rows = run.rows("--view=code", "--op-log", run.op_log)
    calls = [
        row for name, row in rows.items() if re.search(r"test_tfprof.py:\d+:convolution$", name)
    ]
    total = sum(row["total_us"] for row in run.rows("--type=_graph_node").values())
    assert len(calls) > 3 and sum(row["total_us"] for row in calls) == pytest.approx(total)


def with_gpu(graph, metadata):
    """The same run, as if each op had launched a kernel on a GPU."""
    moved = tf.RunMetadata()
    launches = moved.step_stats.dev_stats.add(device="/job:localhost/replica:0/task:0/device:GPU:0")
    kernels = moved.step_stats.dev_stats.add(device="/device:GPU:0/stream:all")
    known = {op.name for op in graph.get_operations()}
    nodes = [
        node for node in metadata.step_stats.dev_stats[0].node_stats if node.node_name in known
    ]
    for i, node in enumerate(nodes):
        for device, start, length in ((launches, 1, 5), (kernels, 10, 30)):
            device.node_stats.add(
                node_name=node.node_name,
                all_start_micros=100 * i + start,
                op_end_rel_micros=length,
                all_end_rel_micros=length,
            )
    return moved


@pytest.mark.parametrize("on_gpu", [False, True])
@on("mlp", "convolution")
def test_the_advisors_reach_the_same_findings(run, on_gpu, tmp_path):
    metadata = with_gpu(run.graph, run.last) if on_gpu else run.last
    known = {op.name for op in run.graph.get_operations()}
    for device in metadata.step_stats.dev_stats:
        # Without nanoseconds, threads and the optimizer's own nodes, of which only we make use.
        kept = [node for node in device.node_stats if node.node_name in known]
        for i, node in enumerate(kept):
            node.all_start_nanos = 0
            node.op_end_rel_micros = node.op_end_rel_micros * (1 if on_gpu else 1000) + i % 7 + 1
        del device.node_stats[:]
        device.node_stats.extend(kept)
        for node in device.node_stats:
            node.thread_id = 0
    (tmp_path / "run").write_bytes(metadata.SerializeToString())
    (tmp_path / "graph.pbtxt").write_text(str(run.graph.as_graph_def()))
    text = runhook("advise", tmp_path / "run", "--graph", tmp_path / "graph.pbtxt", "--format=json")
    ours = json.loads(text)["reports"]
    theirs = tf.profiler.advise(run.graph, metadata).checkers

    def subjects(rule):
        return [report["subject"] for report in ours if report["rule"] == rule]

    costly = "\n".join(theirs["ExpensiveOperationChecker"].reports)
    assert subjects("costly_type") == re.findall(r"operation type: (\w+)", costly) != []
    assert subjects("costly_scope") == re.findall(r"graph node: ([^,]+)", costly) != []
    operations = " ".join(theirs["OperationChecker"].reports)
    assert (
        bool(subjects("batch_norm"))
        == ("FusedBatchNorm" in operations)
        == (run.name == "convolution")
    )
    assert bool(subjects("data_format")) == ("NCHW" in operations)
    busy = [
        (f"{r['value']:.2f}", r["level"] == "warning") for r in ours if r["rule"] == "utilization"
    ]
    reports = theirs["AcceleratorUtilizationChecker"].reports
    assert busy == [(re.search(r"\d\.\d\d", r)[0], "low" in r) for r in reports]
    assert len(busy) == on_gpu


@on("mlp")
def test_pprof_and_perfetto_open_a_view(run, tmp_path):
    logs = run.logs
    rows = json.loads(runhook("top", logs, "--view=scope", "--format=json"))["rows"]
    runhook("top", logs, "--view=scope", "--format=pprof", "-o", tmp_path / "profile")
    (pprof,) = Path(sys.prefix).glob("go/pkg/tool/*/pprof")
    for kind, unit, figure, scale in (
        ("time", "ns", "total_us", 1000),
        ("bytes_per_step", "B", "bytes", 1),
    ):
        options = [f"-sample_index={kind}", f"-unit={unit}", "-nodefraction=0", "-symbolize=none"]
        command = [pprof, "-top", *options, tmp_path / "profile"]
        lines = subprocess.check_output(command, text=True).splitlines()
        cumulative = {words[5]: words[3] for words in map(str.split, lines) if len(words) == 6}
        for row in (row for row in rows if row["depth"] == 1 and row[figure]):
            assert cumulative[row["name"]] == f"{round(row[figure] * scale)}{unit}"

    runhook("top", logs, "--view=scope", "--format=timeline", "-o", tmp_path / "flames.json")
    widest = max(row["dur"] for row in Timeline(tmp_path / "flames.json").slices)
    total = sum(row["total_us"] for row in rows if row["depth"] == 1)
    assert widest == pytest.approx(1000 * total / 3, abs=len(rows))
