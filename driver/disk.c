#include "driver/disk.h"

#include "driver/options.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool file_starts_with(const char *path, const char *text, bool is_whole) {
    FILE *file = fopen(path, "rb");
    if (!file)
        return false;
    char buffer[1 << 14];
    size_t left = strlen(text), count;
    while (left > 0 && (count = fread(buffer, 1, left < sizeof buffer ? left : sizeof buffer, file)) > 0 &&
           memcmp(buffer, text, count) == 0) {
        text += count;
        left -= count;
    }
    bool is_same = left == 0 && (!is_whole || fgetc(file) == EOF);
    fclose(file);
    return is_same;
}

bool make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        struct stat status;
        if (mkdir(path, 0777) != 0 && (stat(path, &status) != 0 || !S_ISDIR(status.st_mode)))
            return complain("cannot make the folder '%s': %s", path,
                            errno == EEXIST ? "it is a file" : strerror(errno));
        *slash = '/';
    }
    return true;
}

/* Goes through another name, so that a full disk leaves no half of a file. */
bool write_file(Arena *arena, const char *path, const char *text) {
    if (file_starts_with(path, text, true))
        return true;
    if (!make_parents(arena_format(arena, "%s", path)))
        return false;
    const char *temporary = arena_format(arena, "%s.%ld.new", path, (long)getpid());
    FILE *file = fopen(temporary, "wb");
    bool is_written = file && fputs(text, file) != EOF;
    if (file && fclose(file) == 0 && is_written && rename(temporary, path) == 0)
        return true;
    complain("cannot write '%s': %s", path, strerror(errno));
    remove(temporary);
    return false;
}

const char *next_name(DIR *folder) {
    for (const struct dirent *item; (item = readdir(folder));)
        if (strcmp(item->d_name, ".") != 0 && strcmp(item->d_name, "..") != 0)
            return item->d_name;
    return NULL;
}

void remove_tree(Arena *arena, const char *path) {
    struct stat status;
    DIR *folder = lstat(path, &status) == 0 && S_ISDIR(status.st_mode) ? opendir(path) : NULL;
    for (const char *name; folder && (name = next_name(folder));)
        remove_tree(arena, arena_format(arena, "%s/%s", path, name));
    if (folder)
        closedir(folder);
    remove(path);
}
