/* What the readers of every kind of file share: how they fail, and pieces of text. */
#pragma once

#include "runtime/os/buffer.h"

#include <stdint.h>

/* A piece of a file's content, without a NUL. */
typedef struct {
    const char *start;
    size_t length;
} SnnDataText;

typedef struct {
    const char *path;
    char *message;
    size_t size;
} SnnDataReport;

/* Stands for a column's index when the whole file is read. */
#define SNN_ALL_COLUMNS SIZE_MAX

/* Writes "PATH, line N: ...", without the line if that is 0. */
void snn_data_error(const SnnDataReport *report, int64_t line, const char *format, ...) SNN_PRINTF(3, 4);
/* An error as an expression that is false. */
#define SNN_DATA_FAIL(...) (snn_data_error(__VA_ARGS__), false)
#define SNN_DATA_NO_MEMORY(report) SNN_DATA_FAIL(report, 0, "there is not enough memory to read it")

/* Text that is fit to quote in a message: short, and without control characters. */
typedef struct {
    char text[64];
} SnnDataExcerpt;

SnnDataExcerpt snn_data_excerpt(SnnDataText text);

bool snn_data_text_is(SnnDataText text, const char *word);
bool snn_data_text_is_any_case(SnnDataText text, const char *word);
