# Builds the simulators of the model in this folder.
#
#   make                  sim-cpu, and sim-cuda too where nvcc is found
#   make cpu|cuda|opencl  one of them
#   make lib              libsnn-cpu.so, and libsnn-cuda.so likewise, behind runtime/snn.h; also lib-cpu and so on
#
# MPI=1 builds the programs for mpirun. ARCH names the GPU to compile for, such as sm_90; by default, this machine's
# first that is new enough. An empty PTX leaves out the code for other GPUs, and CPU_LEVEL=3 or 4 that for other levels
# of x86-64. Compressed data is read through zlib where that is found; ZLIB=0 leaves it out. CC, CFLAGS, LDFLAGS, MPICC,
# NVCC and NVCCFLAGS are honoured.

include model.mk

ifeq ($(filter -j% --jobserver%,$(MAKEFLAGS)),)
MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN)
endif

NVCC ?= $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
CUDA_INCLUDE ?= $(dir $(realpath $(shell command -v $(NVCC))))../include
MPICC ?= mpicc
# Not from the environment, where clusters may use the name for something else.
MPI =
WITH_MPI := $(filter-out 0,$(MPI))

# Flags that later ones do not wholly undo, or that link in code to set the floating-point mode of the whole process.
INEXACT = -mdaz-ftz -mpc32 -mpc64 -mpc80 -mfpmath=%387 -mfpmath=387% -mfpmath=both -fsingle-precision-constant \
	--use_fast_math -use_fast_math
$(foreach name,CC MPICC CFLAGS LDFLAGS NVCC NVCCFLAGS NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS, \
	$(eval override $(name) := $$(patsubst -Ofast,-O3,$$(filter-out $(INEXACT),$$($(name))))))

ZLIB := $(shell echo 'int main(void) { return inflateEnd(0); }' | \
	$(CC) $(CFLAGS) $(LDFLAGS) -include zlib.h -x c - -lz -o /dev/null >/dev/null 2>&1 && echo 1)
WITH_ZLIB := $(filter-out 0,$(ZLIB))
LIBRARIES = $(if $(WITH_ZLIB),-lz) -fopenmp -pthread -ldl -lm

# Equal bits depend on these. They come last, so that CFLAGS cannot undo them.
EXACT = -fno-fast-math -fno-math-errno -fno-trapping-math -ffp-contract=off
EXACT_LINK = -fno-unsafe-math-optimizations $(EXACT)
EXACT_CUDA = -fmad=false -prec-div=true -prec-sqrt=true -ftz=false

COMPILE = $(CC) -std=c17 -D_DEFAULT_SOURCE $(DEFINES) -I. -fPIC -fvisibility=hidden $(OWN_FLAGS) $(CFLAGS) $(EXACT)
DEFINES = $(PRECISION) $(CPU_LEVEL:%=-DSNN_CPU_LEVEL=%) $(if $(filter build/library/%,$@),-DSNN_LIBRARY) \
	$(if $(filter build/mpi/%,$@),-DSNN_MPI)
OWN_FLAGS = -O2
HEADERS := $(wildcard runtime/*.h runtime/*/*.h runtime/*/*/*.h) model.mk Makefile

