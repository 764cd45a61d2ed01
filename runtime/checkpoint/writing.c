/* Writes the parts of a checkpoint, and sums them as they go by. */
#include "runtime/checkpoint/format.h"

#include <errno.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are written as they are in memory");

bool snn_fail_to_save(const SnnSaver *saver) {
    return snn_fail(saver->stepper->device, SNN_ERROR_SYSTEM, "cannot write the checkpoint %s: %s", saver->path,
                    strerror(errno));
}

static bool write_bytes(SnnSaver *saver, const void *bytes, size_t size) {
    if (!saver->file)
        return true;
    snn_add_to_crc(&saver->crc, bytes, size);
    return size == 0 || fwrite(bytes, 1, size, saver->file) == size || snn_fail_to_save(saver);
}

#define WRITE(saver, value) write_bytes(saver, &(value), sizeof(value))

static bool pad(SnnSaver *saver, size_t size) { return write_bytes(saver, &(uint64_t){0}, -size % 8); }

bool snn_write_opening(SnnSaver *saver) {
    uint64_t version = SNN_CHECKPOINT_VERSION;
    snn_start_crc(&saver->crc);
    return write_bytes(saver, SNN_CHECKPOINT_MAGIC, SNN_CHECKPOINT_MAGIC_BYTES) && WRITE(saver, version);
}

bool snn_write_table(SnnSaver *saver, SnnTableName name, SnnTable table) {
    uint32_t name_bytes = (uint32_t)(strlen(name.what) + 1 + strlen(name.subject));
    size_t bytes = table.rows * table.columns * table.cell_bytes;
    return WRITE(saver, name_bytes) && WRITE(saver, table.cell_kind) && WRITE(saver, table.cell_bytes) &&
           WRITE(saver, table.rows) && WRITE(saver, table.columns) &&
           write_bytes(saver, name.what, strlen(name.what)) && write_bytes(saver, " ", 1) &&
           write_bytes(saver, name.subject, strlen(name.subject)) && pad(saver, name_bytes) &&
           write_bytes(saver, table.cells, bytes) && pad(saver, bytes);
}

bool snn_write_ending(SnnSaver *saver) {
    if (!write_bytes(saver, "END.", 4))
        return false;
    saver->checksum = saver->crc.value;
    return WRITE(saver, saver->checksum);
}
