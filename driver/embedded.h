/* The files that are built into snnc: the standard library, and the runtime that it copies beside generated code. */
#pragma once

typedef struct {
    const char *path; /* from the root of the repository */
    const char *text;
} EmbeddedFile;

/* Ends with one that has no path. */
extern const EmbeddedFile embedded_files[];
