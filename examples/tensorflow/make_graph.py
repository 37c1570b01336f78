"""Writes the GraphDef that the demo trains. usage: make_graph.py FILE"""

import sys
from pathlib import Path

import tensorflow.compat.v1 as tf


def dense(name: str, inputs: tf.Tensor, width: int) -> tf.Tensor:
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [inputs.shape[1], width])
        biases = tf.get_variable("biases", [width], initializer=tf.zeros_initializer())
        return tf.nn.bias_add(tf.matmul(inputs, weights), biases)


def build() -> None:
    tf.set_random_seed(1)
    images = tf.placeholder(tf.float32, [None, 784], name="images")
    labels = tf.placeholder(tf.int32, [None], name="labels")
    hidden = tf.nn.relu(dense("layer1", images, 128), name="layer1/relu")
    hidden = tf.nn.relu(dense("layer2", hidden, 64), name="layer2/relu")
    scores = tf.identity(dense("layer3", hidden, 10), name="scores")
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=scores)
    loss = tf.reduce_mean(losses, name="loss")
    tf.train.AdamOptimizer().minimize(loss, tf.train.get_or_create_global_step(), name="train")
    tf.variables_initializer(tf.global_variables(), name="init")


if __name__ == "__main__":
    with tf.Graph().as_default() as graph:
        build()
    Path(sys.argv[1]).write_bytes(graph.as_graph_def().SerializeToString())
