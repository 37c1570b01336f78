/* Backends: how a graph runtime plugs into a session. */
#ifndef RUNHOOK_BACKEND_H
#define RUNHOOK_BACKEND_H

#include <runhook/session.h>

RH_BEGIN_DECLS

/* What a backend's run gives back. The session makes these, and may add fields. */
typedef struct rh_reply {
    size_t size;
    rh_tensor *results;    /* room for one view per fetch, to be filled in order */
    rh_bytes run_metadata; /* a serialized RunMetadata, if the run was traced */
    void *storage;         /* whatever keeps the above alive, for `release` */
} rh_reply;

/* Only `run` is required. */
typedef struct rh_backend {
    size_t size;
    void *user;
    void (*destroy)(void *user);

    /* `args` has been checked, names nothing twice, always has options, and lives until the call
     * returns, so a result must not point into a feed. Return RH_OUT_OF_RANGE
     * at the end of the input. Several replies are alive at once, so each needs its own storage. */
    rh_status (*run)(void *user, const rh_run_args *args, rh_reply *reply, rh_error *error);

    /* Called once for each reply with storage, also if its run failed. */
    void (*release)(void *user, void *storage);

    /* Reads the step called `name`, at the start, and after any run or restore. Without this
     * callback the session counts steps as for a plain loop. */
    rh_status (*global_step)(void *user, const char *name, int64_t *step, rh_error *error);

    /* Lends a serialized GraphDef until the next such call. */
    rh_status (*graph)(void *user, rh_bytes *graph_def, rh_error *error);

    /* Write and read all variables, the global step included, in files that start with `path`. */
    rh_status (*save)(void *user, const char *path, rh_error *error);
    rh_status (*restore)(void *user, const char *path, rh_error *error);
} rh_backend;
#define RH_BACKEND_INIT RH_SIZED_INIT(rh_backend)

/* A session takes one backend, before it starts, and destroys it after the hooks. */
RH_API rh_status rh_session_set_backend(rh_session *session, const rh_backend *backend,
                                        rh_error *error);

RH_END_DECLS

#endif
