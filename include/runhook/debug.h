/* Watching tensors: a loop or a backend offers them by name, and hooks see those that they watch.
 * DumpingDebugHook is here, and TensorBoardDebugHook in grpc.h. */
#ifndef RUNHOOK_DEBUG_H
#define RUNHOOK_DEBUG_H

#include <runhook/hook.h>

RH_BEGIN_DECLS

/* ---- Offering ----
 *
 * These are for the thread that drives the session, in an open step or in a backend's run. At other
 * times nothing is watched. A name is "op" or "op:slot", and `type` may be NULL. */

/* Hooks see the value before this returns, so it is not copied. With nothing watched, this only
 * tests a flag. Offer tensors in the order they are computed. A hook's fetch needs rh_step_publish
 * instead. */
RH_API rh_status rh_step_offer(rh_session *session, const char *name, const char *type,
                               const rh_tensor *value, rh_error *error);

/* The same with its place in the source, such as __FILE__ and __LINE__, for a debugger to show. */
RH_API rh_status rh_step_offer_at(rh_session *session, const char *name, const char *type,
                                  const rh_tensor *value, const char *file, int64_t line,
                                  rh_error *error);

/* For a value that is costly to get. With a NULL name: whether any hook watches at all. */
RH_API int32_t rh_step_is_watched(rh_session *session, const char *name, const char *type);

/* ---- Choosing what a debug hook watches ---- */

/* POSIX extended regular expressions for the whole of an op's name and type. NULL matches all. The
 * library makes these, and may add fields. */
typedef struct rh_watch_patterns {
    size_t size;
    const char *name_regex;
    const char *type_regex;
} rh_watch_patterns;

/* Called before each run, with the patterns of the hook's options to change. They must last until
 * the next call. Returns whether to watch anything in this run. */
typedef int32_t (*rh_watch_fn)(void *user, rh_run *run, rh_watch_patterns *patterns);

/* ---- DumpingDebugHook ----
 *
 * Writes a folder "run_<microseconds>_<n>" for each run, which `runhook inspect` and TensorFlow's
 * DebugDumpDir open. It is an observer. */

typedef struct rh_dumping_debug_options {
    size_t size;
    const char *output_dir; /* required; it must be empty or missing */
    const char *name_regex;
    const char *type_regex;
    rh_watch_fn watch;
    void *user;
    int64_t max_bytes; /* on disk, at which dumping fails and ends; default 1 GiB */

    /* Dumps only runs in which a watched tensor has a NaN or an infinity. Until one has, the run's
     * latest tensors wait in memory, up to max_held_bytes; default 256 MiB. */
    int64_t only_non_finite;
    int64_t max_held_bytes;
} rh_dumping_debug_options;
#define RH_DUMPING_DEBUG_OPTIONS_INIT RH_SIZED_INIT(rh_dumping_debug_options)

RH_API rh_status rh_add_dumping_debug_hook(rh_session *session,
                                           const rh_dumping_debug_options *options,
                                           rh_error *error);

RH_END_DECLS

#endif
