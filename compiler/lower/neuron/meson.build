snnc_sources += files(
  'population.c',
)
