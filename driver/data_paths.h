/* A description names data files from the model's folder, and says once where that is: from a generated folder by a
 * relative path, so that a project can be moved, and from the cache by an absolute one. Folders end with a slash. */
#pragma once

#include "compiler/model.h"

/* The model's folder as an absolute path, or NULL if no data file is relative to it. */
const char *find_model_folder(Arena *arena, const Model *model, const Source *source);
/* The relative path to `model_folder` from a folder that exists. */
const char *relative_model_folder(Arena *arena, const char *folder, const char *model_folder);

/* Appends the definition of the model's folder, which may be NULL, to a description. */
const char *add_model_folder(Arena *arena, const char *description, const char *model_folder);
/* Removes that definition from the description of the generated `folder`, and returns the model's folder as
 * absolute. */
bool split_model_folder(Arena *arena, const char *folder, const char **description, const char **model_folder);
