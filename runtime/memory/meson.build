runtime_files += files('diagnostics.c', 'memory.c', 'memory.h', 'tables.c')
