/* Takes eight bytes at a time: table k gives the effect of a byte that k others follow. */
#include "runtime/os/crc.h"

#include <string.h>

void snn_start_crc(SnnCrc *crc) {
    crc->value = 0;
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t rest = byte;
        for (int table = 0; table < 8; table++) {
            for (int bit = 0; bit < 8; bit++)
                rest = rest >> 1 ^ (rest & 1 ? 0xEDB88320U : 0);
            crc->tables[table][byte] = rest;
        }
    }
}

void snn_add_to_crc(SnnCrc *crc, const void *bytes, size_t size) {
    const unsigned char *at = bytes;
    uint32_t rest = ~crc->value;
    for (uint64_t word; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        word ^= rest;
        rest = 0;
#pragma GCC unroll 8
        for (int byte = 0; byte < 8; byte++)
            rest ^= crc->tables[7 - byte][word >> 8 * byte & 0xff];
    }
    for (; size > 0; size--, at++)
        rest = rest >> 8 ^ crc->tables[0][(rest ^ *at) & 0xff];
    crc->value = ~rest;
}
