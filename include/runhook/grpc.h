/* TensorBoardDebugHook: streams watched tensors to a tfdbg gRPC server. Link runhook::grpc.
 *
 * Servers built on TensorFlow's EventListenerBaseServicer accept the stream. Today's TensorBoard
 * does not. The stream is neither encrypted nor authenticated.
 *
 * The hook is an observer. After a failure, it leaves the server alone for a while, at least ten
 * times as long as the failure took, and then connects again. */
#ifndef RUNHOOK_GRPC_H
#define RUNHOOK_GRPC_H

#include <runhook/debug.h>

RH_BEGIN_DECLS

typedef struct rh_tensorboard_debug_options {
    size_t size;

    /* Required: "host:port" or "[::1]:port". It is looked up when the hook is added. */
    const char *address;

    /* The tensors that the server may ask for. None is sent until it does, unless `send_all`. */
    const char *name_regex;
    const char *type_regex;
    rh_watch_fn watch;
    void *user;
    int64_t send_all;

    /* By default the server gets the places of rh_step_offer_at and of `op_log`, a serialized
     * OpLogProto, and the text of the source files that they name. */
    int64_t skip_source;
    rh_bytes op_log;

    int64_t timeout_millis;            /* for all waiting in one run; default 10 seconds */
    int64_t breakpoint_timeout_millis; /* apart from that, at each breakpoint; default 10 minutes */
} rh_tensorboard_debug_options;
#define RH_TENSORBOARD_DEBUG_OPTIONS_INIT RH_SIZED_INIT(rh_tensorboard_debug_options)

RH_API rh_status rh_add_tensorboard_debug_hook(rh_session *session,
                                               const rh_tensorboard_debug_options *options,
                                               rh_error *error);

RH_END_DECLS

#endif
