/* RunMetadata as people save it: in binary or as text, and perhaps cut short. */
#include "profile/run_metadata.h"

#include "base/proto_text.h"
#include "base/text.h"
#include "run_metadata.pb-c.h"

/* Within the step stats and a device, which a cut leaves unfinished, are the whole nodes. */
enum { FIRST_FIELD = 0x0a, CONTAINERS = 2 };

/* Steps into field 1, whatever length it claims. */
static bool enter_first_field(rh_bytes *rest) {
    const unsigned char *bytes = rest->data;
    size_t at = 1;
    if (rest->size == 0 || bytes[0] != FIRST_FIELD)
        return false;
    while (at < rest->size && at < 5 && bytes[at] >= 0x80)
        at++;
    if (at == rest->size)
        return false;
    *rest = (rh_bytes){bytes + at + 1, rest->size - at - 1};
    return true;
}

/* The step stats, their first device, and its name. */
static bool looks_binary(rh_bytes head) {
    for (int level = 0; level <= CONTAINERS; level++) {
        if (!enter_first_field(&head))
            return false;
    }
    return true;
}

static bool looks_like_text(rh_bytes head) {
    static const char *const fields[] = {"step_stats", "cost_graph", "partition_graphs",
                                         "function_graphs", "session_metadata"};
    rhi_buffer text = {0};
    rhi_buffer_append(&text, head.data, head.size);
    rhi_decode_text(&text);
    const char *at = rhi_buffer_string(&text);
    while (*(at += strspn(at, " \t\r\n")) == '#')
        at += strcspn(at, "\r\n");
    bool found = false;
    for (size_t i = 0; i < RHI_COUNT_OF(fields); i++)
        found |= rhi_starts_with(at, fields[i]) && strspn(at + strlen(fields[i]), " \t:{<") > 0;
    rhi_buffer_free(&text);
    return found;
}

bool rhi_looks_like_run_metadata(rh_bytes head) {
    return looks_like_text(head) || looks_binary(head);
}

/* Appends the whole fields, and what is whole of the one that was cut. Returns where that ends. */
static const char *salvage(rh_bytes rest, int depth, rhi_buffer *out) {
    const char *start = rest.data;
    rhi_proto_field field;
    for (rh_bytes ahead = rest; rhi_proto_next_field(&ahead, &field);)
        rest = ahead;
    const char *end = rest.data;
    rhi_buffer_append(out, start, (size_t)(end - start));
    if (depth < CONTAINERS && enter_first_field(&rest)) {
        rhi_buffer inner = {0};
        end = salvage(rest, depth + 1, &inner);
        rhi_proto_append_field(out, 1, rhi_buffer_bytes(&inner));
        out->failed |= inner.failed;
        rhi_buffer_free(&inner);
    }
    return end;
}

rh_status rhi_run_metadata_from_file(rhi_buffer *contents, rh_error *error) {
    rh_bytes bytes = rhi_buffer_bytes(contents);
    rhi_buffer binary = {0};
    rh_status status;
    if (looks_like_text((rh_bytes){bytes.data, bytes.size < 4096 ? bytes.size : 4096})) {
        rhi_decode_text(contents);
        status = contents->failed
                     ? RHI_NO_MEMORY(error)
                     : rhi_proto_from_text(&runhook__pb__run_metadata__descriptor,
                                           rhi_buffer_bytes(contents), CONTAINERS, &binary, error);
    } else if (rhi_proto_check("RunMetadata", bytes, NULL) == RH_OK) {
        return RH_OK;
    } else {
        size_t offset = (size_t)(salvage(bytes, 0, &binary) - contents->data);
        status = binary.failed
                     ? RHI_NO_MEMORY(error)
                     : RHI_FAIL(error, RH_DATA_LOSS,
                                "at byte %zu: the RunMetadata is cut short or damaged", offset);
    }
    rhi_buffer_free(contents);
    *contents = binary;
    return status;
}
