"""A real TensorBoard server on loopback."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf import text_format
from tensorboard.compat.proto import config_pb2, graph_pb2

LOADERS = ("rust", "python")
T = TypeVar("T")


def wait_for(probe: Callable[[], T | None], what: str, seconds: float = 90) -> T:
    """Returns the first true result. While TensorBoard loads, it answers with HTTP errors."""
    deadline = time.monotonic() + seconds
    failure = None
    while time.monotonic() < deadline:
        try:
            if result := probe():
                return result
        except urllib.error.URLError as error:
            failure = error
        time.sleep(0.1)
    raise AssertionError(f"gave up waiting for {what} ({failure})")


class Board:
    def __init__(self, url: str) -> None:
        self.url = url
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def get(self, path: str, **parameters: str) -> bytes:
        query = urllib.parse.urlencode(parameters)
        url = f"{self.url}data/{path}{'?' if query else ''}{query}"
        with self._opener.open(url, timeout=60) as reply:
            return bytes(reply.read())

    def json(self, path: str, **parameters: str) -> Any:
        return json.loads(self.get(path, **parameters))

    def scalars(self, run: str, tag: str) -> list[tuple[int, float]]:
        points = self.json("plugin/scalars/scalars", run=run, tag=tag)
        return [(step, value) for _, step, value in points]

    def wait_for_scalar(self, run: str, tag: str, point: tuple[int, float] | int) -> None:
        """Waits until the curve ends at a step, or at a step and a value."""

        def has_arrived() -> bool:
            return any(point in (last, last[0]) for last in self.scalars(run, tag)[-1:])

        wait_for(has_arrived, f"{tag} of {run} to reach {point}")

    def graph(self, run: str, **parameters: str) -> Any:
        text = wait_for(lambda: self.get("plugin/graphs/graph", run=run, **parameters), "a graph")
        return text_format.Parse(text, graph_pb2.GraphDef())

    def profile_tags(self, run: str) -> set[str]:
        tags = self.json("plugin/graphs/info").get(run, {"tags": {}})["tags"]
        return {tag for tag, info in tags.items() if info["profile"]}

    def run_metadata(self, run: str, tag: str) -> Any:
        text = wait_for(lambda: self.get("plugin/graphs/run_metadata", run=run, tag=tag), tag)
        return text_format.Parse(text, config_pb2.RunMetadata())


@contextmanager
def serve(logs: Path, loader: str) -> Iterator[Board]:
    command = [sys.executable, "-m", "tensorboard.main", f"--logdir={logs}"]
    command += ["--host=127.0.0.1", "--port=0", "--samples_per_plugin=scalars=100000"]
    command += [f"--load_fast={'true' if loader == 'rust' else 'false'}"]
    with tempfile.NamedTemporaryFile() as output:
        # In a group of its own, which takes in the Rust loader's process too.
        server = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)

        def find_url() -> re.Match[str] | None:
            text = Path(output.name).read_text()
            assert server.poll() is None, text
            return re.search(r"http://127\.0\.0\.1:\d+/", text)

        try:
            board = Board(wait_for(find_url, "TensorBoard to start")[0])
            environment = wait_for(lambda: board.json("environment"), "TensorBoard to answer")
            assert ("Grpc" in environment["debug"]["data_provider"]) == (loader == "rust")
            yield board
        finally:
            if server.poll() is None:
                os.killpg(server.pid, signal.SIGKILL)
            server.wait()
