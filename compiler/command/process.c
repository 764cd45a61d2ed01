#include "compiler/command/process.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_SIGNAL_BASE = 128 };

int become_program(Arena *arena, const char *path, WordList words) {
    LIST_PUSH(arena, &words, NULL);
    execv(path, (char *const *)words.items);
    complain("cannot run '%s': %s", path, strerror(errno));
    return EXIT_FAILURE;
}

int run_program(Arena *arena, const char *path, WordList words, bool drops_output) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        if (drops_output)
            dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
        _exit(become_program(arena, path, words));
    }
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child) {
        complain("cannot run '%s': %s", path, strerror(errno));
        return EXIT_FAILURE;
    }
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL_BASE + WTERMSIG(status);
}
