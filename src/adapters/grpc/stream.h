/* One run's stream of events to the server, and what the server asks for in its replies. */
#ifndef RHI_ADAPTERS_GRPC_STREAM_H
#define RHI_ADAPTERS_GRPC_STREAM_H

#include "adapters/grpc/channel.h"
#include "debug/tfdbg.h"

/* The protocol's numbers. */
typedef enum rhi_gate { RHI_GATE_SHUT = 1, RHI_GATE_WATCH = 2, RHI_GATE_BREAKPOINT = 3 } rhi_gate;

/* Zeroed, it is closed. It must not move while it is open. */
typedef struct rhi_stream {
    rhi_channel channel;
    rhi_interner tensors;      /* "name:slot" */
    RHI_ARRAY(rhi_gate) gates; /* numbered as in `tensors` */
    rhi_buffer scratch, event;
    int64_t last_micros;

    bool may_be_answered; /* a tensor was sent to which no reply is owed */
} rhi_stream;

/* Close it even if this fails. */
rh_status rhi_stream_open(rhi_stream *stream, const char *address, rh_error *error);

/* A server says only once what it wants, so `forgets` is for one that may have been restarted. */
void rhi_stream_disconnect(rhi_stream *stream, bool forgets);
void rhi_stream_close(rhi_stream *stream);

rhi_gate rhi_stream_gate(rhi_stream *stream, const char *name, int64_t slot);

rh_status rhi_stream_begin(rhi_stream *stream, int64_t step, int64_t run, const rh_run_args *args,
                           rh_error *error);
rh_status rhi_stream_send_graph(rhi_stream *stream, const rhi_debug_graph *graph, rh_error *error);

/* Fills in the tensor's time and chunks. At a breakpoint, this waits up to `pause_ns` to go on. */
rh_status rhi_stream_send_tensor(rhi_stream *stream, rhi_debug_tensor tensor, int64_t pause_ns,
                                 rh_error *error);

#endif
