"""Input past each stated limit, for a command that has little memory, CPU time and stack."""

import gzip
import struct
import subprocess

import pytest
from tensorboardX.record_writer import masked_crc32c
from test_tensorflow_timeline import mlp, trace
from tools.library import BUILD

MIB = 1 << 20
VERSION = b"\x1a\x0dbrain.Event:2"


def confined(*arguments, memory_mib=64):
    script = f'ulimit -s 128 -v {memory_mib * 1024} -t 20 && exec "$@"'
    command = ["bash", "-c", script, "-", BUILD / "src/cli/runhook", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def header(length):
    packed = struct.pack("<Q", length)
    return packed + struct.pack("<I", masked_crc32c(packed))


def record(data):
    return header(len(data)) + data + struct.pack("<I", masked_crc32c(data))


def nested(tags, depth):
    """Fields with these tags, in turn, inside each other."""
    data = b""
    for level in reversed(range(depth)):
        size = len(data)
        length = bytes([size & 127 | 128, size >> 7 & 127 | 128, size >> 14])
        data = bytes([tags[level % len(tags)]]) + length + data
    return data


@pytest.mark.parametrize(
    "contents, words",
    [
        (record(VERSION) + header(3 << 30) + b"x" * 99, "2 GiB"),
        (record(VERSION) + header(2**64 - 1), "2 GiB"),
        (b"step_stats {" + b" a {" * MIB, "nested more than 100 deep"),
        (b"step_stats { a: " + b"[ { a: " * MIB, "nested more than 100 deep"),
    ],
    ids=["record", "largest record", "braces", "lists"],
)
def test_it_is_refused_with_the_limit(contents, words, tmp_path):
    (tmp_path / "input").write_bytes(contents)
    done = confined("inspect", tmp_path / "input")
    assert done.returncode > 0 and words in done.stdout + done.stderr


def test_a_length_that_the_file_does_not_bear_out_takes_no_memory(tmp_path):
    (tmp_path / "input").write_bytes(record(VERSION) + header(2000 * MIB) + b"x" * 99)
    done = confined("inspect", tmp_path / "input")
    assert "unfinished" in done.stdout + done.stderr


@pytest.mark.parametrize("memory_mib, words", [(64, "out of memory"), (1200, "1 GiB")])
def test_a_gzip_bomb(memory_mib, words, tmp_path):
    bomb = gzip.compress(b"step_stats {") + gzip.compress(b" " * 16 * MIB) * 6400  # 100 GiB
    (tmp_path / "input").write_bytes(bomb)
    done = confined("inspect", tmp_path / "input", memory_mib=memory_mib)
    assert done.returncode > 0 and words in done.stdout + done.stderr


@pytest.mark.parametrize("tags", [b"\x0a", b"\x0a\x12", b"\x22\x0a\x2a\x12\x52\x12", b"\x0b"])
def test_deep_binary_messages_do_not_overflow_the_stack(tags, tmp_path):
    (tmp_path / "raw").write_bytes(nested(tags, 20_000))
    (tmp_path / "events.out.tfevents.1").write_bytes(record(VERSION) + record(nested(tags, 20_000)))
    for path in tmp_path.iterdir():
        done = confined("top", path)
        assert done.returncode >= 0 and (done.stdout or "runhook: " in done.stderr)


@pytest.mark.parametrize("view", ["op", "scope", "graph", "code"])
def test_long_chains_and_deep_scopes_do_not_either(view, tmp_path):
    nodes = [(f"n{i}", f"n{i - 1}") for i in range(20_000)] + [("a/" * 2000 + "deep", "n1")]
    text = "".join(
        f'node_stats {{ node_name: "{name}" timeline_label: "{name} = Op({source})" '
        f"all_start_micros: {i + 1} all_end_rel_micros: 1 op_end_rel_micros: 1 }}"
        for i, (name, source) in enumerate(nodes)
    )
    (tmp_path / "input").write_text(f'step_stats {{ dev_stats {{ device: "/cpu:0" {text} }} }}')
    done = confined("top", tmp_path / "input", "--view", view, "--format", "json", memory_mib=256)
    assert done.returncode == 0 and '"rows"' in done.stdout, done.stderr


@pytest.mark.parametrize("command", ["inspect", "advise", "timeline -o", "diff"])
def test_real_work_fits_too(command, tmp_path):
    (tmp_path / "input").write_bytes(trace(mlp))
    last = {"timeline -o": [tmp_path / "out.json"], "diff": [tmp_path / "input"]}.get(command, [])
    name, *options = command.split()
    done = confined(name, tmp_path / "input", *options, *last)
    assert done.returncode == 0, done.stderr
