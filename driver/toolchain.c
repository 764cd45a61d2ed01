/* A run that finds its simulator in the cache starts no other program, so a compiler is known by its file. */
#include "driver/toolchain.h"

#include "driver/cache.h"
#include "driver/gpu.h"
#include "driver/process.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>

static bool add_file_to_key(Arena *arena, Toolchain *toolchain, const char *path) {
    struct stat status;
    if (!path || stat(path, &status) != 0)
        return false;
    toolchain->key = add_to_key(toolchain->key, arena_format(arena, "%s %lld %lld", path, (long long)status.st_size,
                                                             (long long)status.st_mtime));
    return true;
}

/* The Makefile uses zlib where the compiler finds it. `folders` are bare, or in flags such as -I/opt/include. */
static void add_zlib_to_key(Arena *arena, Toolchain *toolchain, const char *folders) {
    for (; folders && (folders = strchr(folders, '/')); folders += strcspn(folders, " :")) {
        int length = (int)strcspn(folders, " :");
        add_file_to_key(arena, toolchain, arena_format(arena, "%.*s/zlib.h", length, folders));
        add_file_to_key(arena, toolchain, arena_format(arena, "%.*s/libz.so", length, folders));
    }
}

/* Any word may name a program, as in "ccache gcc". Gives whether the first does. */
static bool add_command_to_key(Arena *arena, Toolchain *toolchain, const char *command) {
    bool is_found = false;
    toolchain->key = add_to_key(toolchain->key, command);
    for (size_t words = 0; *(command += strspn(command, " ")); command += strcspn(command, " "), words++) {
        const char *path = find_program(arena, arena_format(arena, "%.*s", (int)strcspn(command, " "), command));
        is_found |= add_file_to_key(arena, toolchain, path) && words == 0;
    }
    return is_found;
}

static void set_variable(Arena *arena, Toolchain *toolchain, const char *name, const char *value) {
    const char *variable = arena_format(arena, "%s=%s", name, value);
    LIST_PUSH(arena, &toolchain->variables, variable);
    toolchain->key = add_to_key(toolchain->key, variable);
}

/* The CPU's x86-64 microarchitecture level, as runtime/kernel/cpu/lanes.h counts. */
static int cpu_level(void) {
#ifdef __x86_64__
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
        return 1;
    bool has_avx512 = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
    return has_avx512 ? 4 : 3;
#else
    return 1;
#endif
}

static const char *find_cuda(Arena *arena, Toolchain *toolchain, const char *cache, int device) {
    Gpu gpu = find_gpu(arena, cache, device);
    toolchain->has_device = !gpu.obstacle;
    if (gpu.obstacle)
        return gpu.obstacle;
    const char *nvcc = getenv_or("NVCC", find_program(arena, "nvcc") ? "nvcc" : "/usr/local/cuda/bin/nvcc");
    if (!add_command_to_key(arena, toolchain, nvcc))
        return "nvcc was not found; install the CUDA toolkit, or set NVCC";
    set_variable(arena, toolchain, "NVCC", nvcc);
    /* Code for this card alone. If nvcc does not know it, the Makefile takes the nearest PTX. */
    set_variable(arena, toolchain, "ARCH", arena_format(arena, "sm_%d", gpu.capability));
    set_variable(arena, toolchain, "PTX", "");
    return NULL;
}

static const char *find_tools(Arena *arena, Toolchain *toolchain) {
    const char *compiler = getenv_or("CC", find_program(arena, "cc") || !find_program(arena, "gcc") ? "cc" : "gcc");
    set_variable(arena, toolchain, "CC", compiler);
    add_zlib_to_key(arena, toolchain, compiler);
    if (!add_command_to_key(arena, toolchain, compiler))
        return arena_format(arena,
                            "the C compiler '%s' was not found; install gcc (on Debian or Ubuntu: apt install "
                            "build-essential), or set CC",
                            compiler);
    toolchain->make = find_program(arena, "make");
    return toolchain->make ? NULL : "make was not found; install GNU make (on Debian or Ubuntu: apt install make)";
}

Toolchain find_toolchain(Arena *arena, Backend backend, const char *cache, int device) {
    static const char *const flags[] = {
        "CFLAGS",     "LDFLAGS",      "NVCCFLAGS", "NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS",
        "NVCC_CCBIN", "CUDA_INCLUDE", "CPATH",     "C_INCLUDE_PATH",     "LIBRARY_PATH"};
    Toolchain toolchain = {.backend = backend};
    struct utsname system;
    toolchain.key = add_to_key(0, uname(&system) == 0 ? system.machine : NULL);
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        toolchain.key = add_to_key(toolchain.key, getenv(flags[i]));
        add_zlib_to_key(arena, &toolchain, getenv(flags[i]));
    }
    add_zlib_to_key(arena, &toolchain, "/usr/include /usr/local/include /usr/local/lib");
    if (backend == BACKEND_CPU)
        set_variable(arena, &toolchain, "CPU_LEVEL", arena_format(arena, "%d", cpu_level()));
    if (backend == BACKEND_CUDA)
        toolchain.obstacle = find_cuda(arena, &toolchain, cache, device);
    if (!toolchain.obstacle)
        toolchain.obstacle = find_tools(arena, &toolchain);
    return toolchain;
}
