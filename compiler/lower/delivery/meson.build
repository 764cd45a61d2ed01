snnc_sources += files(
  'accumulate.c',
  'handlers.c',
  'input_buffer.c',
  'pull.c',
  'push.c',
  'static.c',
  'tiled_pull.c',
)
