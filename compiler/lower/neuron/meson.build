snnc_sources += files(
  'population.c',
  'step.c',
)
