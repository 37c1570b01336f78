#include <runhook/summary.h>

#include "base/proto.h"
#include "base/text.h"
#include "summary/writer.h"

#include <inttypes.h>

/* One string that is not UTF-8 makes Python refuse the whole message. */
static rh_status clean_tag(const char **tag, rhi_buffer *scratch, rh_error *error) {
    if (!*tag || !**tag)
        return RHI_INVALID(error, "the tag is %s", *tag ? "empty" : "NULL");
    *tag = rhi_as_utf8(*tag, scratch);
    return rhi_buffer_status(scratch, error);
}

rh_status rh_write_scalar(rh_writer *writer, const char *tag, double value, int64_t step,
                          rh_error *error) {
    RHI_REQUIRE(writer, error);
    rhi_buffer scratch = {0};
    rh_status status = clean_tag(&tag, &scratch, error);
    if (status == RH_OK) {
        Runhook__Pb__Value entry = RUNHOOK__PB__VALUE__INIT;
        entry.tag = rhi_unconst(tag);
        entry.kind_case = RUNHOOK__PB__VALUE__KIND_SIMPLE_VALUE;
        entry.simple_value = (float)value;
        Runhook__Pb__Summary summary = RUNHOOK__PB__SUMMARY__INIT;
        summary.n_value = 1;
        summary.value = (Runhook__Pb__Value *[]){&entry};
        Runhook__Pb__Event event = RUNHOOK__PB__EVENT__INIT;
        event.what_case = RUNHOOK__PB__EVENT__WHAT_SUMMARY;
        event.summary = &summary;
        rh_record record = {.kind = RH_RECORD_SCALAR, .step = step, .tag = tag, .value = value};
        status = rhi_writer_emit(writer, &event, &record, error);
    }
    rhi_buffer_free(&scratch);
    return status;
}

rh_status rh_write_graph(rh_writer *writer, const void *graph_def, size_t size, rh_error *error) {
    RHI_REQUIRE(writer, error);
    rh_record record = {.kind = RH_RECORD_GRAPH, .payload = {graph_def, size}};
    RHI_TRY(rhi_proto_check("GraphDef", record.payload, error));
    Runhook__Pb__Event event = RUNHOOK__PB__EVENT__INIT;
    event.what_case = RUNHOOK__PB__EVENT__WHAT_GRAPH_DEF;
    event.graph_def = rhi_proto_bytes(record.payload);
    return rhi_writer_emit(writer, &event, &record, error);
}

rh_status rh_write_run_metadata(rh_writer *writer, const char *tag, const void *run_metadata,
                                size_t size, int64_t step, rh_error *error) {
    RHI_REQUIRE(writer, error);
    rh_bytes payload = {run_metadata, size};
    RHI_TRY(rhi_proto_check("RunMetadata", payload, error));
    rhi_buffer scratch = {0};
    rh_status status = clean_tag(&tag, &scratch, error);
    if (status == RH_OK) {
        Runhook__Pb__TaggedRunMetadata tagged = RUNHOOK__PB__TAGGED_RUN_METADATA__INIT;
        tagged.tag = rhi_unconst(tag);
        tagged.run_metadata = rhi_proto_bytes(payload);
        Runhook__Pb__Event event = RUNHOOK__PB__EVENT__INIT;
        event.what_case = RUNHOOK__PB__EVENT__WHAT_TAGGED_RUN_METADATA;
        event.tagged_run_metadata = &tagged;
        rh_record record = {
            .kind = RH_RECORD_RUN_METADATA, .step = step, .tag = tag, .payload = payload};
        status = rhi_writer_emit(writer, &event, &record, error);
    }
    rhi_buffer_free(&scratch);
    return status;
}

rh_status rh_write_session_log(rh_writer *writer, int32_t status, const char *text, int64_t step,
                               rh_error *error) {
    RHI_REQUIRE(writer, error);
    if (status < RH_SESSION_START || status > RH_SESSION_CHECKPOINT)
        return RHI_INVALID(error, "%" PRId32 " is not a session log's status", status);
    rhi_buffer scratch = {0};
    text = rhi_as_utf8(text ? text : "", &scratch);
    Runhook__Pb__SessionLog log = RUNHOOK__PB__SESSION_LOG__INIT;
    log.status = status;
    *(status == RH_SESSION_CHECKPOINT ? &log.checkpoint_path : &log.msg) = rhi_unconst(text);
    Runhook__Pb__Event event = RUNHOOK__PB__EVENT__INIT;
    event.what_case = RUNHOOK__PB__EVENT__WHAT_SESSION_LOG;
    event.session_log = &log;
    rh_record record = {.kind = RH_RECORD_SESSION_LOG,
                        .session_status = status,
                        .step = step,
                        .payload = {text, strlen(text)}};
    rh_status result =
        scratch.failed ? RHI_NO_MEMORY(error) : rhi_writer_emit(writer, &event, &record, error);
    rhi_buffer_free(&scratch);
    return result;
}
