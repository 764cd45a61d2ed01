runtime_files += files(
  'alone.c',
  'cells.c',
  'communication.c',
  'exchange.c',
  'collectives.c',
  'mpi.c',
  'ranks.h',
  'partition.c',
  'state.h',
  'transport.h',
)
