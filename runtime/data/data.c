/* A data file is its content, what its header says, and the arrays that have been read from it so far. */
#include "runtime/data/data.h"

#include "runtime/data/content.h"
#include "runtime/data/csv.h"
#include "runtime/data/npy.h"

#include <stdlib.h>
#include <string.h>

typedef struct ReadArray {
    struct ReadArray *next;
    size_t column;
    SnnDataArray array;
    SnnBuffer values;
} ReadArray;

struct SnnDataFile {
    char *path;
    SnnBuffer content;
    SnnContentKind kind;
    union {
        SnnNpy npy;
        SnnCsv csv;
    };
    SnnBuffer names; /* an SnnDataText for each column */
    ReadArray *arrays;
};

static bool read_header(SnnDataFile *file, const SnnDataReport *report) {
    switch (file->kind) {
    case SNN_CONTENT_NPY: return snn_open_npy(&file->npy, &file->content, &file->names, report);
    case SNN_CONTENT_TEXT: return snn_open_csv(&file->csv, file->content.bytes, &file->names, report);
    }
    return false;
}

SnnDataFile *snn_open_data(const char *path, char *message, size_t size) {
    SnnDataReport report = {path, message, size};
    SnnDataFile *file = calloc(1, sizeof *file);
    if (file != NULL)
        file->path = strdup(path);
    if (file == NULL || file->path == NULL)
        (void)SNN_DATA_NO_MEMORY(&report);
    else if (snn_load_content(&file->content, &file->kind, &report) && read_header(file, &report))
        return file;
    snn_close_data(file);
    return NULL;
}

static bool read_values(SnnDataFile *file, ReadArray *read, const SnnDataReport *report) {
    switch (file->kind) {
    case SNN_CONTENT_NPY: return snn_read_npy(&file->npy, read->column, &read->array, &read->values, report);
    case SNN_CONTENT_TEXT: return snn_read_csv(&file->csv, read->column, &read->array, &read->values, report);
    }
    return false;
}

static void free_array(ReadArray *read) {
    snn_buffer_free(&read->values);
    free(read);
}

static ReadArray *read_array(SnnDataFile *file, size_t column, const SnnDataReport *report) {
    ReadArray *read = calloc(1, sizeof *read);
    if (read == NULL || snn_buffer_extend(&read->values, 0) == NULL) {
        free(read);
        (void)SNN_DATA_NO_MEMORY(report);
        return NULL;
    }
    read->column = column;
    if (!read_values(file, read, report)) {
        free_array(read);
        return NULL;
    }
    read->array.values = (const double *)read->values.bytes;
    read->array.size = (int64_t)(read->values.length / sizeof(double));
    read->next = file->arrays;
    file->arrays = read;
    return read;
}

bool snn_data_array(SnnDataFile *file, const char *column, SnnDataArray *array, char *message, size_t size) {
    SnnDataReport report = {file->path, message, size};
    size_t index = SNN_ALL_COLUMNS;
    int64_t header_line = file->kind == SNN_CONTENT_TEXT ? file->csv.layout.header.line : 0;
    if (column != NULL && !snn_find_column(&file->names, column, &index, header_line, &report))
        return false;
    const ReadArray *read = file->arrays;
    while (read != NULL && read->column != index)
        read = read->next;
    if (read == NULL)
        read = read_array(file, index, &report);
    if (read != NULL)
        *array = read->array;
    return read != NULL;
}

void snn_close_data(SnnDataFile *file) {
    if (file == NULL)
        return;
    for (ReadArray *read = file->arrays, *next; read != NULL; read = next) {
        next = read->next;
        free_array(read);
    }
    if (file->kind == SNN_CONTENT_NPY)
        snn_buffer_free(&file->npy.fields);
    snn_buffer_free(&file->names);
    snn_buffer_free(&file->content);
    free(file->path);
    free(file);
}
