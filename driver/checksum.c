#include "driver/checksum.h"

#include "driver/cache.h"
#include "driver/disk.h"
#include "driver/options.h"
#include "support/map.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#define CHECKSUM_NAME "checksum"

static uint64_t checksum_of_file(const char *path, off_t length) {
    uint64_t checksum = 1;
    char buffer[1 << 14];
    FILE *file = fopen(path, "rb");
    if (!file)
        return 0;
    for (size_t count = 1; length > 0 && count > 0; length -= (off_t)count) {
        count = fread(buffer, 1, length < (off_t)sizeof buffer ? (size_t)length : sizeof buffer, file);
        checksum = 31 * checksum + hash_bytes(buffer, count);
    }
    fclose(file);
    return checksum;
}

/* A file's last `skipped` bytes are left out. A folder's is a sum, since it lists its names in any order. */
static uint64_t checksum_of(Arena *arena, const char *path, off_t skipped) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return 0;
    if (!S_ISDIR(status.st_mode))
        return checksum_of_file(path, status.st_size - skipped);
    uint64_t checksum = 1;
    DIR *folder = opendir(path);
    for (const char *name; folder && (name = next_name(folder));)
        if (strcmp(name, CHECKSUM_NAME) != 0)
            checksum += add_to_key(checksum_of(arena, arena_format(arena, "%s/%s", path, name), 0), name);
    if (folder)
        closedir(folder);
    return checksum;
}

static FILE *open_checksum(Arena *arena, const char *path, const char *mode) {
    struct stat status;
    bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    return fopen(is_folder ? arena_format(arena, "%s/" CHECKSUM_NAME, path) : path, mode);
}

bool append_checksum(Arena *arena, const char *path) {
    uint64_t checksum = checksum_of(arena, path, 0);
    FILE *file = open_checksum(arena, path, "ab");
    bool is_written = file && fwrite(&checksum, sizeof checksum, 1, file) == 1;
    return (file && fclose(file) == 0 && is_written) || complain("cannot write '%s': %s", path, strerror(errno));
}

bool is_intact(Arena *arena, const char *path) {
    uint64_t checksum;
    FILE *file = open_checksum(arena, path, "rb");
    if (!file)
        return false;
    bool is_read =
        fseek(file, -(long)sizeof checksum, SEEK_END) == 0 && fread(&checksum, sizeof checksum, 1, file) == 1;
    fclose(file);
    return is_read && checksum == checksum_of(arena, path, sizeof checksum);
}
