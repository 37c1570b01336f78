"""The structs of the C headers. A test compares each layout with the compiler's."""

from __future__ import annotations

import ctypes as c
from typing import Any

STRUCTS: dict[str, Any] = {}
_TYPES: dict[str, Any] = {
    "i32": c.c_int32,
    "u32": c.c_uint32,
    "i64": c.c_int64,
    "f64": c.c_double,
    "size": c.c_size_t,
    "str": c.c_char_p,
    "ptr": c.c_void_p,
    "message": c.c_char * 1020,
}


def _define(name: str, layout: str) -> None:
    """The layout is "field:type ...", and a field with no type is an int64_t."""
    fields = []
    for field in layout.split():
        field_name, _, kind = field.partition(":")
        fields.append((field_name, _TYPES.get(kind or "i64") or STRUCTS[kind]))
    STRUCTS[name] = type(f"rh_{name}", (c.Structure,), {"_fields_": fields})


def _sized(name: str, layout: str) -> None:
    _define(name, f"size:size {layout}")


def _all(kind: str, names: str) -> str:
    return " ".join(f"{name}:{kind}" for name in names.split()) + " "


def new(name: str, /, **values: Any) -> Any:
    """A zeroed struct, with its size if it has one."""
    made = STRUCTS[name](**values)
    if STRUCTS[name]._fields_[0][0] == "size":
        made.size = c.sizeof(made)
    return made


def at(name: str, address: int) -> Any:
    """The library's own struct, which is not copied."""
    return STRUCTS[name].from_address(address)


_CLOCK = "clock:ptr clock_user:ptr"
_NAMES = "names:ptr name_count:size"
_EVERY = "every_steps every_secs:f64"
_SAVE = "save_steps save_secs:f64"
_RUN = "fetches:ptr fetch_count:size feeds:ptr feed_count:size targets:ptr target_count:size"
_FIGURES = (
    "micros accelerator_micros cpu_micros bytes peak_bytes residual_bytes "
    "output_bytes params float_ops occurrence count"
)

_define("bytes", "data:ptr size:size")
_define("error", "code:i32 message:message")
_define("tensor", "data:ptr dtype:u32 rank:i32 shape:ptr strides:ptr")
_define("feed", "name:str value:tensor")
_define("op_output", "dtype:u32 rank:i32 shape:ptr bytes allocator:str")

_sized(
    "session_options",
    f"initial_step global_step_name:str max_spans strict {_CLOCK} rank world_size",
)
_sized(
    "run_options",
    "trace_level timeout_millis output_partition_graphs report_allocations_on_oom "
    "watches:ptr watch_count:size",
)
_sized("run_args", f"{_RUN} options:ptr")
_sized("reply", "results:ptr run_metadata:bytes storage:ptr")
_sized("backend", _all("ptr", "user destroy run release global_step graph save restore"))
_sized("node", "name:str op_type:str slot file:str line")
_sized(
    "hook",
    "user:ptr destroy:ptr name:str observer "
    + _all(
        "ptr",
        "begin after_create_session before_run check_run after_run run_failed end "
        "wants_tensor see_tensor",
    ),
)
_sized(
    "op_details",
    "device:str inputs:ptr input_count:size outputs:ptr output_count:size flops parameters",
)

_sized("writer_options", f"max_queue flush_millis filename_suffix:str {_CLOCK} rank world_size")
_sized("writer_vtable", _all("ptr", "user destroy write flush"))
_sized(
    "record",
    "kind session_status step wall_time:f64 tag:str value:f64 payload:bytes event:bytes "
    "plugin_name:str tensor:ptr",
)
_sized("histogram_options", "description:str buckets")
_sized("image_options", "description:str max_images bad_color:str unit_range")
_sized("audio_options", "description:str sample_rate max_outputs")
_sized(
    "summary_metadata",
    "description:str display_name:str plugin_name:str plugin_content:bytes data_class",
)

_sized(
    "capture", "step timeline_path:str tag:str step_ns export_ns dropped_spans reason:str run_count"
)
_sized(
    "profiler_options",
    f"output_dir:str {_SAVE} skip_first_run hide_dataflow show_memory gzip skip_graph writer:ptr"
    " on_capture:ptr user:ptr report_at_end first_step warmup_steps window_steps repeat_count"
    " slow_step_factor:f64 failure_steps on_demand background max_queue max_timelines"
    " max_timeline_bytes capture_ranks:str agree:ptr environment:str",
)
_sized("step_counter_options", f"{_EVERY} output_dir:str writer:ptr warn_after_runs")
_sized("examples_per_second_options", f"batch_size {_EVERY} warm_steps output_dir:str writer:ptr")
_sized("summary_saver_options", f"{_NAMES} {_SAVE} output_dir:str writer:ptr")
_sized("logging_tensor_options", f"{_NAMES} labels:ptr {_EVERY} at_end format:ptr user:ptr")
_sized("metric", "name:str value:f64 unit:str global_step")
_sized(
    "logging_metric_options",
    f"{_NAMES} labels:ptr units:ptr {_EVERY} at_end path:str on_metric:ptr user:ptr",
)
_sized("metadata_capture_options", "output_dir:str step overwrite")
_sized("stop_at_step_options", "num_steps last_step")
_sized("nan_tensor_options", f"{_NAMES} stop_only")
_sized("feed_fn_options", "get_feeds:ptr user:ptr")
_sized("final_ops_options", f"{_RUN} on_results:ptr user:ptr")
_sized(
    "global_step_waiter_options", "wait_until_step poll_secs:f64 timeout_secs:f64 wait:ptr user:ptr"
)
_sized(
    "sweep_options",
    "row_count column_count indices:str done:str max_sweeps sweeps_done:ptr "
    + _all("str", "is_row_feed init_target row_prepare_target column_prepare_target switch_target")
    + "on_event:ptr user:ptr",
)
_sized("checkpoint_listener", _all("ptr", "user begin before_save after_save end"))
_sized(
    "checkpoint_saver_options",
    f"output_dir:str {_SAVE} max_to_keep resume save:ptr restore:ptr user:ptr "
    "listeners:ptr listener_count:size writer:ptr",
)
_sized("watch_patterns", "name_regex:str type_regex:str")
_sized(
    "dumping_debug_options",
    "output_dir:str name_regex:str type_regex:str watch:ptr user:ptr max_bytes "
    "only_non_finite max_held_bytes",
)

_sized("timeline_options", "hide_dataflow show_memory gzip overwrite")
_sized(
    "view_options",
    "view first_step step_count "
    + _all(
        "str", "account_type_regex start_name_regex trim_name_regex show_name_regex hide_name_regex"
    )
    + "account_displayed_op_only critical_path_only group_by_shape max_depth max_rows "
    + _all("f64", " ".join(f"min_{name}" for name in _FIGURES.split()))
    + "order_by:str",
)
_sized(
    "row",
    "name:str label:str depth "
    + _all("str", "op_types device input_shapes tensor_value")
    + _all(
        "f64",
        f"{_FIGURES} total_us self_us share flops_per_second mean_us median_us p99_us spread_us",
    )
    + "step_us:ptr step_count:size",
)
_sized("output_options", "format select:str width unicode color overwrite")
_sized(
    "advice_options",
    "checkers first_step step_count top_count min_utilization:f64 max_lost_share:f64 "
    "uneven_factor:f64 input_regex:str exchange_regex:str",
)
_sized(
    "report",
    "checker:str rule:str level subject:str value:f64 micros:f64 rank evidence:str suggestion:str",
)
