/* Just enough JSON to write run.json, and to read from it what an earlier run made. */
#pragma once

#include "runtime/os/buffer.h"

/* Text that is being written. A lack of memory is noted here, to be checked once at the end. */
typedef struct {
    SnnBuffer text;
    bool lacks_memory;
    int depth;
    bool has_member; /* the innermost object is not empty */
} SnnJson;

void snn_json_format(SnnJson *json, const char *format, ...) SNN_PRINTF(2, 3);
/* NULL gives null. Bytes that are not UTF-8, as a path may have, become U+FFFD. */
void snn_json_string(SnnJson *json, const char *text);
/* With as many digits as it takes to read the same double back. */
void snn_json_number(SnnJson *json, double number);
void snn_json_open(SnnJson *json);
/* Starts a member of the open object, and returns `json` for writing its value. */
SnnJson *snn_json_key(SnnJson *json, const char *key);
void snn_json_close(SnnJson *json);

/* A string is given as it is written, with its escapes. `keys` lead to it from the top; an array's items have "". */
typedef void SnnJsonVisitor(void *context, const char *const keys[], int depth, const char *string);
/* Visits each string value, and ends it with a NUL in place. Returns false if `text` is not JSON. */
bool snn_visit_json_strings(char *text, SnnJsonVisitor *visit, void *context);
