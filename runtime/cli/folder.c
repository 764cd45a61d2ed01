/* Files are reached through the folder's descriptor, so a run goes on if the folder is renamed. */
#include "runtime/cli/folder.h"

#include "runtime/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char lock_name[] = ".snnc-lock";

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

static int create_temporary(const SnnFolder *folder, char name[TEMPORARY_NAME_SIZE]) {
    for (unsigned attempt = 0;; attempt++) {
        (void)snprintf(name, TEMPORARY_NAME_SIZE, ".run.json.%u", attempt);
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

/* Making the file also shows that the folder can be written. Permission bits do not: a quota may be used up. */
static bool lock_folder(SnnFolder *folder) {
    int descriptor = openat(folder->descriptor, lock_name, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return SNN_CONSOLE_FAIL(folder->console, "cannot write in the folder %s: %s", folder->path, strerror(errno));
    SnnLock lock = snn_lock_file(descriptor, folder->descriptor, lock_name);
    if (lock == SNN_LOCK_BUSY) {
        close(descriptor);
        return SNN_CONSOLE_FAIL(folder->console, "another simulator is writing to %s; choose another folder with -o",
                                folder->path);
    }
    folder->lock = descriptor;
    folder->lacks_locks = lock == SNN_LOCK_UNSUPPORTED;
    return true;
}

bool snn_open_folder(SnnFolder *folder, const char *path, SnnConsole *console) {
    *folder = (SnnFolder){.path = path, .descriptor = -1, .lock = -1, .console = console};
    if (!make_folders(path, console))
        return false;
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->descriptor < 0)
        return SNN_CONSOLE_FAIL(console, "cannot open the folder %s: %s", path, strerror(errno));
    return lock_folder(folder);
}

void snn_close_folder(const SnnFolder *folder) {
    if (folder->lock >= 0) {
        unlinkat(folder->descriptor, lock_name, 0);
        close(folder->lock);
    }
    if (folder->descriptor >= 0)
        close(folder->descriptor);
}
