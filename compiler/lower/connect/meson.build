snnc_sources += files(
  'convolution.c',
  'lists.c',
  'positions.c',
  'rules.c',
  'size_estimate.c',
)
