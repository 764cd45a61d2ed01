snnc_sources += files(
  'backend_simt.c',
)
