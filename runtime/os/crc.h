/* The CRC-32 of zlib and PNG. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t value; /* of the bytes so far; set it to 0 to start again */
    uint32_t tables[8][256];
} SnnCrc;

void snn_start_crc(SnnCrc *crc);
void snn_add_to_crc(SnnCrc *crc, const void *bytes, size_t size);
