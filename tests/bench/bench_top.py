"""`runhook top` on 100,000 ops and on a million, each with a name and an input of its own.

usage: bench_top.py FOLDER
"""

import subprocess
import sys
import time
from pathlib import Path

from tools.library import BUILD, Loop, be_quiet


def write_capture(folder, ops):
    with Loop(folder, max_spans=2 * ops) as loop, loop.step():
        name = "input"
        for i in range(ops):
            name, before = f"block{i // 1000}/layer{i // 10 % 100}/op{i % 10}", name
            loop.op(name, 1000 + i % 977, [before], size=4096, op_type=f"Type{i % 50}")
    return next(folder.glob("*tfevents*"))


def best_seconds(*arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        subprocess.run([BUILD / "src/cli/runhook", *arguments], check=True, capture_output=True)
        times.append(time.perf_counter() - start)
    return min(times)


be_quiet()
files = [write_capture(Path(sys.argv[1]) / f"top{ops}", ops) for ops in (100_000, 1_000_000)]
for view in ("op", "scope", "graph", "code"):
    small, large = (best_seconds("top", file, "--view", view) for file in files)
    print(
        f"{f'top --view {view}, a million ops':52} {large:10.2f} s   {large / small:.1f} x 100,000"
    )
    print(f"  target: under 3 s: {'met' if large < 3 else 'MISSED'}")
