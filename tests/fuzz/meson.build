# NAME: the sources of the target NAME_fuzzer. `run` sets up a build in which they can be made.
fuzzers = {
  'model': files('model_fuzzer.c', 'model_mutator.c'),
  'npy': [files('data_fuzzer.c', '../../runtime/abi/quantities.c', '../../runtime/abi/units.c'), data_sources],
  'csv': [files('data_fuzzer.c', '../../runtime/abi/quantities.c', '../../runtime/abi/units.c'), data_sources],
}

foreach name, sources : fuzzers
  executable(
    name + '_fuzzer',
    sources,
    dependencies: name == 'model' ? snnc_library : [libm, zlib],
    include_directories: repository_root,
    link_args: '-fsanitize=fuzzer',
    build_by_default: false,
  )
endforeach
