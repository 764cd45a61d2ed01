/* Puts a checkpoint on the disk so that no kill, crash or full disk can spoil the one before it: PATH.partial is
 * written, synced and renamed. It has a fixed name, so that runs that are killed leave no more than one. */
#include "runtime/checkpoint/parts.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* A file that was just begun may lack some or all of the magic. */
static bool is_ours(const char *path) {
    char start[SNN_CHECKPOINT_MAGIC_BYTES];
    int descriptor = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    ssize_t count = read(descriptor, start, sizeof start);
    close(descriptor);
    return count >= 0 && memcmp(start, SNN_CHECKPOINT_MAGIC, (size_t)count) == 0;
}

static bool check_replaceable(const SnnSaver *saver, const char *path) {
    struct stat status;
    if (lstat(path, &status) != 0)
        return errno == ENOENT || snn_fail_to_save(saver);
    return (S_ISREG(status.st_mode) && is_ours(path)) ||
           snn_fail(saver->simulation, SNN_ERROR_USAGE,
                    "%s is not a checkpoint, so it will not be replaced; move it, or choose another name", path);
}

/* Whoever had the lock before may have renamed the file. Some cluster file systems have no locks. */
static bool claim(int descriptor, const char *path) {
    struct stat opened, named;
    return (flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(descriptor, &opened) == 0 &&
           lstat(path, &named) == 0 && opened.st_ino == named.st_ino;
}

static bool open_partial(SnnSaver *saver, const char *partial) {
    int descriptor = open(partial, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (descriptor < 0)
        return snn_fail_to_save(saver);
    if (!claim(descriptor, partial))
        snn_fail(saver->simulation, SNN_ERROR_SYSTEM, "another simulation is writing the checkpoint %s", saver->path);
    else if (ftruncate(descriptor, 0) != 0 || !(saver->file = fdopen(descriptor, "wb")))
        snn_fail_to_save(saver);
    if (!saver->file)
        close(descriptor);
    return saver->file != NULL;
}

/* Makes the new name last. Either name has a whole checkpoint, so a file system that cannot do this is no failure. */
static void sync_folder_of(char *path) {
    int descriptor = open(dirname(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor >= 0) {
        fsync(descriptor);
        close(descriptor);
    }
}

static bool commit(const SnnSaver *saver, const char *partial, const char *target) {
    return (fflush(saver->file) == 0 && (fsync(fileno(saver->file)) == 0 || errno == EINVAL) &&
            rename(partial, target) == 0) ||
           snn_fail_to_save(saver);
}

static bool replace(SnnSaver *saver, const char *target, char *partial, bool (*write)(SnnSaver *saver)) {
    if (!check_replaceable(saver, target) || !check_replaceable(saver, partial) || !open_partial(saver, partial))
        return false;
    bool is_replaced = write && write(saver) && commit(saver, partial, target);
    if (is_replaced)
        sync_folder_of(partial);
    else
        unlink(partial);
    (void)fclose(saver->file);
    return is_replaced || !write;
}

/* A link stays, and leads to the new checkpoint. */
bool snn_replace_checkpoint(SnnSimulation *simulation, const char *path, bool (*write)(SnnSaver *saver)) {
    SnnSaver saver = {.simulation = simulation, .path = path};
    struct stat status;
    char *resolved = lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    const char *target = resolved ? resolved : path;
    SnnBuffer partial = {0};
    bool is_done = snn_buffer_format(&partial, "%s.partial", target) ? replace(&saver, target, partial.bytes, write)
                                                                     : snn_fail_for_memory(simulation);
    snn_buffer_free(&partial);
    free(resolved);
    return is_done;
}

/* Stops early at what is no checkpoint, which might have no end. */
static bool read_all(SnnLoader *loader, FILE *file, SnnBuffer *bytes) {
    enum { PIECE = 1 << 20 };
    for (size_t count = PIECE; count == PIECE;) {
        char *piece = snn_buffer_extend(bytes, PIECE);
        if (!piece)
            return snn_fail_for_memory(loader->simulation);
        count = fread(piece, 1, PIECE, file);
        bytes->length -= PIECE - count;
        if (count == PIECE && memcmp(bytes->bytes, SNN_CHECKPOINT_MAGIC, SNN_CHECKPOINT_MAGIC_BYTES) != 0)
            break;
    }
    return !ferror(file) || snn_refuse(loader, "%s", strerror(errno));
}

bool snn_read_checkpoint(SnnLoader *loader, SnnBuffer *bytes) {
    FILE *file = fopen(loader->path, "rbe");
    if (!file)
        return snn_refuse(loader, "%s", strerror(errno));
    bool is_read = read_all(loader, file, bytes);
    (void)fclose(file);
    return is_read;
}
