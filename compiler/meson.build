subdir('support')
subdir('elaborate')

snnc_sources += files(
  'command/explain.c',
  'command/folder.c',
  'command/options.c',
  'integrate/divisions.c',
  'integrate/exact.c',
  'integrate/integrate.c',
  'integrate/linear.c',
  'integrate/tighten.c',
  'ir/build.c',
  'ir/evaluate.c',
  'ir/primitives.c',
  'ir/rewrite.c',
  'ir/shorthand.c',
  'lower/draws.c',
  'lower/flatten.c',
  'lower/hoist.c',
  'lower/lists.c',
  'lower/lower.c',
  'lower/lowering.c',
  'lower/merge.c',
  'lower/neuron_step.c',
  'lower/population.c',
  'lower/positions.c',
  'lower/projection.c',
  'lower/recordings.c',
  'lower/rules.c',
  'print/description.c',
  'print/printer.c',
  'print/spelling.c',
  'slice.c',
)

library_files = files(
  'library/mechanisms.snn',
  'library/neurons.snn',
  'library/sources.snn',
  'library/synapses.snn',
)
