"""runhook beside other loggers, in one process. usage: bench_peers.py FOLDER"""

import statistics
import sys
import time
from pathlib import Path

import numpy as np
from tensorboardX import SummaryWriter
from tools.library import call, open_writer, tensor


def median_ms(works, rounds):
    times = [[] for _ in works]
    for step in range(rounds):
        for work, kept in zip(works, times, strict=True):
            time.sleep(0.15)  # or the threads that the last work left running would be timed too
            start = time.perf_counter()
            work(step)
            kept.append(1000 * (time.perf_counter() - start))
    return [statistics.median(kept) for kept in times]


folder = Path(sys.argv[1])
values = np.random.default_rng(1).normal(size=1_000_000).astype(np.float32)
with open_writer(folder / "ours") as ours, SummaryWriter(folder / "theirs") as theirs:
    view = tensor(values)
    peer, mine = median_ms(
        [
            lambda step: theirs.add_histogram("h", values, step),
            lambda step: call("rh_write_histogram", ours, "h", view, None, step),
        ],
        rounds=31,
    )
print(f"{'histogram of a million floats, tensorboardX':52} {peer:10.2f} ms")
print(f"{'histogram of a million floats':52} {mine:10.2f} ms  {mine / peer:5.3f} x tensorboardX")
print(f"  target: the ratio is at most 0.1: {'met' if mine <= peer / 10 else 'MISSED'}")
