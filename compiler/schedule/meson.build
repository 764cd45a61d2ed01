snnc_sources += files(
  'stages.c',
)
