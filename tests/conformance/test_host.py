"""What a host's own settings must not change."""

import ctypes
import json
import locale
import subprocess

from tools.library import Loop, call, invoke, strings, struct
from tools.perfetto import Timeline

metric_options = struct(
    "size:size names:ptr count:size labels:ptr units:ptr every_steps:i64 secs:f64"
    " at_end:i64 path:str"
)


def test_a_locale_with_a_decimal_comma(tmp_path, monkeypatch):
    subprocess.run(
        ["localedef", "-i", "de_DE", "-f", "UTF-8", tmp_path / "de_DE.UTF-8"], check=True
    )
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "de_DE.UTF-8")
    try:
        assert locale.localeconv()["decimal_point"] == ","
        with Loop(tmp_path) as loop:
            names = strings(["loss"])
            options = metric_options(
                names=ctypes.addressof(names),
                count=1,
                every_steps=1,
                path=bytes(tmp_path / "metrics"),
            )
            call("rh_add_logging_metric_hook", loop.session, options)
            with loop.step():
                loop.op("op", 1500)
                invoke("rh_trace_counter", loop.tracer, "queue", 1234.5)
                call("rh_step_publish_scalar", loop.session, "loss", 0.1)
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)
    assert [row["value"] for row in Timeline(tmp_path / "timeline-1.json").counters] == [1234.5]
    assert json.loads((tmp_path / "metrics").read_text())["value"] == 0.1
