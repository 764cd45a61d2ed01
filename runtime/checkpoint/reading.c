/* Checks that a checkpoint is whole, and finds its tables by name. */
#include "runtime/checkpoint/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OPENING_BYTES = 16, ENDING_BYTES = 8 };

typedef struct {
    uint32_t name_bytes;
    uint16_t cell_kind, cell_bytes;
    uint64_t rows, columns;
} Heading;

typedef struct {
    const char *name;
    size_t name_bytes;
    SnnTable table;
} Entry;

bool snn_refuse(SnnLoader *loader, const char *format, ...) {
    char cause[sizeof loader->stepper->device->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    return snn_fail(loader->stepper->device, SNN_ERROR_MODEL, "cannot resume from %s: %s", loader->path, cause);
}

bool snn_refuse_table(SnnLoader *loader, SnnTableName name) {
    return snn_refuse(loader, "its table '%s %s' does not fit the model", name.what, name.subject);
}

/* Every version begins and ends alike, so damage is never taken for a newer version. */
static bool check_frame(SnnLoader *loader, const char *bytes, size_t size) {
    if (size < SNN_CHECKPOINT_MAGIC_BYTES || memcmp(bytes, SNN_CHECKPOINT_MAGIC, SNN_CHECKPOINT_MAGIC_BYTES) != 0)
        return snn_refuse(loader, size == 0 ? "it is empty" : "it is not a checkpoint");
    if (size < OPENING_BYTES + ENDING_BYTES || size % 8 != 0 || memcmp(bytes + size - ENDING_BYTES, "END.", 4) != 0)
        return snn_refuse(loader, "it is damaged: its end is missing, as after a copy that was cut short");
    SnnCrc crc;
    snn_start_crc(&crc);
    snn_add_to_crc(&crc, bytes, size - sizeof crc.value);
    if (memcmp(&crc.value, bytes + size - sizeof crc.value, sizeof crc.value) != 0)
        return snn_refuse(loader, "it is damaged: its checksum is wrong");
    uint64_t version;
    memcpy(&version, bytes + SNN_CHECKPOINT_MAGIC_BYTES, sizeof version);
    return version == SNN_CHECKPOINT_VERSION ||
           snn_refuse(loader, "it has format version %" PRIu64 ", and snnc %s reads up to %d; use a newer snnc",
                      version, loader->stepper->model->version, SNN_CHECKPOINT_VERSION);
}

typedef struct {
    const char *at, *end; /* a multiple of 8 apart */
} Cursor;

static const char *take(Cursor *cursor, uint64_t size) {
    const char *start = cursor->at;
    if (size > (uint64_t)(cursor->end - start))
        return NULL;
    cursor->at += size + -size % 8;
    return start;
}

static bool take_entry(Cursor *cursor, Entry *entry) {
    Heading heading;
    const char *start = take(cursor, sizeof heading);
    if (!start)
        return false;
    memcpy(&heading, start, sizeof heading);
    uint64_t bytes;
    if (heading.cell_bytes == 0 || __builtin_mul_overflow(heading.rows, heading.columns, &bytes) ||
        __builtin_mul_overflow(bytes, heading.cell_bytes, &bytes))
        return false;
    const char *name = take(cursor, heading.name_bytes), *cells = take(cursor, bytes);
    *entry = (Entry){
        name, heading.name_bytes, {heading.cell_kind, heading.cell_bytes, heading.rows, heading.columns, cells}};
    return name && cells;
}

static int compare_entries(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return a->name_bytes != b->name_bytes ? (a->name_bytes > b->name_bytes) - (a->name_bytes < b->name_bytes)
                                          : memcmp(a->name, b->name, a->name_bytes);
}

bool snn_index_tables(SnnLoader *loader, const char *bytes, size_t size) {
    if (!check_frame(loader, bytes, size))
        return false;
    Cursor cursor = {bytes + OPENING_BYTES, bytes + size - ENDING_BYTES};
    do {
        Entry entry;
        if (!take_entry(&cursor, &entry))
            return snn_refuse(loader, "it is damaged: a table runs past its end");
        if (!snn_buffer_append(&loader->index, &entry, sizeof entry))
            return snn_fail_for_memory(loader->stepper->device);
    } while (cursor.at < cursor.end);
    qsort(loader->index.bytes, loader->index.length / sizeof(Entry), sizeof(Entry), compare_entries);
    return true;
}

static bool fits(uint64_t wanted, uint64_t size) { return wanted == 0 || wanted == size; }

static bool find_entry(SnnLoader *loader, SnnTableName name, const Entry **entry) {
    SNN_AUTO_BUFFER SnnBuffer text = {0};
    if (!snn_buffer_format(&text, "%s %s", name.what, name.subject))
        return snn_fail_for_memory(loader->stepper->device);
    *entry = bsearch(&(Entry){.name = text.bytes, .name_bytes = text.length}, loader->index.bytes,
                     loader->index.length / sizeof **entry, sizeof **entry, compare_entries);
    return true;
}

bool snn_lacks_table(SnnLoader *loader, SnnTableName name) {
    const Entry *entry = NULL;
    return find_entry(loader, name, &entry) && !entry;
}

bool snn_find_table(SnnLoader *loader, SnnTableName name, SnnTable wanted, SnnTable *table) {
    *table = (SnnTable){0};
    const Entry *entry = NULL;
    if (!find_entry(loader, name, &entry))
        return false;
    if (!entry)
        return snn_refuse(loader, "it has no table '%s %s'; a recording that was added since may need that", name.what,
                          name.subject);
    *table = entry->table;
    return (table->cell_kind == wanted.cell_kind && fits(wanted.cell_bytes, table->cell_bytes) &&
            fits(wanted.rows, table->rows) && fits(wanted.columns, table->columns)) ||
           snn_refuse_table(loader, name);
}

bool snn_read_words(SnnLoader *loader, SnnTableName name, uint64_t *words, uint64_t count) {
    SnnTable table;
    bool is_found = snn_find_table(loader, name, snn_row_of_words(NULL, count), &table);
    for (uint64_t index = 0; index < count; index++)
        words[index] = is_found && table.cells ? ((const uint64_t *)table.cells)[index] : 0;
    return is_found;
}
