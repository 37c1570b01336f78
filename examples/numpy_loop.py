"""Profiles a NumPy training loop: a perceptron that learns to tell three spirals apart.

usage: numpy_loop.py [LOGS]
"""

import sys
from typing import Any

import numpy as np
import runhook as rh

Array = np.ndarray[Any, Any]
STEPS, POINTS, HIDDEN, CLASSES = 1500, 600, 128, 3


def spirals(random: np.random.Generator) -> tuple[Array, Array]:
    labels = random.integers(CLASSES, size=POINTS)
    radius = random.uniform(0.1, 1, POINTS)
    angle = 2 * np.pi * labels / CLASSES + 4 * radius + random.normal(0, 0.15, POINTS)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), np.ones(POINTS)], 1), labels


def product(session: rh.Session, name: str, left: Array, right: Array, *inputs: str) -> Array:
    with session.span(name, "MatMul") as span:
        result: Array = left @ right
        span.describe(inputs=inputs, outputs=[result], flops=2 * result.size * len(right))
    return result


def train_step(session: rh.Session, weights: list[Array], points: Array, labels: Array) -> float:
    """Returns the accuracy."""
    with session.span("forward"):
        hidden = np.maximum(product(session, "hidden", points, weights[0]), 0)
        scores = product(session, "scores", hidden, weights[1], "hidden")
    with session.span("loss", "SoftmaxCrossEntropy") as span:
        errors = np.exp(scores - scores.max(1, keepdims=True))
        errors /= errors.sum(1, keepdims=True)
        session.publish("loss", -np.log(errors[range(POINTS), labels]).mean())
        errors[range(POINTS), labels] -= 1
        span.describe(inputs=["forward/scores"], outputs=[errors])
    with session.span("backward"):
        inner = product(session, "hidden", errors, weights[1].T, "loss") * (hidden > 0)
        weights[1] -= product(session, "weights1", hidden.T, errors, "loss") / POINTS
        weights[0] -= product(session, "weights0", points.T, inner, "hidden") / POINTS
    return float((scores.argmax(1) == labels).mean())


def main(logs: str) -> None:
    random = np.random.default_rng(1)
    weights = [random.normal(0, 1, (3, HIDDEN)), random.normal(0, 0.1, (HIDDEN, CLASSES))]
    hooks: list[rh.AnyHook] = [
        rh.ProfilerHook(logs, save_steps=500, show_memory=True, report_at_end=True),
        rh.SummarySaverHook(["loss"], save_steps=10, output_dir=logs),
        rh.NanTensorHook(),
        rh.StopAtStepHook(STEPS),
    ]
    with rh.Session(hooks) as session, rh.FileWriter(logs) as writer:
        while not session.should_stop:
            with session.step():
                accuracy = train_step(session, weights, *spirals(random))
            if session.global_step % 250 == 0:
                writer.histogram("weights", weights[1], session.global_step)
                print(f"step {session.global_step:4}: accuracy {accuracy:.1%} on new points")
    print(f"\nOpen {logs}/timeline-501.json at https://ui.perfetto.dev")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "logs/python")
