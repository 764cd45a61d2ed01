runtime_files += files(
  'alone.c',
  'cells.c',
  'collectives.c',
  'communication.c',
  'exchange.c',
  'mpi.c',
  'partition.c',
  'ranks.h',
  'transport.h',
)
