snnc_sources += files(
  'convolution.c',
  'forecast.c',
  'lists.c',
  'positions.c',
  'rules.c',
)
