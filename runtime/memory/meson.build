runtime_files += files('memory.c', 'readback.c', 'tables.c')
