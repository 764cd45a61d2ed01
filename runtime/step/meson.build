runtime_files += files('chunks.c', 'injections.c', 'reports.c', 'stepping.c', 'unroll.c')
