/* Helpers around protobuf-c. */
#ifndef RHI_BASE_PROTO_H
#define RHI_BASE_PROTO_H

#include "base/wire.h"
#include "tensor.pb-c.h"

#include <runhook/tensor.h>

/* Every protobuf reader refuses a longer message. */
#define RHI_PROTO_MAX_SIZE ((size_t)INT32_MAX)

static inline ProtobufCBinaryData rhi_proto_bytes(rh_bytes bytes) {
    return (ProtobufCBinaryData){.len = bytes.size, .data = rhi_unconst(bytes.data)};
}

/* Appends the message. Messages of one type that follow each other read as one merged message, so a
 * long repeated field can be packed an item at a time. */
void rhi_proto_pack(rhi_buffer *out, const ProtobufCMessage *message);

/* Appends what precedes the `size` bytes of a message in field `number`. */
void rhi_proto_open_field(rhi_buffer *out, uint32_t number, size_t size);

void rhi_proto_append_integer(rhi_buffer *out, uint32_t number, int64_t value);

/* Appends a message in field `number`. */
void rhi_proto_append_field(rhi_buffer *out, uint32_t number, rh_bytes message);

/* False if memory ran out. */
bool rhi_proto_shape(const int64_t *lengths, size_t rank, rhi_arena *arena,
                     Runhook__Pb__Shape *shape);

/* With the whole shape, but only `count` elements from `first` on. Dense numbers are borrowed.
 * False if memory ran out. */
bool rhi_proto_tensor(const rh_tensor *tensor, size_t first, size_t count, rhi_arena *arena,
                      Runhook__Pb__Tensor *out);

/* The other way, for a tensor that has its numbers as bytes. Its dtype is 0 if it has not. */
bool rhi_view_of_proto(const Runhook__Pb__Tensor *tensor, rhi_arena *arena, rh_tensor *view);

/* Unpacks into the arena. `type` is the name that users know the message by. */
rh_status rhi_proto_unpack(const ProtobufCMessageDescriptor *descriptor, const char *type,
                           rh_bytes bytes, rhi_arena *arena, ProtobufCMessage **message,
                           rh_error *error);

/* Checks the outermost framing only. That is cheap, and catches text, cut files and wrong sizes. */
rh_status rhi_proto_check(const char *type, rh_bytes bytes, rh_error *error);

#endif
