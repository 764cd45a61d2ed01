/* The entry point of sim-cpu, sim-cuda and sim-opencl, apart from the rest so that tests can call that. */
#include "runtime/cli/run.h"

int main(int argc, char **argv) { return snn_run_command(argc, argv); }
