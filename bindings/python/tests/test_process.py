"""Exit, fork, threads and Ctrl-C, each in an interpreter of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import runhook as rh


@pytest.fixture
def run(tmp_path):
    def run(program):
        environment = os.environ | {"PYTHONPATH": str(Path(rh.__file__).parents[1])}
        command = [sys.executable, "-c", f"import os, signal, threading, runhook as rh\n{program}"]
        done = subprocess.run(
            command, capture_output=True, text=True, env=environment, cwd=tmp_path, timeout=120
        )
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
        return done.stdout

    return run


def test_exit_saves_what_is_queued(run, tmp_path):
    output = run("""
class Goodbye(rh.Hook):
    def end(self, session):
        writer.scalar("last", 1, session.global_step)
writer = rh.FileWriter("logs", max_queue=100)
session = rh.Session([rh.ProfilerHook("logs", 1, background=True), Goodbye()])
with session.step():
    writer.scalar("queued", 1, 1)
""")
    (events,) = tmp_path.glob("logs/events.*")
    assert {record.tag for record in rh.read_records(events)} >= {"queued", "last", "step_1"}
    assert (tmp_path / "logs/timeline-1.json").exists() and not output


def test_the_export_thread_may_ask_a_session_that_is_closing(run):
    output = run("""
closing = threading.Event()
class Slow(rh.CustomWriter):
    def on_record(self, record):
        closing.wait()
        print(session.global_step, session.rank, session.should_stop)
class Announce(rh.Hook):
    def end(self, session):
        closing.set()
writer = Slow()
with rh.Session([Announce(), rh.ProfilerHook("l", 1, writer=writer, background=True)]) as session:
    with session.step():
        pass
""")
    assert set(output.splitlines()) == {"1 0 True"}


def test_a_child_can_close_what_another_thread_was_using(run):
    output = run("""
inside, forked = threading.Event(), threading.Event()
class Stuck(rh.CustomWriter):
    def on_record(self, record):
        inside.set()
        forked.wait()
writer = Stuck()
threading.Thread(target=writer.scalar, args=("x", 1, 1)).start()
inside.wait()
if os.fork() == 0:
    signal.alarm(20)
    writer.close()
    os._exit(0)
forked.set()
print(os.wait()[1])
""")
    assert output == "0\n"


def test_a_session_goes_on_and_closes_after_any_interruption(run):
    output = run("""
import random
class Count(rh.Hook):
    ends = 0
    def before_run(self, run): pass
    def end(self, session): self.ends += 1
signal.signal(signal.SIGALRM, signal.default_int_handler)
random.seed(1)
hook = Count()
for _ in range(100):
    with rh.Session([hook]) as session, rh.FakeWriter() as writer:
        session.start()
        for _ in range(10):
            try:
                signal.setitimer(signal.ITIMER_REAL, random.uniform(1e-5, 3e-4))
                while True:
                    with session.step():
                        writer.scalar("x", 1, 1)
            except KeyboardInterrupt:
                pass
print(hook.ends)
""")
    assert output == "100\n"
