/* Files are reached through the folder's descriptor, so a run goes on if the folder is renamed. */
#include "runtime/command/folder.h"

#include "runtime/command/json.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char run_json[] = "run.json";

enum { TEMPORARY_NAME_SIZE = 48 };

bool snn_file_failure(const SnnFolder *folder, const char *action, const char *name) {
    return SNN_CONSOLE_FAIL(folder->console, "cannot %s %s/%s: %s", action, folder->path, name, strerror(errno));
}

bool snn_write_at(int descriptor, const void *bytes, size_t size, off_t offset) {
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(descriptor, (const char *)bytes + done, size - done, offset + (off_t)done);
        if (written == 0)
            errno = ENOSPC;
        if (written > 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

static bool refuse_to_replace(const SnnFolder *folder, const char *name) {
    return SNN_CONSOLE_FAIL(folder->console,
                            "%s/%s is not known to be from an earlier run, so it will not be replaced; move it, or "
                            "choose another folder with -o",
                            folder->path, name);
}

static bool exists(const SnnFolder *folder, const char *name) {
    struct stat status;
    return fstatat(folder->descriptor, name, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

/* ---- The earlier run ---- */

typedef struct {
    SnnBuffer *files;
    bool is_from_snnc, lacks_memory;
} Listing;

/* Whatever an edited run.json says, nothing else is removed. */
static bool is_recording_file(const char *name) {
    size_t length = strlen(name);
    return strpbrk(name, "/\\") == NULL && length > 4 && strcmp(name + length - 4, ".npy") == 0;
}

static void list_file(void *context, const char *const keys[], int depth, const char *string) {
    Listing *listing = context;
    listing->is_from_snnc |= depth == 1 && strcmp(keys[0], "snnc_version") == 0;
    if (depth == 3 && strcmp(keys[0], "recordings") == 0 && strcmp(keys[2], "file") == 0 && is_recording_file(string))
        listing->lacks_memory |= !snn_buffer_append(listing->files, (const void *)&string, sizeof string);
}

static int compare_names(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static size_t earlier_count(const SnnFolder *folder) { return folder->earlier_files.length / sizeof(const char *); }

/* Leaves the reason for a failure in errno. What is not a regular file reads as empty. */
static bool read_text(int descriptor, SnnBuffer *text) {
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return false;
    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    char *bytes = snn_buffer_extend(text, size + 1);
    if (bytes == NULL)
        return false;
    ssize_t got = size == 0 ? 0 : read(descriptor, bytes, size);
    if (got >= 0)
        bytes[got] = '\0';
    return got >= 0;
}

static bool list_earlier_files(SnnFolder *folder) {
    if (!exists(folder, run_json))
        return true;
    int descriptor = openat(folder->descriptor, run_json, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool is_read = read_text(descriptor, &folder->earlier_json);
    if (!is_read)
        snn_file_failure(folder, "read", run_json);
    if (descriptor >= 0)
        close(descriptor);
    if (!is_read)
        return false;
    static const char resumed_key[] = "\"resumed_step\":";
    const char *resumed = strstr(folder->earlier_json.bytes, resumed_key);
    folder->earlier_resumed_step = resumed != NULL ? strtoll(resumed + strlen(resumed_key), NULL, 10) : 0;
    Listing listing = {.files = &folder->earlier_files};
    if (!snn_visit_json_strings(folder->earlier_json.bytes, list_file, &listing) || !listing.is_from_snnc)
        return refuse_to_replace(folder, run_json);
    if (earlier_count(folder) > 0)
        qsort(folder->earlier_files.bytes, earlier_count(folder), sizeof(const char *), compare_names);
    return !listing.lacks_memory || SNN_CONSOLE_FAIL(folder->console, "out of memory");
}

bool snn_check_file_is_free(const SnnFolder *folder, const char *name) {
    bool is_listed = earlier_count(folder) > 0 && bsearch((const void *)&name, folder->earlier_files.bytes,
                                                          earlier_count(folder), sizeof name, compare_names) != NULL;
    return is_listed || !exists(folder, name) || refuse_to_replace(folder, name);
}

bool snn_remove_earlier_files(const SnnFolder *folder) {
    const char *const *names = (const char *const *)folder->earlier_files.bytes;
    for (size_t i = 0; i < earlier_count(folder); i++)
        if (unlinkat(folder->descriptor, names[i], 0) != 0 && errno != ENOENT)
            return snn_file_failure(folder, "remove", names[i]);
    return true;
}

static int open_new_part(const SnnFolder *folder, char name[TEMPORARY_NAME_SIZE]) {
    for (unsigned number = 1;; number++) {
        (void)snprintf(name, TEMPORARY_NAME_SIZE, "part-%u", number);
        if (mkdirat(folder->descriptor, name, 0777) == 0)
            return openat(folder->descriptor, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (errno != EEXIST)
            return -1;
    }
}

static bool move_file(const SnnFolder *folder, const char *name, int part) {
    return renameat(folder->descriptor, name, part, name) == 0 || errno == ENOENT ||
           snn_file_failure(folder, "move", name);
}

/* run.json goes last, so that it lists what is left wherever the process is killed. */
bool snn_shelve_earlier_run(const SnnFolder *folder) {
    if (earlier_count(folder) == 0)
        return true;
    char name[TEMPORARY_NAME_SIZE];
    int part = open_new_part(folder, name);
    if (part < 0)
        return snn_file_failure(folder, "create", name);
    bool is_moved = true;
    for (size_t i = 0; is_moved && i < earlier_count(folder); i++)
        is_moved = move_file(folder, ((const char *const *)folder->earlier_files.bytes)[i], part);
    is_moved = is_moved && move_file(folder, run_json, part);
    close(part);
    return is_moved;
}

/* ---- This run ---- */

static int create_temporary(const SnnFolder *folder, char name[TEMPORARY_NAME_SIZE]) {
    for (unsigned attempt = 0;; attempt++) {
        (void)snprintf(name, TEMPORARY_NAME_SIZE, ".%s.%u", run_json, attempt);
        int descriptor = openat(folder->descriptor, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor;
    }
}

bool snn_replace_file(const SnnFolder *folder, const char *name, const SnnBuffer *text) {
    char temporary[TEMPORARY_NAME_SIZE];
    int descriptor = create_temporary(folder, temporary);
    if (descriptor < 0)
        return snn_file_failure(folder, "write", name);
    bool is_written = snn_write_at(descriptor, text->bytes, text->length, 0);
    is_written &= close(descriptor) == 0;
    if (is_written && renameat(folder->descriptor, temporary, folder->descriptor, name) == 0)
        return true;
    snn_file_failure(folder, "write", name);
    unlinkat(folder->descriptor, temporary, 0);
    return false;
}

static bool make_folders(const char *path, SnnConsole *console) {
    char *prefix = strdup(path);
    if (prefix == NULL)
        return SNN_CONSOLE_FAIL(console, "out of memory");
    bool is_made = true;
    for (size_t end = 0; is_made && path[end] != '\0';) {
        end += 1 + strcspn(path + end + 1, "/");
        prefix[end] = '\0';
        struct stat status;
        if (stat(prefix, &status) != 0 && mkdir(prefix, 0777) != 0 && errno != EEXIST)
            is_made = SNN_CONSOLE_FAIL(console, "cannot create the folder %s: %s", prefix, strerror(errno));
        prefix[end] = path[end];
    }
    free(prefix);
    return is_made;
}

/* Permission bits do not tell: the disk may be read-only, or a quota used up. */
static bool check_writable(const SnnFolder *folder) {
    char name[TEMPORARY_NAME_SIZE];
    int descriptor = create_temporary(folder, name);
    if (descriptor < 0)
        return SNN_CONSOLE_FAIL(folder->console, "cannot write in the folder %s: %s", folder->path, strerror(errno));
    close(descriptor);
    unlinkat(folder->descriptor, name, 0);
    return true;
}

bool snn_open_folder(SnnFolder *folder, const char *path, SnnConsole *console) {
    *folder = (SnnFolder){.path = path, .descriptor = -1, .console = console};
    if (!make_folders(path, console))
        return false;
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return SNN_CONSOLE_FAIL(console, "cannot open the folder %s: %s", path, strerror(errno));
    /* Some cluster file systems have no locks, which is no reason to stop. */
    if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return SNN_CONSOLE_FAIL(console, "another simulator is writing to %s; choose another folder with -o", path);
    return check_writable(folder) && list_earlier_files(folder);
}

void snn_close_folder(SnnFolder *folder) {
    if (folder->descriptor >= 0)
        close(folder->descriptor);
    snn_buffer_free(&folder->earlier_json);
    snn_buffer_free(&folder->earlier_files);
}
