# snnc reads units and writes files as the simulators do.
snnc_sources += files('abi/quantities.c', 'abi/units.c', 'os/buffer.c', 'os/os.c')

# What snnc copies beside generated code. A folder includes only from those before it.
runtime_files = files('Makefile', 'snn.h')
subdir('abi')
subdir('os')
subdir('kernel')
subdir('memory')
subdir('devices')
subdir('io')
subdir('ranks')
subdir('build')
subdir('record')
subdir('step')
subdir('checkpoint')
subdir('api')
subdir('cli')
