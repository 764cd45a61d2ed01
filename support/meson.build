snnc_sources += files(
  'arena.c',
  'diagnostics.c',
  'diagnostics_print.c',
  'map.c',
  'source.c',
  'suggestion.c',
  'text.c',
  'utf8.c',
)
