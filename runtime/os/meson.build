runtime_files += files(
  'buffer.c',
  'buffer.h',
  'crc.c',
  'crc.h',
  'entry.c',
  'entry.h',
  'host.c',
  'host.h',
  'os.c',
  'os.h',
)
