runtime_files += files(
  'event_counts.c',
  'events.c',
  'recording.c',
  'recording.h',
  'samples.c',
  'snapshots.c',
  'sorting.c',
  'sorting.h',
)
