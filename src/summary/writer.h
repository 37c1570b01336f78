/* The handle around a writer's vtable, and the way from an Event to it. */
#ifndef RHI_SUMMARY_WRITER_H
#define RHI_SUMMARY_WRITER_H

#include "base/clock.h"
#include "base/directory.h"
#include "event.pb-c.h"

#include <runhook/writer.h>

struct rh_writer {
    rh_writer_vtable vtable;
    rhi_clock clock;
    uint32_t process;

    /* Guarded by the process lock. */
    size_t references;
    rhi_directory stands_in_for;
    struct rh_writer *next_stand_in;
};

/* Stamps the event if it has no time, packs it, and hands it to the writer with the rest of
 * `record`. */
rh_status rhi_writer_emit(rh_writer *writer, Runhook__Pb__Event *event, rh_record *record,
                          rh_error *error);

/* On success the writer takes over the open directory. */
rh_status rhi_writer_stand_in(rh_writer *writer, rhi_directory *directory, rh_error *error);

/* A new reference to the writer that stands in for the directory, or NULL. */
rh_writer *rhi_writer_find_stand_in(const rhi_directory *directory);

#endif
