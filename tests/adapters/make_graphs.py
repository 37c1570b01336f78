"""Writes the graphs for the libtensorflow backend's tests and benchmark into a folder."""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf


def stateless():
    a, b, c = (tf.placeholder(tf.float64, [], name=name) for name in "abc")
    tf.add(a + b, c, name="sum")
    matrix = tf.placeholder(tf.float32, [None, 2], name="matrix")
    tf.identity(matrix, name="same")
    tf.reduce_sum(matrix, axis=1, name="row_sums")
    tf.split(matrix, 2, axis=1, name="columns")
    tf.cast(tf.placeholder(tf.bfloat16, name="half"), tf.float16, name="other_half")
    words = tf.placeholder(tf.string, [None], name="words")
    tf.identity(words, name="same_words")
    tf.strings.length(words, name="lengths")
    tf.check_numerics(a / b, "division went wrong", name="checked")
    tf.identity(tf.data.make_one_shot_iterator(tf.data.Dataset.range(2)).get_next(), name="next")
    tf.FIFOQueue(1, tf.float32, name="queue").dequeue(name="never")


def training():
    step = tf.train.get_or_create_global_step()
    x = tf.placeholder(tf.float32, [4], name="x")
    weights = tf.get_variable("weights", initializer=[1.0, 2.0, 3.0, 4.0])
    loss = tf.reduce_sum((x * weights) ** 2, name="loss")
    tf.train.GradientDescentOptimizer(0.001).minimize(loss, step, name="train")
    tf.group(tf.assign(weights, x), name="set_weights")
    tf.group(tf.assign(step, tf.placeholder(tf.int64, [], name="new_step")), name="set_step")
    flag = tf.placeholder(tf.bool, [], name="flag")
    tf.group(tf.cond(flag, lambda: tf.group(tf.assign_add(step, 7)), tf.no_op), name="maybe_step")
    _, taken = tf.raw_ops.Switch(data=tf.constant(1, tf.int64), pred=flag)
    tf.group(tf.assign_add(step, taken), name="dead_step")
    large = tf.get_variable("large", initializer=tf.zeros([100]))
    tf.group(tf.assign_add(large, tf.ones([100])), name="grow")
    notes = tf.get_variable("notes", initializer=[""])
    tf.group(tf.scatter_update(notes, [0], tf.placeholder(tf.string, [1], name="note")), name="jot")
    tf.variables_initializer(tf.global_variables(), name="init")


def misplaced():
    tf.constant(7, tf.int64, name="global_step")
    with tf.device("/device:GPU:9"):
        tf.identity(tf.random.uniform([]), name="noisy")


def write(name, build):
    with tf.Graph().as_default() as graph:
        build()
    (folder / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())


folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
write("stateless", stateless)
write("misplaced", misplaced)
write("resource", training)
tf.disable_resource_variables()
tf.disable_control_flow_v2()
write("reference", training)
tf.enable_resource_variables()
write("resource_old_cond", training)
