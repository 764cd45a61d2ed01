snnc_sources += files(
  'flatten.c',
  'hoist.c',
  'merge.c',
)