# SOURCES leaves out what an older snnc wrote here.
objects = $(patsubst %.c,build/%.o,$(filter $(SOURCES),$(wildcard $(1))))
CORE := $(filter-out build/runtime/cli/% %/alone.o %/mpi.o,$(call objects,runtime/*/*.c))
COMMAND := $(call objects,runtime/cli/*.c)
SIMT := $(filter-out %/cuda.o %/opencl.o,$(call objects,runtime/devices/simt/*.c))

# A library has its own build of the model, in build/library, with code that a program has no use for. So has a program
# with MPI, in build/mpi.
cpu_OBJECTS := $(call objects,runtime/*/cpu/*.c)
cpu_MODEL = model.o kernels_cpu.o
cuda_OBJECTS := $(SIMT) build/runtime/devices/simt/cuda.o
cuda_MODEL = model.o kernels.fatbin.o
opencl_OBJECTS := $(SIMT) build/runtime/devices/simt/opencl.o
opencl_MODEL = model.o kernels.cl.o
opencl_LIBRARIES = -lOpenCL
builds = build/$(1) build/library/$(1) build/mpi/$(1)
PROGRAM_BUILD = $(if $(WITH_MPI),build/mpi/,build/)
TRANSPORT = $(if $(WITH_MPI),mpi,alone)

# Only goals that may need CUDA ask what nvcc and the GPUs are. KNOWN has the architectures, such as 90, that nvcc
# supports and that are new enough for the kernels.
CUDA_GOALS := $(filter-out clean %cpu %cpu.so %cpu.o %opencl %opencl.so,$(or $(MAKECMDGOALS),all))
ifneq ($(and $(NVCC),$(filter cuda,$(BACKENDS)),$(CUDA_GOALS)),)
KNOWN := $(filter-out 3% 5% 6%,$(shell $(NVCC) --list-gpu-arch 2>/dev/null | sed 's/compute_//' | sort -n))
CARDS := $(if $(filter undefined,$(origin ARCH)),$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader \
	2>/dev/null | sed -n 's/^\([0-9]*\)\.\([0-9]\)$$/sm_\1\2/p'))
endif
number = $(patsubst %f,%,$(patsubst %a,%,$(lastword $(subst _, ,$(1)))))
# The newest of them that is no newer than a card. An nvcc that lists none is left to judge.
nearest = $(lastword $(shell for n in $(or $(KNOWN),$(call number,$(1))); do \
	[ $$n -le $(call number,$(1)) ] 2>/dev/null && echo $$n; done))
too_old = $(strip $(foreach card,$(1),$(if $(call nearest,$(card)),,$(card))))
ARCH ?= $(firstword $(filter-out $(call too_old,$(CARDS)),$(CARDS)))
PTX ?= compute_$(firstword $(filter 75,$(KNOWN)) $(KNOWN) 75)
NEEDED = with this CUDA toolkit, a GPU must be sm_$(firstword $(KNOWN)) or later

DEFAULT := $(or $(filter cpu $(if $(NVCC),cuda),$(BACKENDS)),$(firstword $(BACKENDS)))
ABSENT := $(filter-out $(BACKENDS),cpu cuda opencl)

.PHONY: all lib clean cpu cuda opencl $(BACKENDS:%=lib-%)
.DELETE_ON_ERROR:
.SECONDEXPANSION:

all: $(DEFAULT)
lib: $(DEFAULT:%=lib-%)
$(BACKENDS): %: sim-%
$(BACKENDS:%=lib-%): lib-%: libsnn-%.so

ifneq ($(ABSENT),)
$(ABSENT):
	$(error snnc was not asked for the $@ backend; run it again with --backend $@)
endif

$(BACKENDS:%=sim-%): sim-%: $$(addprefix $(PROGRAM_BUILD),$$($$*_MODEL)) $$($$*_OBJECTS) $(CORE) $(COMMAND) \
		build/runtime/ranks/$(TRANSPORT).o build/linked-$(TRANSPORT)
	@echo "link $@"
	@$(if $(WITH_MPI),$(MPICC),$(CC)) $(CFLAGS) $(LDFLAGS) $(EXACT_LINK) $(filter %.o,$^) -o $@ $($*_LIBRARIES) $(LIBRARIES)

# Only one of these exists, so that a change of MPI links the programs again.
build/linked-alone build/linked-mpi:
	@mkdir -p build; rm -f build/linked-*; touch $@

# Likewise for zlib, which only the readers of data use.
build/runtime/with-zlib build/runtime/without-zlib:
	@mkdir -p $(@D); rm -f $(@D)/*-zlib; touch $@
$(call objects,runtime/io/*.c): build/runtime/$(if $(WITH_ZLIB),with,without)-zlib
$(call objects,runtime/io/*.c): OWN_FLAGS = -O2 $(if $(WITH_ZLIB),-DSNN_ZLIB)

$(BACKENDS:%=libsnn-%.so): libsnn-%.so: $$(addprefix build/library/,$$($$*_MODEL)) $$($$*_OBJECTS) $(CORE) \
		build/runtime/ranks/alone.o
	$(if $(WITH_MPI),$(error MPI=1 builds programs, not libraries))
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $(EXACT_LINK) -shared -Wl,-Bsymbolic,-soname,$@ $^ -o $@ $($*_LIBRARIES) $(LIBRARIES)

build/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

build/library/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

build/mpi/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

build/runtime/ranks/mpi.o: runtime/ranks/mpi.c $(HEADERS)
	$(if $(shell command -v $(MPICC)),,$(error $(MPICC) was not found; install MPI, on Debian libopenmpi-dev, or set MPICC))
	@mkdir -p $(@D)
	@$(MPICC) -std=c17 -I. -O2 $(CFLAGS) $(EXACT) -c $< -o $@

# GCC's passes that copy or move code across branches, or narrow an int to a bool, leave loops that it can no longer
# vectorise. Scheduling overlaps the long chains of exp and its like. Other compilers refuse these flags.
GCC_FLAGS = -fno-thread-jumps -fno-tree-pre -fno-tree-vrp -fno-tree-sink -fno-split-paths -fno-split-loops \
	-fno-unswitch-loops -fno-tree-loop-distribute-patterns --param=vect-epilogues-nomask=0 \
	-fschedule-insns -fsched-pressure
VECTOR_FLAGS := $(shell $(CC) -Werror $(GCC_FLAGS) -E -x c /dev/null >/dev/null 2>&1 && echo $(GCC_FLAGS))

$(cpu_OBJECTS) $(call builds,kernels_cpu.o): OWN_FLAGS = -O3 -fopenmp $(VECTOR_FLAGS)
build/runtime/os/host.o build/runtime/devices/team.o: OWN_FLAGS = -O2 -fopenmp
$(call builds,model.o): OWN_FLAGS = -O0
build/runtime/devices/simt/cuda.o: OWN_FLAGS = -O2 -isystem $(CUDA_INCLUDE)
build/runtime/devices/simt/cuda.o: | build/nvcc-flags

$(call builds,kernels.fatbin.o) $(call builds,kernels.cl.o): %.o: % runtime/devices/simt/device_code.S
	@$(CC) -DSNN_DEVICE_CODE='"$<"' -c runtime/devices/simt/device_code.S -o $@

# PTX serves any newer card, which compiles it at start-up. So that is what a card gets that nvcc does not know.
code_for = $(if $(filter $(call number,$(1)),$(call nearest,$(1))),$(1),compute_$(call nearest,$(1)))
CODES = $(sort $(PTX) $(foreach card,$(ARCH),$(call code_for,$(card))))
CUDA_FLAGS = -std=c++17 -O3 $(DEFINES) -I. -t 0 -Xcudafe --diag_suppress=177,--diag_suppress=550 \
	$(foreach code,$(CODES),-gencode arch=$(subst sm_,compute_,$(code)),code=$(code)) \
	$(NVCC_PREPEND_FLAGS) $(NVCCFLAGS) $(NVCC_APPEND_FLAGS) $(EXACT_CUDA)
# nvcc would add these itself, around its command line.
unexport NVCC_PREPEND_FLAGS NVCC_APPEND_FLAGS

# Changes only when the flags do, so that a new ARCH rebuilds the kernels.
build/nvcc-flags: FORCE
	$(if $(NVCC),,$(error nvcc was not found; install the CUDA toolkit, or set NVCC))
	$(if $(call too_old,$(ARCH)),$(error cannot build for $(call too_old,$(ARCH)): $(NEEDED)))
	$(if $(ARCH),,$(if $(CARDS),$(warning this machine has $(CARDS), but $(NEEDED); building PTX for other machines)))
	@mkdir -p build
	@echo '$(CUDA_FLAGS)' > $@.new; cmp -s $@.new $@ && rm $@.new || mv $@.new $@
FORCE:

$(call builds,kernels.fatbin): kernels_simt.cu build/nvcc-flags $(HEADERS)
	@mkdir -p $(@D)
	@$(NVCC) $(CUDA_FLAGS) -fatbin $< -o $@

# OpenCL takes one text, so the preprocessor puts the headers into it.
$(call builds,kernels.cl): kernels_simt.cu $(HEADERS)
	@mkdir -p $(@D)
	@$(CC) -E -P -undef -nostdinc -x c -DSNN_OPENCL $(DEFINES) -I. $< -o $@

clean:
	rm -rf build sim-cpu sim-cuda sim-opencl libsnn-cpu.so libsnn-cuda.so libsnn-opencl.so
