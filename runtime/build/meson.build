runtime_files += files(
  'budget.c',
  'changes.c',
  'changes.h',
  'coupling.c',
  'data.c',
  'lists.c',
  'rewiring.c',
  'rings.c',
  'static_table.c',
  'sums.c',
  'synapses.c',
  'tiles.c',
)
