/* A writer for your tests. It keeps every record in memory, and refuses a negative step. */
#ifndef RUNHOOK_FAKE_WRITER_H
#define RUNHOOK_FAKE_WRITER_H

#include <runhook/writer.h>

RH_BEGIN_DECLS

/* Close it with rh_writer_close. The records that it hands out live until then. */
RH_API rh_status rh_fake_writer_create(rh_writer **fake, rh_error *error);

/* For as long as the fake lives, rh_writer_open(directory) returns it, so hooks that are given only
 * an output_dir write to it. The directory is made if need be, and must have no open writer. */
RH_API rh_status rh_fake_writer_stand_in(rh_writer *fake, const char *directory, rh_error *error);

/* In the calls below, kind 0 and a NULL tag match anything. A writer that is not a fake has no
 * records. */

RH_API size_t rh_fake_writer_count(rh_writer *fake, int32_t kind, const char *tag);

/* The matching record at `index` in the order written, or NULL. */
RH_API const rh_record *rh_fake_writer_get(rh_writer *fake, int32_t kind, const char *tag,
                                           size_t index);

/* The last matching record of `step`, or NULL. */
RH_API const rh_record *rh_fake_writer_find(rh_writer *fake, int32_t kind, const char *tag,
                                            int64_t step);

RH_END_DECLS

#endif
