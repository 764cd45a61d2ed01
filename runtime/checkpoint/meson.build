runtime_files += files(
  'arrays.c',
  'checkpoint.c',
  'disk.c',
  'events.c',
  'format.h',
  'parts.h',
  'reading.c',
  'settings.c',
  'sums.c',
  'synapses.c',
  'writing.c',
)
