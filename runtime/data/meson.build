data_sources = files(
  'content.c',
  'content.h',
  'csv.c',
  'csv.h',
  'csv_cells.c',
  'csv_cells.h',
  'csv_layout.c',
  'csv_layout.h',
  'data.c',
  'data.h',
  'npy.c',
  'npy.h',
  'npy_header.c',
  'report.c',
  'report.h',
)
runtime_files += data_sources
