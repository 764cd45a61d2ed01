runtime_files += files(
  'cuda.c',
  'device_code.S',
  'dialect.h',
  'driver.h',
  'launch.h',
  'launched.c',
  'launched.h',
  'opencl.c',
  'resident.c',
  'resident.h',
  'schedule.c',
  'schedule.h',
)
