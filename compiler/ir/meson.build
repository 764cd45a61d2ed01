snnc_sources += files(
  'bounds.c',
  'build.c',
  'evaluate.c',
  'mentions.c',
  'primitives.c',
  'rewrite.c',
  'shorthand.c',
)
