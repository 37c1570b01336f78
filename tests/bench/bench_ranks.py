"""`runhook merge` and `advise` on 128 and 1,024 made-up ranks. usage: bench_ranks.py FOLDER"""

import subprocess
import sys
import time
from pathlib import Path

from tools.library import BUILD, Loop, be_quiet

STEPS, OPS = 3, 300


def write_job(logs, ranks):
    for rank in range(ranks):
        with Loop(logs, rank=rank, world_size=ranks) as loop:
            for _ in range(STEPS):
                with loop.step():
                    for i in range(OPS):
                        loop.op(f"layer{i}/matmul", 20_000 if rank == 77 else 10_000)
                    loop.op("allreduce", 100_000 + (0 if rank == 77 else 10_000 * OPS))
    return logs


def best_seconds(*arguments):
    """Under a cap of 1 GB on its address space."""
    times = []
    for _ in range(3):
        start = time.perf_counter()
        command = ["bash", "-c", 'ulimit -v 976562 && exec "$@"', "-", BUILD / "src/cli/runhook"]
        done = subprocess.run([*command, *arguments], check=True, capture_output=True, text=True)
        times.append(time.perf_counter() - start)
    assert "rank 77" in done.stdout or "Wrote steps 1 to 3" in done.stdout
    return min(times)


be_quiet()
folder = Path(sys.argv[1])
jobs = [write_job(folder / f"job{ranks}", ranks) for ranks in (128, 1024)]
for name, *options in (["merge", "--force", "-o", folder / "merged.json"], ["advise"]):
    small, large = (best_seconds(name, job, *options) for job in jobs)
    title = f"{name} of 1,024 ranks within 1 GB"
    print(f"{title:52} {large:10.2f} s   {large / small:.1f} x 128 ranks")
