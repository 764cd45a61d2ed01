runtime_files += files(
  'errors.c',
  'hash.c',
  'projections.c',
  'properties.c',
  'settings.c',
  'simulation.c',
  'simulation.h',
  'vars.c',
)
