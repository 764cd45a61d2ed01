snnc_sources += files(
  'flatten.c',
  'merge.c',
)
