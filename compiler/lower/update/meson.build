snnc_sources += files(
  'passes.c',
  'reduction.c',
  'reset.c',
  'rewiring.c',
  'rows.c',
  'unfold.c',
  'update.c',
)
