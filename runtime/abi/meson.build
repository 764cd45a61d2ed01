runtime_files += files(
  'context.h',
  'description.h',
  'dialect.h',
  'launch.h',
  'post.h',
  'quantities.c',
  'sharing.h',
  'units.c',
  'units.h',
)
