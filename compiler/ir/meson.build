snnc_sources += files(
  'bounds.c',
  'build.c',
  'build_helpers.c',
  'dependence.c',
  'dump.c',
  'evaluate.c',
  'primitives.c',
  'rewrite.c',
  'uses.c',
  'verify.c',
)
