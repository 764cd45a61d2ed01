runtime_files += files(
  'alone.c',
  'cells.c',
  'errands.c',
  'exchange.c',
  'meeting.c',
  'mpi.c',
  'ranks.h',
  'shares.c',
  'state.h',
  'transport.h',
)
