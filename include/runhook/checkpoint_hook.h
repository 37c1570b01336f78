/* CheckpointSaver: saves after the first run, when its timer is due, and at the end if needed.
 *
 * Each checkpoint has a folder of its own, and becomes the latest only once it is whole and synced.
 * Only files that a save made are deleted, and never those of a step beyond the one that the
 * session started at. A run that failed or was rejected is not saved, not at the end either, and a
 * save that fails always fails the step. A second hook on one directory, in any process, is an
 * error. Add this one after the hooks that write summaries, so that a checkpoint's step has its
 * own. */
#ifndef RUNHOOK_CHECKPOINT_HOOK_H
#define RUNHOOK_CHECKPOINT_HOOK_H

#include <runhook/session.h>
#include <runhook/writer.h>

RH_BEGIN_DECLS

/* Every callback is optional, and may call rh_request_stop. */
typedef struct rh_checkpoint_listener {
    size_t size;
    void *user; /* must outlive the session */
    rh_status (*begin)(void *user, rh_session *session, rh_error *error);
    rh_status (*before_save)(void *user, rh_session *session, int64_t step, rh_error *error);
    rh_status (*after_save)(void *user, rh_session *session, int64_t step, const char *path,
                            rh_error *error);
    rh_status (*end)(void *user, rh_session *session, int64_t step, rh_error *error);
} rh_checkpoint_listener;
#define RH_CHECKPOINT_LISTENER_INIT RH_SIZED_INIT(rh_checkpoint_listener)

/* `path` is absolute, and ends in "ckpt-<step>/model". A save makes that file, or any files and
 * folders beside it, and closes them. It need not sync them. If the process dies meanwhile, the
 * next start clears those whose names start with "model". */
typedef rh_status (*rh_checkpoint_fn)(void *user, const char *path, int64_t step, rh_error *error);

typedef struct rh_checkpoint_saver_options {
    size_t size;
    const char *output_dir; /* required; made if need be */
    int64_t save_steps;     /* exactly one of these two */
    double save_secs;
    int64_t max_to_keep; /* the newest; default 5, and -1 for all */
    /* When the session starts, restores the latest checkpoint and its step, if there is one. */
    int64_t resume;
    rh_checkpoint_fn save, restore; /* default: the backend's own */
    void *user;                     /* must outlive the session */
    const rh_checkpoint_listener *const *listeners;
    size_t listener_count;
    /* Gets RH_SESSION_CHECKPOINT, and a backend's graph and meta graph. The default is the event
     * file of output_dir. */
    rh_writer *writer;
} rh_checkpoint_saver_options;
#define RH_CHECKPOINT_SAVER_OPTIONS_INIT RH_SIZED_INIT(rh_checkpoint_saver_options)

RH_API rh_status rh_add_checkpoint_saver_hook(rh_session *session,
                                              const rh_checkpoint_saver_options *options,
                                              rh_error *error);

/* Gives the latest checkpoint's path and, unless `step` is NULL, its step. It is RH_NOT_FOUND if
 * there is none. Directories that TensorFlow's Saver wrote work too. */
RH_API rh_status rh_checkpoint_latest(const char *directory, char *path, size_t capacity,
                                      int64_t *step, rh_error *error);

RH_END_DECLS

#endif
