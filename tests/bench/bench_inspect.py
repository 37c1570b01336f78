"""`runhook inspect` on a 1 GB event file, beside TensorBoard's Python loader.

usage: bench_inspect.py FOLDER
"""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tools.library import BUILD, call, open_writer, tensor

COPIES = 100


def write_sample(folder):
    """10 MB of a typical run: ten scalars a step, and a histogram every ten steps."""
    weights = tensor(np.random.default_rng(1).normal(size=1000))
    with open_writer(folder, max_queue=1000) as writer:
        for step in range(17_000):
            for i in range(10):
                call("rh_write_scalar", writer, f"train/metric{i}", 0.5, step)
            if step % 10 == 0:
                call("rh_write_histogram", writer, "weights", weights, None, step)
    return next(folder.iterdir())


folder = Path(sys.argv[1])
sample = write_sample(folder / "sample")
large = folder / "large"
with large.open("wb") as out:
    for _ in range(COPIES):
        out.write(sample.read_bytes())

# The loader would take many minutes over the whole file, so it reads one of the copies.
start = time.perf_counter()
events = sum(1 for _ in EventFileLoader(str(sample)).Load())
peer = (time.perf_counter() - start) / events

# Under a cap on its address space, since a child's peak memory would include this process's.
start = time.perf_counter()
script = 'ulimit -v 65536 && exec "$0" inspect "$1"'
subprocess.run(
    ["bash", "-c", script, BUILD / "src/cli/runhook", large], check=True, capture_output=True
)
mine = (time.perf_counter() - start) / (events * COPIES)

size = large.stat().st_size / 1e9
print(f"{'TensorBoard Python loader, per event':52} {peer * 1e9:10.2f} ns")
title = f"inspect of {size:.2f} GB within 64 MiB, per event"
print(f"{title:52} {mine * 1e9:10.2f} ns  {peer / mine:.0f} x as fast")
print(f"  target: at least 20 times: {'met' if peer >= 20 * mine else 'MISSED'}")
