/* PoCL spends most of its time on work that it repeats for each kernel. Preloaded, this turns a model's kernels into
 * functions, which one kernel calls by their number. Their code stays as it is. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#define CL_TARGET_OPENCL_VERSION 120
#include "runtime/abi/context.h"

#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REAL(function) (__extension__(__typeof__(function) *) dlsym(RTLD_NEXT, #function))
#define KERNEL "__kernel void "
#define OF_MODEL "snn_kernel_"

enum { ARGUMENTS = SNN_POOL_COUNT + 2 };

static char *text;

/* A function's number is where its name is in the text. */
static cl_uint number_of(const char *name) {
    char declaration[256];
    (void)snprintf(declaration, sizeof declaration, "void %s(", name);
    return (cl_uint)(strstr(text, declaration) + strlen("void ") - text);
}

static void write_pools(FILE *stream, const char *type) {
    for (int pool = 0; pool < SNN_POOL_COUNT; pool++)
        (void)fprintf(stream, "%sp%d, ", type, pool);
}

static void write_kernel(FILE *stream) {
    (void)fputs(KERNEL "snn_any(", stream);
    write_pools(stream, "__global char *");
    (void)fputs("SnnLayout layout, SnnLaunch launch, uint number) {\n", stream);
    for (char *at = text; (at = strstr(at, KERNEL OF_MODEL)) != NULL;) {
        memset(at, ' ', strlen("__kernel"));
        const char *name = at + strlen(KERNEL);
        (void)fprintf(stream, "if (number == %td) %.*s(", name - text, (int)strcspn(name, "("), name);
        write_pools(stream, "");
        (void)fputs("layout, launch);\n", stream);
    }
    (void)fputs("}\n", stream);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *lengths,
                                     cl_int *errcode_ret) {
    char *kernel = NULL;
    size_t size;
    FILE *stream = open_memstream(&kernel, &size);
    text = strdup(strings[0]);
    if (count != 1 || lengths || !stream || !text)
        abort();
    write_kernel(stream);
    (void)fclose(stream);
    cl_program program = REAL(clCreateProgramWithSource)(context, 2, (const char *[]){text, kernel}, NULL, errcode_ret);
    free(kernel);
    return program;
}

cl_kernel clCreateKernel(cl_program program, const char *kernel_name, cl_int *errcode_ret) {
    if (strncmp(kernel_name, OF_MODEL, strlen(OF_MODEL)) != 0)
        return REAL(clCreateKernel)(program, kernel_name, errcode_ret);
    cl_kernel kernel = REAL(clCreateKernel)(program, "snn_any", errcode_ret);
    cl_uint number = number_of(kernel_name);
    if (kernel)
        *errcode_ret = clSetKernelArg(kernel, ARGUMENTS, sizeof number, &number);
    return kernel;
}
