"""Our timeline beside that of TensorFlow's timeline.py, on the same real RunMetadata."""

import json
from collections import Counter
from decimal import Decimal

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.python.client import timeline as tf_timeline
from tools.board import LOADERS, serve
from tools.library import Loop, call, create, invoke
from tools.perfetto import Timeline


def mlp(devices=("/cpu:0", "/cpu:0")):
    value = x = tf.placeholder(tf.float32, [64, 256], name="x")
    for i, device in enumerate(devices * 2):
        with tf.device(device), tf.variable_scope(f"layer{i}"):
            value = tf.nn.relu(value @ tf.get_variable("weights", [256, 256]))
    halves = tf.split(value, 2)
    loss = tf.reduce_sum(halves[0] * halves[1])
    return tf.train.AdamOptimizer().minimize(loss), {x: np.ones([64, 256])}


def loop():
    x = tf.placeholder(tf.float32, [64, 64], name="x")
    _, power = tf.while_loop(lambda i, _: i < 12, lambda i, y: (i + 1, tf.tanh(y @ x)), (0, x))
    return power, {x: np.eye(64)}


GRAPHS = {"mlp": mlp, "loop": loop, "two_devices": lambda: mlp(("/cpu:0", "/cpu:1"))}


def trace(build):
    config = tf.ConfigProto(device_count={"CPU": 2})
    options = tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE, output_partition_graphs=True)
    metadata = tf.RunMetadata()
    with tf.Graph().as_default(), tf.Session(config=config) as session:
        fetch, feeds = build()
        session.run(tf.global_variables_initializer())
        session.run(fetch, feeds, options, metadata)
    return metadata.SerializeToString()


@pytest.fixture(scope="module")
def traces():
    return {name: trace(build) for name, build in GRAPHS.items()}


def our_timeline(run_metadata, path):
    profile = create("rh_profile_parse", run_metadata, len(run_metadata))
    call("rh_profile_write_timeline", profile, path, None)
    invoke("rh_profile_destroy", profile)
    return Timeline(path)


class LaneForEachOp(tf_timeline.Timeline):
    """timeline.py draws no flow within a lane, and its lanes depend on how the ops were scheduled.
    With one for each op, it draws every flow that it ever could."""

    def _assign_lanes(self):
        for device in self._step_stats.dev_stats:
            for lane, node in enumerate(device.node_stats):
                node.thread_id = lane


def their_events(run_metadata):
    stats = tf.RunMetadata.FromString(run_metadata).step_stats
    return json.loads(LaneForEachOp(stats).generate_chrome_trace_format())["traceEvents"]


def ops(events, base_micros=0):
    """What each op is, and its start and end."""
    devices = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
    found = []
    for event in events:
        if event["ph"] == "X" and event["cat"] == "Op":
            args = event["args"]
            inputs = tuple(value for key, value in args.items() if key.startswith("input"))
            start = event["ts"] + base_micros
            what = (devices[event["pid"]], event["name"], args["name"], args["op"], inputs)
            found.append((what, start, start + event["dur"]))
    return sorted(found)


def their_flows(events):
    """The tensor and the consumer of each. timeline.py writes an op's flows straight after it."""
    for event in events:
        if event["ph"] == "X":
            consumer = event["args"]["name"]
        elif event["ph"] == "t":
            yield event["name"].split(":")[0], consumer


@pytest.mark.parametrize("name", GRAPHS)
def test_the_same_ops_devices_times_and_inputs(name, traces, tmp_path):
    ours = our_timeline(traces[name], tmp_path / "timeline.json").json
    base_ns = int(ours["otherData"]["base_time_ns"])
    mine = ops(ours["traceEvents"], Decimal(base_ns) / 1000)
    theirs = ops(their_events(traces[name]))
    assert len(theirs) > 40
    assert len({what[0] for what, _, _ in theirs}) == (2 if name == "two_devices" else 1)
    assert [what for what, _, _ in mine] == [what for what, _, _ in theirs]
    # We keep the nanoseconds that TensorFlow cuts off.
    assert [(int(start), int(end)) for _, start, end in mine] == [op[1:] for op in theirs]


@pytest.mark.parametrize("name", GRAPHS)
def test_at_least_the_same_flows(name, traces, tmp_path):
    ours = our_timeline(traces[name], tmp_path / "timeline.json")
    theirs = Counter(their_flows(their_events(traces[name])))
    assert theirs.total() > 100
    # Only a loop's first turn names a producer that has yet to run, and no viewer draws that flow.
    missing = theirs - Counter(ours.flows)
    assert all(
        "next_iteration" in producer and count == 1 for (producer, _), count in missing.items()
    )
    assert missing.total() == ours.json["otherData"]["backward_flows"]


@pytest.mark.parametrize("loader", LOADERS)
def test_tensorboard_reads_back_every_field(loader, traces, tmp_path):
    for name, run_metadata in traces.items():
        with Loop(tmp_path / name) as hooked:
            hooked.replay(run_metadata)
    with serve(tmp_path, loader) as board:
        for name, run_metadata in traces.items():
            given = tf.RunMetadata.FromString(run_metadata)
            assert given.partition_graphs
            served = board.run_metadata(name, "step_1").SerializeToString()
            assert tf.RunMetadata.FromString(served) == given
