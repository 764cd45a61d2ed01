data_sources = files(
  '../runtime/buffer.c',
  '../runtime/data/content.c',
  '../runtime/data/csv.c',
  '../runtime/data/csv_cells.c',
  '../runtime/data/csv_layout.c',
  '../runtime/data/data.c',
  '../runtime/data/npy.c',
  '../runtime/data/npy_header.c',
  '../runtime/data/report.c',
)

if get_option('fuzzers')
  subdir('fuzz')
endif

check = dependency('check', required: get_option('unit_tests'))
if not check.found()
  subdir_done()
endif
openmp = dependency('openmp')

command_sources = files(
  '../runtime/command/choices.c',
  '../runtime/command/console.c',
  '../runtime/command/folder.c',
  '../runtime/command/json.c',
  '../runtime/command/npy_file.c',
  '../runtime/command/options.c',
  '../runtime/command/run.c',
  '../runtime/command/run_files.c',
  '../runtime/command/run_json.c',
  '../runtime/command/run_tuning.c',
  '../runtime/command/signals.c',
  '../runtime/command/summary.c',
  '../runtime/command/tuner.c',
  '../runtime/command/tuning_file.c',
  '../runtime/command/writer.c',
)

# NAME: what unit/NAME_test.c needs besides the compiler's library, as a list of files().
unit_tests = {
  'buffer': files('../runtime/buffer.c'),
  'command': [data_sources, command_sources, files('unit/mock_simulation.c')],
  'data': data_sources,
  'units': [],
  'distributions': [],
  'maths': [],
  'propagator': [],
  'random': files('../runtime/cpu/batches.c'),
  'sampling': [],
  'sorting': files('../runtime/buffer.c', '../runtime/core/sorting.c'),
  'diagnostics': [],
  'parser': [],
  'support': [],
  'syntax_errors': [],
}

foreach name, sources : unit_tests
  program = executable(
    name + '_test',
    ['unit/main.c', 'unit' / name + '_test.c', sources],
    dependencies: [snnc_library, check, openmp],
    # Check's macros rely on a GNU extension.
    c_args: c_compiler.get_supported_arguments('-Wno-gnu-zero-variadic-macro-arguments'),
    build_by_default: get_option('unit_tests').enabled(),
  )
  test(name, program, workdir: meson.project_source_root(), timeout: 600)
endforeach
