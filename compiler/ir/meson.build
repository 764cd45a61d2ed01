snnc_sources += files(
  'bounds.c',
  'build.c',
  'evaluate.c',
  'uses.c',
  'primitives.c',
  'rewrite.c',
  'build_helpers.c',
)
