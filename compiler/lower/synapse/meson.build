snnc_sources += files(
  'coupling.c',
  'delays.c',
  'gather.c',
  'histories.c',
  'needs.c',
  'projection.c',
  'recordings.c',
  'ring_growth.c',
  'sending.c',
  'slots.c',
  'synapse_step.c',
  'terms.c',
)
