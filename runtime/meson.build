# snnc reads units as the simulators do.
snnc_sources += files('quantities.c', 'units.c')

# What snnc copies beside generated code.
runtime_files = files(
  'Makefile',
  'buffer.c',
  'buffer.h',
  'description.h',
  'disk.c',
  'disk.h',
  'quantities.c',
  'sharing.h',
  'snn.h',
  'units.c',
  'units.h',
)
subdir('checkpoint')
subdir('command')
subdir('core')
subdir('cpu')
subdir('data')
subdir('portable')
subdir('ranks')
subdir('simt')
