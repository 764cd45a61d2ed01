/* Prints the kernels for the CPU, as C that includes runtime/kernel/cpu/kernels.h. */
#pragma once

#include "compiler/ir/kernel.h"

const char *print_cpu_kernels(Arena *arena, const KernelProgram *program);
