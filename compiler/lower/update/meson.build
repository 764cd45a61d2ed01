snnc_sources += files(
  'reduction.c',
  'reset.c',
  'rewiring.c',
  'rows.c',
  'update.c',
)
