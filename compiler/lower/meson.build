subdir('neuron')
subdir('connect')
subdir('layout')
subdir('synapse')
subdir('update')

snnc_sources += files(
  'cells.c',
  'draws.c',
  'embedding.c',
  'lower.c',
  'lowering.c',
  'neuron_step.c',
  'ranks.c',
  'recordings.c',
  'resolve.c',
  'saving.c',
  'stages.c',
)
