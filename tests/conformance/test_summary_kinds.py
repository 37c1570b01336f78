"""Every kind of summary, served by both of TensorBoard's loaders and decoded by others' code."""

import io
import wave

import ml_dtypes
import numpy as np
import pytest
import tensorflow.compat.v1 as tf
from PIL import Image
from tensorboard.plugins.histogram import summary_v2 as histogram_v2
from tools.board import LOADERS, serve, wait_for
from tools.browser import open_graphs
from tools.library import Loop, call, open_writer, struct, tensor

RNG = np.random.default_rng(1)
REAL_TYPES = [np.bool_, ml_dtypes.bfloat16, np.float16, np.float32, np.float64]
REAL_TYPES += [np.dtype(f"{kind}{size}").type for kind in "iu" for size in (1, 2, 4, 8)]
SAMPLES = {
    np.dtype(kind).name: RNG.uniform(0, 100, (40, 60)).astype(kind)[::-1, ::2].T
    for kind in REAL_TYPES
}
PICTURES = {
    channels: RNG.integers(0, 256, (4, 9, 13, channels), np.uint8) for channels in (1, 2, 3, 4)
}
FLOATS = RNG.normal(size=(2, 3, 8, 6)).astype(np.float32).transpose(0, 2, 3, 1)
FLOATS[0] = abs(FLOATS[0])
FLOATS[1, 2, 3, 1] = np.nan
SOUND = RNG.uniform(-1.2, 1.2, (2, 500, 2)).astype(np.float32)

audio_options = struct("size:size description:str sample_rate:i64")
metadata = struct("size:size description:str display_name:str plugin_name:str")


def tensorflow_1(make):
    with tf.Graph().as_default(), tf.Session() as session:
        return session.run(make())


def write_all(writer):
    for name, values in SAMPLES.items():
        call("rh_write_histogram", writer, name, tensor(values), None, 1)
        call(
            "rh_write_tensor",
            writer,
            f"raw/{name}",
            tensor(values),
            metadata(plugin_name=b"mine"),
            1,
        )
    for name, values in (("odd", [1, np.nan, np.inf]), ("empty", []), ("same", [2.0] * 9)):
        call("rh_write_histogram", writer, name, tensor(np.array(values)), None, 1)
    for channels, pictures in PICTURES.items():
        call("rh_write_image", writer, f"picture{channels}", tensor(pictures), None, 1)
    call("rh_write_image", writer, "floats", tensor(FLOATS), None, 1)
    call("rh_write_audio", writer, "sound", tensor(SOUND), audio_options(sample_rate=22050), 1)
    call("rh_write_text", writer, "note", b"**bold** \xc3\xa9 <script>\xff", 1)
    scalars = metadata(plugin_name=b"scalars", description=b"about it")
    call("rh_write_tensor", writer, "from_tensor", tensor(np.array([7])), scalars, 1)

    summary = tensorflow_1(
        lambda: tf.summary.merge(
            [tf.summary.scalar("old", 3.0), tf.summary.histogram("older", [1.0, 2.0])]
        )
    )
    call("rh_write_summary", writer, summary, len(summary), 2)
    event = tf.Event(wall_time=12.5, step=3, summary={"value": [{"tag": "old", "simple_value": 4}]})
    call("rh_write_event", writer, event.SerializeToString(), event.ByteSize())
    graph = {"node": [{"name": "inside", "op": "NoOp"}]}
    meta = tf.MetaGraphDef(graph_def=graph).SerializeToString()
    call("rh_write_meta_graph", writer, meta, len(meta))
    run = tf.RunMetadata(function_graphs=[{"pre_optimization_graph": graph}], step_stats={})
    call(
        "rh_write_graph_run_metadata",
        writer,
        "only_graph",
        run.SerializeToString(),
        run.ByteSize(),
        1,
        1,
    )


@pytest.fixture(scope="module")
def logs(tmp_path_factory):
    root = tmp_path_factory.mktemp("kinds")
    with open_writer(root / "all") as writer, Loop(root / "unused") as loop:
        write_all(writer)
        call("rh_trace_on", loop.tracer)
        loop.op("quick", 1000)
        loop.op("slow", 90000, ["quick"])
        call("rh_trace_export", loop.tracer, writer, "by_hand", None, 1)
        call("rh_write_scalar", writer, "done", 1.0, 1)
    return root


