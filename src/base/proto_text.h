/* Protobuf's text format, as Python's str() of a message gives it. */
#ifndef RHI_BASE_PROTO_TEXT_H
#define RHI_BASE_PROTO_TEXT_H

#include "base/proto.h"

/* Appends the binary form of the text, passing over fields that the descriptor lacks. It handles
 * messages, strings, integers, booleans, and TensorFlow's dtypes by name.
 *
 * A mistake is RH_DATA_LOSS, with its line. What came before it is still appended, but for the
 * unfinished messages that are more than `partial_depth` levels down. */
rh_status rhi_proto_from_text(const ProtobufCMessageDescriptor *descriptor, rh_bytes text,
                              int partial_depth, rhi_buffer *out, rh_error *error);

/* Whether a file's bytes start, after any comments, with a message in one of these fields. The list
 * ends with NULL. */
bool rhi_proto_looks_like_text(rh_bytes bytes, const char *const *fields);

#endif
