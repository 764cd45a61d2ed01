# snnc reads units as the simulators do.
snnc_sources += files('abi/quantities.c', 'abi/units.c')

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
