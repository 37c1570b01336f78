/* CRC-32C, the checksum of event files. */
#ifndef RHI_SUMMARY_CRC32C_H
#define RHI_SUMMARY_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Uses the CPU's instruction where there is one. */
uint32_t rhi_crc32c(const void *data, size_t size);

uint32_t rhi_crc32c_portable(const void *data, size_t size);

/* The form that the files store. */
static inline uint32_t rhi_masked_crc32c(const void *data, size_t size) {
    uint32_t crc = rhi_crc32c(data, size);
    return (crc >> 15 | crc << 17) + 0xa282ead8U;
}

#endif
