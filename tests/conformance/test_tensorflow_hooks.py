"""One graph under TensorFlow's Python hooks, and under ours on the libtensorflow backend."""

import random
import re
import subprocess
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from tensorflow.core.profiler import tfprof_log_pb2
from tensorflow.python.training import basic_session_run_hooks, training_util
from tools.library import BUILD, Loop, call, struct


def build():
    start = tf.placeholder(tf.int64, [], name="start")
    step = tf.train.get_or_create_global_step()
    training_util._get_or_create_global_step_read()
    weights = tf.get_variable("weights", initializer=[1.0, -2.0, 3.0, 0.5])
    outputs = weights * [0.5, 1.0, 1.5, 2.0]
    loss = tf.reduce_sum((outputs - 1) ** 2, name="loss")
    both = [tf.summary.scalar("curve", loss), tf.summary.histogram("outputs", outputs)]
    tf.identity(tf.summary.merge(both), name="summaries")
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.01).minimize(loss)]):
        # With this, the step that TensorFlow's hooks fetch is not subject to a race.
        tf.group(training_util._increment_global_step(1), name="train")
    with tf.control_dependencies([tf.global_variables_initializer()]):
        tf.group(tf.assign(step, start), name="set_up")


class SaverHookFromTheFirstRun(tf.train.CheckpointSaverHook):
    """Without TensorFlow 2's checkpoint before the first run, which we leave out on purpose."""

    def after_create_session(self, session, coord):
        pass


def run_theirs(logs, plan, monkeypatch, saver_hook=SaverHookFromTheFirstRun):
    now = [1.7e9]
    lines = []
    clock = SimpleNamespace(time=lambda: now[0])
    log = SimpleNamespace(info=lambda pattern, *values: lines.append(pattern % values))
    monkeypatch.setattr(basic_session_run_hooks, "time", clock)
    monkeypatch.setattr(basic_session_run_hooks, "logging", log)
    with tf.Graph().as_default() as graph:
        build()
        (logs.parent / "graph.pb").write_bytes(graph.as_graph_def().SerializeToString())
        saver = tf.train.Saver(max_to_keep=3)
        hooks = [
            tf.train.StepCounterHook(plan["counter"], output_dir=str(logs)),
            tf.train.SummarySaverHook(
                plan["summary"],
                output_dir=str(logs),
                summary_op=graph.get_tensor_by_name("summaries:0"),
            ),
            tf.train.LoggingTensorHook({"loss": "loss"}, plan["logging"]),
            tf.train.StopAtStepHook(num_steps=plan["steps"]),
            saver_hook(str(logs), save_steps=plan["checkpoint"], saver=saver),
            tf.train.ProfilerHook(plan["profiler"], output_dir=str(logs)),
        ]
        scaffold = tf.train.Scaffold(
            graph.get_operation_by_name("set_up"), {"start:0": plan["start"]}, saver=saver
        )
        with tf.train.SingularMonitoredSession(hooks, scaffold) as session:
            while not session.should_stop():
                session.run("train")
                now[0] += 0.25
            lines.append(f"stopped at {session.raw_session().run(tf.train.get_global_step())}")
    tf.summary.FileWriterCache.clear()
    return "\n".join(lines)


def run_ours(logs, plan):
    command = [BUILD / "tests/conformance/hooked_run", logs.parent / "graph.pb", logs]
    done = subprocess.run(command + [str(n) for n in plan.values()], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def outcome(logs, output):
    """All that the hooks did, as TensorFlow reads it."""
    found = defaultdict(list)
    for path in sorted(logs.glob("events.out.tfevents.*")):
        for event in tf.train.summary_iterator(str(path)):
            for value in event.summary.value:
                found[value.tag].append((event.step, value.SerializeToString()))
            if event.HasField("session_log"):
                found[tf.SessionLog.SessionStatus.Name(event.session_log.status)].append(event.step)
            if event.HasField("tagged_run_metadata"):
                found["run metadata"].append((event.step, event.tagged_run_metadata.tag))
    found["START"] = sorted(set(found["START"]))
    found["timelines"] = sorted(path.name for path in logs.glob("timeline-*"))
    for path in tf.train.get_checkpoint_state(str(logs)).all_model_checkpoint_paths:
        values = [
            tf.train.load_variable(path, name).tolist() for name in ("global_step", "weights")
        ]
        found["kept"].append(values)
    logged = re.findall(r"^loss = (\S+)( \(.*\))?$", output, re.MULTILINE)
    found["logged"] = [(np.float32(loss), elapsed) for loss, elapsed in logged]
    found["stop"] = re.findall(r"stopped at (\d+)", output)
    return dict(found)


def make_plan(seed):
    rng = random.Random(seed)
    plan = {"start": rng.choice([0, rng.randrange(1, 10**6)]), "steps": rng.randrange(20, 45)}
    hooks = ("counter", "summary", "logging", "checkpoint", "profiler")
    return plan | {hook: rng.randrange(1, 12) for hook in hooks}


@pytest.mark.parametrize("seed", range(8))
def test_the_hooks_fire_at_the_same_steps_with_the_same_values(seed, tmp_path, monkeypatch):
    plan = make_plan(seed)
    theirs = outcome(tmp_path / "theirs", run_theirs(tmp_path / "theirs", plan, monkeypatch))
    ours = outcome(tmp_path / "ours", run_ours(tmp_path / "ours", plan))
    assert len(theirs) == 10 and all(theirs.values())
    assert ours == theirs


def test_we_resume_from_tensorflows_checkpoints_and_leave_them_be(tmp_path, monkeypatch):
    plan = make_plan(0) | {"start": 10, "steps": 9, "checkpoint": 4}
    logs = tmp_path / "shared"
    theirs = outcome(logs, run_theirs(logs, plan, monkeypatch, tf.train.CheckpointSaverHook))
    assert theirs["CHECKPOINT"] == [10, 14, 18, 19]
    files = set(logs.glob("model.ckpt*"))

    resumed = outcome(logs, run_ours(logs, plan | {"start": -1}))
    unbroken = outcome(tmp_path / "whole", run_ours(tmp_path / "whole", plan | {"steps": 18}))
    assert resumed["kept"][-1] == unbroken["kept"][-1] and resumed["kept"][-1][0] == 28
    assert files == set(logs.glob("model.ckpt*"))
    assert tf.train.latest_checkpoint(str(logs)) == str(logs / "ckpt-28" / "model")


def test_tensorflow_reads_what_metadata_capture_wrote(tmp_path):
    options = struct("size:size output_dir:str step:i64")(output_dir=bytes(tmp_path), step=0)
    with Loop(tmp_path / "other") as loop:
        call("rh_add_metadata_capture_hook", loop.session, options)
        with loop.step():
            loop.op("matmul", 5000, flops=64)
    (device,) = tf.RunMetadata.FromString((tmp_path / "run_meta").read_bytes()).step_stats.dev_stats
    assert [node.op_end_rel_micros for node in device.node_stats] == [5]
    log = tfprof_log_pb2.OpLogProto.FromString((tmp_path / "tfprof_log").read_bytes())
    assert [(entry.name, entry.float_ops) for entry in log.log_entries] == [("matmul", 64)]
