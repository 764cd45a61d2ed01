subdir('ir')
subdir('elaborate')
subdir('lower')
subdir('optimize')
subdir('schedule')

snnc_sources += files(
  'integrate/choice.c',
  'integrate/compensate.c',
  'integrate/coupled.c',
  'integrate/divisions.c',
  'integrate/exact.c',
  'integrate/explicit.c',
  'integrate/integrate.c',
  'integrate/jacobian.c',
  'integrate/linear.c',
  'integrate/noise.c',
  'integrate/rosenbrock.c',
  'integrate/slowness.c',
  'integrate/stage_time.c',
  'integrate/substeps.c',
  'integrate/tighten.c',
  'plan.c',
  'print/description.c',
  'print/printer.c',
  'print/spelling.c',
  'slice.c',
)

library_files = files(
  'library/bsim.snn',
  'library/mechanisms.snn',
  'library/neurons.snn',
  'library/rules.snn',
  'library/sources.snn',
  'library/sparse_coding.snn',
  'library/spike_by_spike.snn',
  'library/synapses.snn',
)
