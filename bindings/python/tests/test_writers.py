"""Summaries from whatever holds numbers."""

import array
import ctypes
import gc

import ml_dtypes
import numpy as np
import pytest
import runhook as rh
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

GRID = np.arange(24).reshape(4, 6)
RECORDS = np.array([(1, 2.5), (3, 4.5)], dtype="i1,f4")
VALUES = [
    *(
        (GRID.astype(kind), kind)
        for kind in ["int8", "uint16", "int64", "float16", "float32", "complex128", "bool"]
    ),
    (GRID.astype(ml_dtypes.bfloat16), "bfloat16"),
    (GRID.T[::-2], "int64"),
    (np.broadcast_to(np.float32(1), (2, 2)), "float32"),
    (RECORDS["f1"], "float32"),
    (np.float32(2.5), "float32"),
    (np.array(7, "u1"), "uint8"),
    (np.zeros((0, 2)), "float64"),
    (array.array("h", [1, -2]), "int16"),
    (memoryview(bytearray(range(8))).cast("B", (2, 4)), "uint8"),
    ((ctypes.c_double * 2)(1, 2), "float64"),
    ([[1, 2], [3, 4]], "int64"),
    ([1, 2.5], "float64"),
    (True, "bool"),
]


@pytest.mark.parametrize(("value", "dtype"), VALUES)
def test_a_tensor_arrives_as_it_was(value, dtype):
    with rh.FakeWriter() as fake:
        fake.tensor("t", value, 1)
        tensor = fake.records()[0].tensor
    expected = np.asarray(value)
    assert (tensor.dtype, tensor.shape, tensor.values()) == (
        dtype,
        expected.shape,
        expected.ravel().tolist(),
    )


def test_what_is_no_tensor():
    with rh.FakeWriter() as fake:
        for value in (
            RECORDS,
            [[1], [2, 3]],
            None,
            rh.Tensor("int32", (2,), b"1234"),
        ):
            with pytest.raises((TypeError, ValueError)):
                fake.histogram("h", value, 1)
        with pytest.raises(OverflowError):
            fake.scalar("s", 1, 2**64)
        with pytest.raises(ValueError, match="NUL"):
            fake.scalar("a\0b", 1, 1)
        with pytest.raises(rh.Error, match="negative") as caught:
            fake.scalar("s", 1, -1)
        assert caught.value.code == "INVALID_ARGUMENT" and fake.records() == []


def test_tensorboard_reads_every_kind(tmp_path):
    with rh.FileWriter(tmp_path, max_queue=100) as writer:
        writer.scalar("loss", np.float32(0.25), np.int64(3))
        writer.histogram("weights", GRID, 3, buckets=4)
        writer.image("picture", np.zeros((5, 7, 3), "u1"), 3)
        writer.audio("sound", array.array("f", [0, 1]), 3, sample_rate=8000)
        writer.text("note", "é", 3)
        writer.tensor("table", [["a", b"b\0"]], 3, plugin_name="text")
    events = EventAccumulator(str(tmp_path)).Reload()
    assert [(event.step, event.value) for event in events.Scalars("loss")] == [(3, 0.25)]
    assert events.Tags()["tensors"] == ["weights", "picture", "sound", "note", "table"]
    assert events.Tensors("table")[0].tensor_proto.string_val == [b"a", b"b\0"]
    assert len(list(rh.read_records(next(tmp_path.iterdir())))) == 7


@pytest.mark.parametrize(
    "value, dtype, values",
    [
        (np.array([1.5, -2], ">f4"), "float32", [1.5, -2]),
        (np.array([1 + 2j], ">c16"), "complex128", [1 + 2j]),
        ([np.arange(2), np.arange(2)], "int64", [0, 1, 0, 1]),
        ([np.int64(2**60 + 1)], "int64", [2**60 + 1]),
        (np.array(["a", "é"]), "string", [b"a", "é".encode()]),
    ],
)
def test_unusual_arrays(value, dtype, values):
    class Keep(rh.CustomWriter):
        def __init__(self, kept):
            self.kept = kept

        def on_record(self, record):
            self.kept.append((record.tensor.dtype, record.tensor.values()))

    with Keep([]) as writer:
        writer.tensor("t", value, 1)
    assert writer.kept == [(dtype, values)]


def test_a_writer_that_is_dropped_is_flushed(tmp_path):
    rh.FileWriter(tmp_path, max_queue=100).scalar("queued", 1, 1)
    gc.collect()
    (events,) = tmp_path.iterdir()
    assert "queued" in [record.tag for record in rh.read_records(events)]
