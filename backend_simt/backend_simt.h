/* Prints the kernels for GPUs, as one text that is both CUDA and OpenCL by the macros of
 * runtime/kernel/simt/dialect.h. */
#pragma once

#include "compiler/schedule/schedule.h"

const char *print_simt_kernels(Arena *arena, const KernelProgram *program, const Schedule *schedule);
