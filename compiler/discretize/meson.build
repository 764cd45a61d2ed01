subdir('integrate')

snnc_sources += files(
  'discretize.c',
  'distribute.c',
  'population.c',
  'projection.c',
  'sweeps.c',
  'thresholds.c',
  'update.c',
)