@pytest.fixture(scope="module", params=LOADERS)
def board(request, logs):
    with serve(logs, request.param) as board:
        board.wait_for_scalar("all", "done", 1)
        yield board


def buckets(board, tag):
    ((_, _, rows),) = board.json("plugin/histograms/histograms", run="all", tag=tag)
    return np.array(rows)


def images(board, tag):
    count = board.json("plugin/images/tags")["all"][tag]["samples"]
    for sample in range(count):
        (entry,) = board.json("plugin/images/images", run="all", tag=tag, sample=str(sample))
        yield decode(board.get(f"plugin/images/individualImage?{entry['query']}"))


def decode(png):
    return np.atleast_3d(np.array(Image.open(io.BytesIO(png))))


def test_histograms_of_every_dtype_have_tensorflows_buckets(board):
    for name, values in SAMPLES.items():
        expected = tf.make_ndarray(
            histogram_v2.histogram_pb("h", values.astype(float)).value[0].tensor
        )
        np.testing.assert_allclose(buckets(board, name), expected, rtol=1e-12, err_msg=name)
    for tag, total in (("odd", 1), ("empty", 0), ("same", 9), ("older", 2)):
        assert np.isfinite(buckets(board, tag)).all() and buckets(board, tag)[:, 2].sum() == total


def test_images_decode_to_what_was_written(board):
    for channels, pictures in PICTURES.items():
        np.testing.assert_array_equal(list(images(board, f"picture{channels}")), pictures[:3])


def test_floats_are_scaled_as_by_tensorflow_1(board):
    summary = tf.Summary.FromString(tensorflow_1(lambda: tf.summary.image("floats", FLOATS)))
    expected = [decode(value.image.encoded_image_string) for value in summary.value]
    served = np.array(list(images(board, "floats")), int)
    assert served[1, 2, 3].tolist() == [255, 0, 0]
    # TensorFlow rounds in float32, so a value on the edge between two levels may fall either way.
    assert abs(served - expected).max() <= 1 and (served != expected).sum() <= 2


def test_audio_decodes_to_what_was_written(board):
    for sample, clip in enumerate(SOUND):
        (entry,) = board.json("plugin/audio/audio", run="all", tag="sound", sample=str(sample))
        assert entry["contentType"] == "audio/wav"
        data = board.get(f"plugin/audio/individualAudio?{entry['query']}")
        with wave.open(io.BytesIO(data)) as wav:
            assert (wav.getframerate(), wav.getnchannels()) == (22050, 2)
            samples = np.frombuffer(wav.readframes(500), "<i2").reshape(500, 2) / 32768
        np.testing.assert_allclose(samples, clip.clip(-1, 1), atol=1 / 32768)
        assert data == tensorflow_1(lambda clip=clip: tf.audio.encode_wav(clip, 22050))


def test_text_scalars_and_imports(board):
    (note,) = board.json("plugin/text/text", run="all", tag="note")
    assert "<strong>bold</strong> é &lt;script&gt;\ufffd" in note["text"]
    assert board.scalars("all", "from_tensor") == [(1, 7)]
    assert "about it" in board.json("plugin/scalars/tags")["all"]["from_tensor"]["description"]
    assert board.json("plugin/scalars/scalars", run="all", tag="old")[1] == [12.5, 3, 4]


def test_graph_summaries(board):
    tags = wait_for(lambda: board.json("plugin/graphs/info")["all"]["tags"], "graph tags")
    assert tags["only_graph"]["op_graph"] and not tags["only_graph"]["profile"]
    assert [node.name for node in board.graph("all", tag="only_graph").node] == ["inside"]
    with open_graphs(board) as graphs:
        colours = graphs.colours("all", "by_hand", "Compute time")
    assert colours["slow"] > 2 * colours["quick"]


def test_tensorflow_reads_tensors_of_every_dtype_and_the_meta_graph(logs):
    (path,) = (logs / "all").iterdir()
    events = list(tf.train.summary_iterator(str(path)))
    tensors = {value.tag: value.tensor for event in events for value in event.summary.value}
    for name, values in SAMPLES.items():
        read = tf.make_ndarray(tensors[f"raw/{name}"])
        assert read.dtype == values.dtype and (read == values).all()
    (meta,) = [event.meta_graph_def for event in events if event.meta_graph_def]
    assert tf.MetaGraphDef.FromString(meta).graph_def.node[0].name == "inside"
