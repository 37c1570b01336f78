#include "profile/model.h"

#include "base/text.h"

#include <stdlib.h>

rh_profile *rhi_profile_create(void) {
    rh_profile *profile = calloc(1, sizeof *profile);
    if (profile && rhi_intern(&profile->strings, "", 0) == RHI_NONE) {
        rh_profile_destroy(profile);
        return NULL;
    }
    return profile;
}

void rh_profile_destroy(rh_profile *profile) {
    if (!profile)
        return;
    rhi_interner_free(&profile->strings);
    free(profile->tracks.items);
    free(profile->events.items);
    free(profile->arguments.items);
    free(profile->inputs.items);
    free(profile->outputs.items);
    free(profile->dimensions.items);
    free(profile->memory_uses.items);
    rhi_interner_free(&profile->track_keys);
    rhi_buffer_free(&profile->scratch);
    rhi_buffer_free(&profile->run_metadata);
    rhi_buffer_free(&profile->graph);
    free(profile->node_names);
    if (profile->release)
        profile->release(profile->owner);
    free(profile);
}

const rh_profile_info *rh_profile_get_info(const rh_profile *profile) {
    return profile ? &profile->info : NULL;
}

rhi_string rhi_profile_intern(rh_profile *profile, const char *text, size_t size) {
    if (size == 0)
        return 0;
    rhi_buffer repaired = {0};
    bool is_plain = rhi_is_plain_text(text, size);
    if (!is_plain && !rhi_is_clean_utf8(text, size)) {
        rhi_append_utf8(&repaired, text, size);
        text = repaired.data;
        size = repaired.size;
    }
    uint32_t id = repaired.failed ? RHI_NONE : rhi_intern(&profile->strings, text, size);
    profile->out_of_memory |= id == RHI_NONE;
    if (!is_plain) {
        rhi_buffer_free(&repaired);
        if (id != RHI_NONE)
            profile->strings.entries.items[id].mark = 1;
    }
    return id == RHI_NONE ? 0 : id;
}

rhi_range rhi_profile_shape(rh_profile *profile, const int64_t *lengths, size_t rank) {
    size_t count = profile->dimensions.count;
    size_t same = 0;
    while (rank <= count && same < rank &&
           profile->dimensions.items[count - rank + same] == lengths[same])
        same++;
    for (size_t axis = 0; same < rank && axis < rank; axis++)
        RHI_PROFILE_PUSH(profile, dimensions, lengths[axis]);
    return (rhi_range){(uint32_t)(profile->dimensions.count - rank), (uint32_t)rank};
}

uint32_t rhi_profile_track(rh_profile *profile, uint64_t id, rhi_track track) {
    const uint64_t key[] = {id, (uint64_t)track.source << 32 | track.device};
    uint32_t index = rhi_intern(&profile->track_keys, key, sizeof key);
    if (index == profile->tracks.count)
        RHI_PROFILE_PUSH(profile, tracks, track);
    profile->out_of_memory |= index == RHI_NONE;
    return index;
}

uint32_t rhi_output_of_input(const rh_profile *profile, const rhi_input *input) {
    if (input->producer == RHI_NONE || input->slot == RHI_CONTROL_SLOT)
        return RHI_NONE;
    rhi_range outputs = profile->events.items[input->producer].outputs;
    /* A slot is nearly always the output's position, so the search starts there. */
    for (uint32_t i = 0; i < outputs.count; i++) {
        uint32_t output = outputs.first + ((uint32_t)input->slot + i) % outputs.count;
        if (profile->outputs.items[output].slot == input->slot)
            return output;
    }
    return RHI_NONE;
}
