snnc_sources += files(
  'dump.c',
  'schedule.c',
  'verify.c',
)
