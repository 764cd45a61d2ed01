snnc_sources += files(
  'lists.c',
  'positions.c',
  'rules.c',
  'size_estimate.c',
)
