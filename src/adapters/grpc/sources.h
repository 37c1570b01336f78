/* Telling the server where in the source the nodes come from. */
#ifndef RHI_ADAPTERS_GRPC_SOURCES_H
#define RHI_ADAPTERS_GRPC_SOURCES_H

#include "adapters/grpc/channel.h"
#include "base/interner.h"

/* Zeroed, it knows of none. */
typedef struct rhi_sources {
    rhi_buffer op_log; /* the user's, and then an entry for each node that has a place */
    rhi_interner nodes, files;
    size_t log_sent, files_sent; /* zero these for a new server */
} rhi_sources;

rh_status rhi_sources_add_op_log(rhi_sources *sources, rh_bytes op_log, rh_error *error);

/* A node keeps its first place. False if memory ran out. */
bool rhi_sources_add(rhi_sources *sources, const char *node, const char *file, int64_t line);

/* Whatever is new. No other call may be under way. */
rh_status rhi_sources_send(rhi_sources *sources, rhi_channel *channel, rh_error *error);

void rhi_sources_free(rhi_sources *sources);

#endif
