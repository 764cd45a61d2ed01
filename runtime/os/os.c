#include "runtime/os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* NFS passes flock on to its server only for a regular file, and only if that is open for writing. */
SnnLock snn_lock_file(int descriptor, int folder, const char *name) {
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0)
        return errno == EWOULDBLOCK ? SNN_LOCK_BUSY : SNN_LOCK_UNSUPPORTED;
    struct stat opened, named;
    bool has_name = fstat(descriptor, &opened) == 0 && fstatat(folder, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
                    opened.st_ino == named.st_ino;
    return has_name ? SNN_LOCK_HELD : SNN_LOCK_BUSY;
}

/* rename would replace a file, so the name is first taken with an empty one. */
static bool take_free_name(const char *path, SnnBuffer *aside) {
    const char *slash = strrchr(path, '/'), *name = slash != NULL ? slash + 1 : path, *dot = strrchr(name, '.');
    const char *extension = dot != NULL && dot != name ? dot : name + strlen(name);
    for (unsigned number = 1;; number++) {
        aside->length = 0;
        if (!snn_buffer_format(aside, "%.*s." SNN_EARLIER "%u%s", (int)(extension - path), path, number, extension))
            return false;
        int descriptor = open(aside->bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (descriptor >= 0 || errno != EEXIST)
            return descriptor >= 0 && close(descriptor) == 0;
    }
}

bool snn_move_file_aside(const char *path, SnnBuffer *aside) {
    if (!take_free_name(path, aside))
        return false;
    if (rename(path, aside->bytes) == 0)
        return true;
    int cause = errno;
    unlink(aside->bytes);
    errno = cause;
    return false;
}
