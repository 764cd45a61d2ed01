# Builds the simulators of the model in this folder.
#
#   make                  sim-cpu, and sim-cuda too where nvcc is found
#   make cpu|cuda|opencl  one of them
#   make lib              libsnn-cpu.so, and libsnn-cuda.so likewise, behind runtime/snn.h; also lib-cpu and so on
#
# ARCH names the GPU to compile for, such as sm_90; by default, the first one of this machine. An empty PTX leaves out
# the code for other GPUs, and CPU_LEVEL=3 or 4 that for other levels of x86-64. CC, CFLAGS, LDFLAGS and NVCC are
# honoured.

include model.mk

ifeq ($(filter -j% --jobserver%,$(MAKEFLAGS)),)
MAKEFLAGS += -j$(shell getconf _NPROCESSORS_ONLN)
endif

NVCC ?= $(or $(shell command -v nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
CUDA_INCLUDE ?= $(dir $(realpath $(shell command -v $(NVCC))))../include
ARCH ?= $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sed -n '1s/^\([0-9]*\)\.\([0-9]\)$$/sm_\1\2/p')
PTX ?= compute_75

# Equal bits depend on these. They come last, so that CFLAGS cannot undo them.
EXACT = -ffp-contract=off -fno-fast-math -fno-math-errno -fno-trapping-math
EXACT_CUDA = -fmad=false -prec-div=true -prec-sqrt=true -ftz=false

COMPILE = $(CC) -std=c17 -D_DEFAULT_SOURCE $(DEFINES) -I. -fPIC -fvisibility=hidden $(OWN_FLAGS) $(CFLAGS) $(EXACT)
DEFINES = $(PRECISION) $(CPU_LEVEL:%=-DSNN_CPU_LEVEL=%) $(if $(filter build/library/%,$@),-DSNN_LIBRARY)
OWN_FLAGS = -O2
HEADERS := $(wildcard runtime/*.h runtime/*/*.h) model.mk Makefile

# SOURCES leaves out what an older snnc wrote here.
objects = $(patsubst %.c,build/%.o,$(filter $(SOURCES),$(wildcard $(1))))
CORE := $(call objects,runtime/*.c runtime/checkpoint/*.c runtime/core/*.c runtime/data/*.c)
COMMAND := $(call objects,runtime/command/*.c)
SIMT := $(call objects,runtime/simt/schedule.c runtime/simt/launched.c runtime/simt/resident.c)

# A library has its own build of the model, in build/library, with code that a program has no use for.
cpu_OBJECTS := $(call objects,runtime/cpu/*.c)
cpu_MODEL = model.o kernels_cpu.o
cpu_LIBRARIES = -fopenmp
cuda_OBJECTS := $(SIMT) build/runtime/simt/cuda.o
cuda_MODEL = model.o kernels.fatbin.o
cuda_LIBRARIES = -ldl
opencl_OBJECTS := $(SIMT) build/runtime/simt/opencl.o
opencl_MODEL = model.o kernels.cl.o
opencl_LIBRARIES = -lOpenCL
both = build/$(1) build/library/$(1)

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

$(BACKENDS:%=sim-%): sim-%: $$(addprefix build/,$$($$*_MODEL)) $$($$*_OBJECTS) $(CORE) $(COMMAND)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@ $($*_LIBRARIES) -pthread -lm

$(BACKENDS:%=libsnn-%.so): libsnn-%.so: $$(addprefix build/library/,$$($$*_MODEL)) $$($$*_OBJECTS) $(CORE)
	@echo "link $@"
	@$(CC) $(CFLAGS) $(LDFLAGS) -shared -Wl,-Bsymbolic,-soname,$@ $^ -o $@ $($*_LIBRARIES) -lm

build/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

build/library/%.o: %.c $(HEADERS)
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

# GCC's passes that copy or move code across branches, or narrow an int to a bool, leave loops that it can no longer
# vectorise. Scheduling overlaps the long chains of exp and its like. Other compilers refuse these flags.
GCC_FLAGS = -fno-thread-jumps -fno-tree-pre -fno-tree-vrp -fno-tree-sink -fno-split-paths -fno-split-loops \
	-fno-unswitch-loops -fno-tree-loop-distribute-patterns --param=vect-epilogues-nomask=0 \
	-fschedule-insns -fsched-pressure
VECTOR_FLAGS := $(shell $(CC) -Werror $(GCC_FLAGS) -E -x c /dev/null >/dev/null 2>&1 && echo $(GCC_FLAGS))

$(cpu_OBJECTS) $(call both,kernels_cpu.o): OWN_FLAGS = -O3 -fopenmp $(VECTOR_FLAGS)
$(call both,model.o): OWN_FLAGS = -O0
build/runtime/simt/cuda.o: OWN_FLAGS = -O2 -isystem $(CUDA_INCLUDE)
build/runtime/simt/cuda.o: | build/nvcc-flags

$(call both,kernels.fatbin.o) $(call both,kernels.cl.o): %.o: % runtime/simt/device_code.S
	@$(CC) -DSNN_DEVICE_CODE='"$<"' -c runtime/simt/device_code.S -o $@

# PTX for the oldest card serves any newer one, which compiles it at start-up.
CUDA_FLAGS = -std=c++17 -O3 $(DEFINES) -I. $(foreach arch,$(PTX),-gencode arch=$(arch),code=$(arch)) \
	$(foreach arch,$(ARCH),-gencode arch=$(subst sm_,compute_,$(arch)),code=$(arch)) -t 0 \
	-Xcudafe --diag_suppress=177,--diag_suppress=550 $(NVCCFLAGS) $(EXACT_CUDA)

# Changes only when the flags do, so that a new ARCH rebuilds the kernels.
build/nvcc-flags: FORCE
	$(if $(NVCC),,$(error nvcc was not found; install the CUDA toolkit, or set NVCC))
	@mkdir -p build
	@echo '$(CUDA_FLAGS)' > $@.new; cmp -s $@.new $@ && rm $@.new || mv $@.new $@
FORCE:

$(call both,kernels.fatbin): kernels_simt.cu build/nvcc-flags $(HEADERS)
	@mkdir -p $(@D)
	@$(NVCC) $(CUDA_FLAGS) -fatbin $< -o $@

# OpenCL takes one text, so the preprocessor puts the headers into it.
$(call both,kernels.cl): kernels_simt.cu $(HEADERS)
	@mkdir -p $(@D)
	@$(CC) -E -P -undef -nostdinc -x c -DSNN_OPENCL $(DEFINES) -I. $< -o $@

clean:
	rm -rf build sim-cpu sim-cuda sim-opencl libsnn-cpu.so libsnn-cuda.so libsnn-opencl.so
