"""The shared library, and the functions of it that this package calls."""

from __future__ import annotations

import ctypes as c
import os
from pathlib import Path
from typing import Any

LETTERS: dict[str, Any] = {
    "v": None,
    "i": c.c_int32,
    "l": c.c_int64,
    "z": c.c_size_t,
    "d": c.c_double,
    "p": c.c_void_p,
    "s": c.c_char_p,
}

# A letter for the result, and then one for each argument. A test compares them with the headers.
PROTOTYPES = dict(
    entry.split(":")
    for entry in """
    version:s status_name:si error_set:ipis set_log_callback:vpp tensor_gather:ippzp
    session_create:ippp session_start:ipp session_close:ipp session_tracer:pp
    request_stop:vp should_stop:ip request_capture:vp session_rank:lp session_world_size:lp
    session_set_clock_offset:vpl session_global_step:lp session_set_global_step:iplp
    step_begin:ipp step_end:ipp step_abort:ippp step_wants:ips step_publish:ipspp step_get_feed:pps
    step_offer:ipsspp step_is_watched:ipss session_run:ipppp session_run_unhooked:ipppp
    session_set_backend:ippp session_keep:ipsp add_hook:ippp
    run_add_fetch:ipsp run_add_feed:ipspp run_add_target:ipsp run_add_options:ippp
    run_set_watch:ipssp run_reject:vp run_result:ipspp run_caller_args:pp
    session_recording:ippp recording_profile:ippp recording_release:vp profile_destroy:vp
    profile_run_metadata:ippp profile_parse:ipzpp profile_write_timeline:ipspp
    span_begin:lpss span_end:vpl span_describe:vplp trace_counter:vpsd trace_instant:vps
    writer_open:isppp writer_create:ippp writer_flush:ipip writer_close:ipp
    fake_writer_create:ipp fake_writer_stand_in:ipsp fake_writer_get:ppisz
    write_scalar:ipsdlp write_histogram:ipspplp write_image:ipspplp write_audio:ipspplp
    write_text:ipsslp write_tensor:ipspplp write_summary:ippzlp write_graph:ippzp
    write_run_metadata:ipspzlp write_session_log:ipislp
    reader_open:ispp reader_next:ippp reader_close:vp checkpoint_latest:ispzpp
    analyzer_create:ipp analyzer_destroy:vp analyzer_add_graph:ippzp analyzer_add_op_log:ippzp
    analyzer_add_run_metadata:iplpzp analyzer_view:ipppp analyzer_advise:ipppp
    view_destroy:vp view_row:ppz view_total:pp view_text:ipppp view_write:ipspp
    advice_destroy:vp advice_report:ppz advice_text:ipppp
    add_profiler_hook:ippp add_step_counter_hook:ippp add_examples_per_second_hook:ippp
    add_summary_saver_hook:ippp add_logging_tensor_hook:ippp add_logging_metric_hook:ippp
    add_metadata_capture_hook:ippp add_stop_at_step_hook:ippp add_nan_tensor_hook:ippp
    add_feed_fn_hook:ippp add_final_ops_hook:ippp add_global_step_waiter_hook:ippp
    add_sweep_hook:ippp add_checkpoint_saver_hook:ippp add_dumping_debug_hook:ippp
    """.split()  # noqa: SIM905
)


def _load() -> c.CDLL:
    carried = Path(__file__).with_name("librunhook.so")
    path = os.environ.get("RUNHOOK_LIBRARY") or (
        str(carried) if carried.exists() else "librunhook.so.0"
    )
    try:
        library = c.CDLL(path)
    except OSError as error:
        raise ImportError(
            f"runhook cannot load its library; RUNHOOK_LIBRARY can name it: {error}"
        ) from error
    for name, letters in PROTOTYPES.items():
        function = getattr(library, f"rh_{name}")
        function.restype, *function.argtypes = (LETTERS[letter] for letter in letters)
    return library


lib = _load()
