# SPDX-License-Identifier: GPL-2.0 OR BSD-2-Clause
#   make         build build/rdmasnoop
#   make demo    install what is missing, boot the lab and show the tool on perftest
#   make test    install what is missing and run the tests
#   make bench   install what is missing and measure the overhead
#   make lint    install the linters and run them
#   make install, uninstall, portable, static, deb, rpm    see docs/install.md, also for CROSS_COMPILE

VERSION := 0.1.0

ifdef CROSS_COMPILE
CC := $(CROSS_COMPILE)gcc
TRIPLET := $(notdir $(CROSS_COMPILE:%-=%))
MACHINE := $(firstword $(subst -, ,$(TRIPLET)))
OUT := build/$(MACHINE)
SYSROOT ?= $(OUT)/sysroot
SYSROOT_FLAGS := --sysroot=$(abspath $(SYSROOT))
PKG_CONFIG ?= env PKG_CONFIG_SYSROOT_DIR=$(abspath $(SYSROOT)) \
	PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/$(TRIPLET)/pkgconfig:$(SYSROOT)/usr/lib/pkgconfig pkg-config
else
MACHINE := $(shell uname -m)
TRIPLET := $(MACHINE)-linux-gnu
OUT := build
override SYSROOT :=
endif

# The targets that need Debian 12, and what scripts/setup installs for each.
SETUP.demo := build lab demo
SETUP.test := build lab test fuzz
SETUP.test-long := $(SETUP.test) arm64 package vendor
SETUP.test-all := $(SETUP.test-long)
SETUP.ci := $(SETUP.test-long) lint
SETUP.bench := build lab bench
SETUP.lint := build lab lint
SETUP.portable := build package
SETUP.test-packages := build package
SETUP.test-arm64 := build arm64
# These install nothing on the host itself.
$(foreach goal,static deb rpm,$(eval SETUP.$(goal) := $(SETUP.portable)))
$(foreach goal,test-unit test-fuzz test-cli,$(eval SETUP.$(goal) := $(SETUP.test)))
SETUP.format := $(SETUP.lint)

# On any other host they are made in a Debian 12 root, by the route that VIA names or by any.
VIA ?= $(shell . "$${OS_RELEASE:-/etc/os-release}" && \
	[ "$$ID $$VERSION_ID" = "debian 12" ] && echo native)
ROOT_GOALS := $(strip $(foreach goal,$(MAKECMDGOALS),$(if $(SETUP.$(goal)),$(goal))))

ifneq ($(if $(filter native,$(VIA)),,$(ROOT_GOALS)),)
include scripts/root/rules.mk
else # To the end of the file.

CLANG ?= clang
ifndef BPFTOOL
BPFTOOL := $(shell scripts/find-bpftool)
endif
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g
# Debian's own Python, which has its packaged pytest and flake8.
PYTHON ?= /usr/bin/python3

LIBRARIES := libbpf libelf zlib libmnl json-c libevent_core libevent_extra ncursesw
WARNINGS := -Wall -Wextra $(WERROR) -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2
USER_FLAGS = -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(WARNINGS) -pthread \
	$(SYSROOT_FLAGS) -Iuser -Ibpf -I$(OUT)/skeleton $(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
USER_LIBS = $(SYSROOT_FLAGS) -pthread -lm $(shell $(PKG_CONFIG) --libs $(LIBRARIES))
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

BPF_ARCH := $(subst aarch64,arm64,$(subst x86_64,x86,$(MACHINE)))
# Newer clang defaults to the v3 instruction set, with which Linux 5.10 refuses the programs.
# libbpf's BPF_CORE_READ declares a const variable with no value, of which clang 21 and later warn.
BPF_FLAGS = -target bpf -mcpu=v1 -O2 -g -std=gnu11 -Wall -Wextra $(WERROR) -Wno-unused-parameter \
	-Wno-unknown-warning-option -Wno-default-const-init-var-unsafe \
	-D__TARGET_ARCH_$(BPF_ARCH) -Ibpf -Ivmlinux $(shell $(PKG_CONFIG) --cflags libbpf) \
	$(SYSROOT_FLAGS) -idirafter $(SYSROOT)/usr/include/$(TRIPLET)

BPF_SOURCES := $(wildcard bpf/*/*.bpf.c)
USER_SOURCES := $(sort $(shell find user -name '*.c'))
UNIT_SOURCES := $(wildcard tests/unit/*.c)
WORKLOAD_SOURCES := $(wildcard tests/workloads/*.c)
COLLECTIVE_SOURCES := $(wildcard tests/collective/*.c)
SIMULATOR_SOURCES := $(wildcard tests/simulator/*.c)
MODEL_SOURCES := $(wildcard tests/connectx/*.c)
PROPERTY_SOURCES := $(wildcard tests/properties/*.c)
READER_SOURCES := $(wildcard tests/reader/*.c)
FAULT_SOURCES := $(wildcard tests/faults/*.c)
UCX_SOURCES := $(wildcard tests/ucx/*.c)
MPI_SOURCES := $(wildcard tests/mpi/*.c)
FUZZ_SOURCES := $(wildcard tests/fuzz/*.c)
SKELETONS := $(patsubst %.bpf.c,$(OUT)/skeleton/%.skel.h,$(notdir $(BPF_SOURCES)))
OBJECTS := $(USER_SOURCES:%.c=$(OUT)/%.o)
SANITIZED := $(USER_SOURCES:%.c=build/sanitized/%.o)
UNITS := $(UNIT_SOURCES:tests/%.c=build/%)
FUZZERS := $(FUZZ_SOURCES:tests/%.c=build/%)
SIMULATOR := $(if $(SIMULATOR_SOURCES),build/job-simulator)

.PHONY: all demo test test-long test-all ci test-programs lab-programs test-unit test-fuzz \
	test-cli bench lint run-linters format clean clean-root dependencies
.DELETE_ON_ERROR:
.SECONDARY:

all: $(OUT)/rdmasnoop

dependencies:
	@CC='$(CC)' FLAGS='$(SYSROOT_FLAGS) $(CPPFLAGS)' CLANG='$(CLANG)' BPFTOOL='$(BPFTOOL)' \
		PKG_CONFIG='$(PKG_CONFIG)' scripts/check-dependencies

vpath %.bpf.c $(sort $(dir $(BPF_SOURCES)))

$(OUT)/bpf/%.o: %.bpf.c | dependencies
	@mkdir -p $(@D)
	$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

# Linking drops the DWARF, which would otherwise be embedded in the program.
$(OUT)/skeleton/%.skel.h: $(OUT)/bpf/%.o
	@mkdir -p $(@D)
	$(BPFTOOL) gen object $(<:.o=.linked.o) $<
	$(BPFTOOL) gen skeleton $(<:.o=.linked.o) name $*_bpf >$@

$(OUT)/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(OUT)/rdmasnoop: $(OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(USER_LIBS) -o $@

build/sanitized/%.o: %.c | $(SKELETONS)
	@mkdir -p $(@D)
	$(CC) $(USER_FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

# Every cmocka test takes a state, wanted or not.
build/sanitized/tests/%.o: WARNINGS += -Wno-unused-parameter

# tests/reader builds BPF code for the host.
READER_FLAGS := -fno-strict-aliasing -Wno-unknown-pragmas -Wno-unused-parameter -Wno-unused-function
READER_UNITS := backoff connections latency ring stalls jobs devx_commands devx_search

build/sanitized/tests/reader/%.o build/fuzzed/tests/reader/%.o: WARNINGS += $(READER_FLAGS)
$(addsuffix /tests/unit/timing.o,build/sanitized $(OUT)): WARNINGS += -fno-strict-aliasing
$(addprefix build/unit/,$(READER_UNITS)): $(READER_SOURCES:%.c=build/sanitized/%.o)

build/sanitized/rdmasnoop: $(SANITIZED)
	$(CC) $(SANITIZE) $^ $(USER_LIBS) -o $@

build/unit/%: build/sanitized/tests/unit/%.o $(filter-out %/main.o,$(SANITIZED))
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $^ $(USER_LIBS) -lcmocka -o $@

build/golden-metrics: build/sanitized/tests/golden/metrics.o $(filter-out %/main.o,$(SANITIZED))
	$(CC) $(SANITIZE) $^ $(USER_LIBS) -o $@

# The layouts of the firmware interface, which are fetched.
MLX5_IFC := build/lab/mlx5/mlx5_ifc.h
MLX5_FLAGS := -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -isystem $(dir $(MLX5_IFC))

$(MLX5_IFC):
	scripts/lab-header

IFC_UNITS := $(addsuffix /tests/unit/devx_commands.o,build/sanitized $(OUT))

$(IFC_UNITS): WARNINGS += -isystem $(dir $(MLX5_IFC))
$(IFC_UNITS): | $(MLX5_IFC)

build/tests/connectx/%.o: tests/connectx/%.c | $(MLX5_IFC)
	@mkdir -p $(@D)
	$(CC) $(MLX5_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

build/sanitized/tests/connectx/%.o: tests/connectx/%.c | $(MLX5_IFC)
	@mkdir -p $(@D)
	$(CC) $(MLX5_FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

build/connectx: $(MODEL_SOURCES:%.c=build/%.o)
	$(CC) $(CFLAGS) $^ -o $@

build/sanitized/connectx: $(MODEL_SOURCES:%.c=build/sanitized/%.o)
	$(CC) $(SANITIZE) $^ -o $@

# Python loads the second, to post from its own process.
build/workload build/workload.so: $(WORKLOAD_SOURCES) $(wildcard tests/workloads/*.h) \
		tests/connectx/ifc.h | $(MLX5_IFC)
	$(CC) $(MLX5_FLAGS) $(CFLAGS) -pthread $(WORKLOAD_SOURCES) \
		$(if $(filter %.so,$@),-shared -fPIC -Xlinker -Bsymbolic) -libverbs -lmlx5 -lrdmacm -o $@

build/collective: $(COLLECTIVE_SOURCES) $(wildcard tests/collective/*.h) tests/workloads/ibv.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) $(COLLECTIVE_SOURCES) -libverbs -lmlx5 -o $@

build/faults/%: tests/faults/%.c $(wildcard tests/faults/*.h) tests/workloads/ibv.h
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -pthread $< -libverbs -lmlx5 -lrdmacm -o $@

build/job-simulator: $(SIMULATOR_SOURCES:%.c=$(OUT)/%.o) $(filter-out %/main.o,$(OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) $^ $(USER_LIBS) -o $@

build/ucx-calls: $(UCX_SOURCES)
	@mkdir -p $(@D)
	$(CC) -std=gnu11 $(WARNINGS) -Wno-unused-parameter $(CFLAGS) $^ -lucp -o $@

# scripts/lab-programs fetches Open MPI, if it can.
MPI := build/lab/openmpi

build/mpi-steps: $(MPI_SOURCES)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -idirafter $(MPI)/include $^ \
		$(MPI)/lib/libmpi.so -Wl,-rpath,$(realpath $(MPI))/lib -o $@

# And NVML's header.
NVML_HEADER := build/lab/nvml/targets/x86_64-linux/include/nvml.h
NVML := build/nvml/libnvidia-ml.so.1

$(NVML): tests/nvml/library.c
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -isystem $(dir $(NVML_HEADER)) \
		-shared -fPIC $< -o $@

build/no-fentry.so: tests/preload/no_fentry.c
build/misplace.so: tests/preload/misplace.c
build/listen-first.so: tests/preload/listen_first.c
build/no-fentry.so build/misplace.so build/listen-first.so:
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) $(CFLAGS) -shared -fPIC $< -o $@

build/properties: $(PROPERTY_SOURCES:%.c=build/sanitized/%.o) \
		build/sanitized/tests/reader/programs.o
	$(CC) $(SANITIZE) $^ -libverbs -lmlx5 -o $@

# What reads recordings and traces, and all that is then printed of them.
REPLAY_CODE := $(wildcard user/view/*.c) $(addprefix user/recording/,chrome_clock.c \
	chrome_merge.c connections.c decode.c encode.c filter.c gpus.c hosts.c input.c json_get.c \
	other_ends.c ports.c qp_end.c reader.c replay.c)
COMMON_CODE := $(wildcard user/model/*.c user/model/*/*.c user/util/*.c)

build/fuzzed/%.o: %.c
	@mkdir -p $(@D)
	$(CLANG) $(USER_FLAGS) $(SANITIZE) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

# Loops over no rows add zero to a null pointer, which clang alone objects to.
$(patsubst %.c,build/fuzzed/%.o,$(REPLAY_CODE) $(COMMON_CODE)): \
	SANITIZE += -fno-sanitize=pointer-overflow

build/fuzz/queues: $(READER_SOURCES:%.c=build/fuzzed/%.o)
build/fuzz/devx: $(READER_SOURCES:%.c=build/fuzzed/%.o) \
	build/fuzzed/user/collect/discovery/mlx5/devx_locate.o
build/fuzz/recording: $(REPLAY_CODE:%.c=build/fuzzed/%.o)
build/fuzz/%: build/fuzzed/tests/fuzz/%.o $(COMMON_CODE:%.c=build/fuzzed/%.o)
	@mkdir -p $(@D)
	$(CLANG) $(SANITIZE) -fsanitize=fuzzer $^ $(USER_LIBS) -o $@

demo:
	scripts/setup $(SETUP.$@)
	$(MAKE) -j$$(nproc) all build/workload build/collective
	scripts/lab --fast scripts/guest/demo

# $(call lanes,SUITES) installs and builds for the suites of scripts/lanes, and runs them.
# All the installing comes first, since two lanes cannot use apt at once.
define lanes
	scripts/setup $(SETUP.$@)
	$(MAKE) -j$$(nproc) test-programs lab-programs
	scripts/lanes $(1)
endef

test:
	$(call lanes,test)

test-long:
	$(call lanes,long)

test-all: FRAMEWORKS := frameworks
test-all:
	$(call lanes,all)

# Only here is a warning an error. Whatever was compiled before may have had one, so it goes.
ci: export WERROR := -Werror
ci:
	rm -rf $(filter-out $(addprefix build/,lab debian fresh foreign),$(wildcard build/*))
	$(call lanes,lint test long)

export FRAMEWORKS
lab-programs:
	scripts/lab-programs $(FRAMEWORKS)
	[ ! -d $(MPI) ] || $(MAKE) build/mpi-steps
	[ ! -f $(NVML_HEADER) ] || $(MAKE) $(NVML)

test-programs: build/rdmasnoop build/sanitized/rdmasnoop build/workload build/workload.so \
	build/sanitized/connectx build/no-fentry.so build/misplace.so build/listen-first.so \
	build/ucx-calls build/properties build/golden-metrics build/collective $(SIMULATOR) \
	$(FUZZERS) $(UNITS) $(FAULT_SOURCES:tests/%.c=build/%)

test-unit: $(UNITS)
	@set -e; for unit in $(UNITS); do $$unit; done

FUZZ = -verbosity=0 -print_funcs=0 -len_control=0 -artifact_prefix=build/fuzz/

test-fuzz: $(FUZZERS)
	build/fuzz/devx $(FUZZ) -max_len=512 $(or $(FUZZ_OPTIONS),-seed=1 -runs=60000)
	build/fuzz/queues $(FUZZ) -max_len=512 $(or $(FUZZ_OPTIONS),-seed=1 -runs=60000)
	rm -rf build/fuzz/corpus && mkdir build/fuzz/corpus
	build/fuzz/recording $(FUZZ) -max_len=16384 $(or $(FUZZ_OPTIONS),-seed=1 -runs=2000) \
		build/fuzz/corpus tests/recordings tests/fuzz/seeds

PYTEST := $(PYTHON) -B -m pytest

test-cli: build/rdmasnoop build/sanitized/rdmasnoop build/golden-metrics $(SIMULATOR)
	$(PYTEST) tests/cli

BENCHMARKS ?= mlx5 rxe table reader exact-rate estimates probes idle memory memory-no-btf start-up \
	start-up-no-btf scale scale-no-btf firmware firmware-no-btf owners stalls report why why-scale

# The last needs no guest.
bench:
	scripts/setup $(SETUP.$@)
	$(MAKE) -j$$(nproc) all build/workload build/baseline/rdmasnoop build/untimed/rdmasnoop \
		$(SIMULATOR)
	@missed=0; for name in $(BENCHMARKS); do \
		guest="scripts/lab --fast --parallel -t 3600"; \
		case $$name in report | why*) guest= ;; esac; \
		case $$name in *-no-btf) guest="$$guest --no-btf" ;; esac; \
		case $$name in firmware*) guest="$$guest --devices 8" ;; esac; \
		$$guest env PATIENCE=600 PYTHONPATH=tests/lab:tests/common \
			$(PYTHON) -B tests/bench $$name || missed=1; \
	done; exit $$missed

C_FILES := $(shell find $(wildcard bpf vmlinux user tests scripts) -name '*.[ch]')

# The analyser assumes that no function of a system header frees anything, as libbpf's do.
TIDY_FLAGS = $(USER_FLAGS) -Wno-unused-parameter --no-system-header-prefix=bpf/ \
	-isystem $(dir $(MLX5_IFC)) -idirafter $(MPI)/include

PYTHON_SCRIPTS := scripts/check-includes scripts/hardware-check scripts/lanes \
	scripts/reasons-table

lint:
	scripts/setup $(SETUP.$@)
	$(MAKE) run-linters

run-linters: WERROR := -Werror
run-linters: $(SKELETONS) $(MLX5_IFC)
	clang-format --dry-run -Werror $(C_FILES)
	scripts/check-includes
	shellcheck .ci/run $$(grep -rlE '^(#!/bin/|# shellcheck shell=)' scripts)
	$(PYTHON) -m flake8 tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m mypy --strict --cache-dir build/mypy --scripts-are-modules $(PYTHON_SCRIPTS)
	mandoc -T lint -W warning docs/*.8
	printf '%s\n' $(USER_SOURCES) $(UNIT_SOURCES) $(WORKLOAD_SOURCES) $(PROPERTY_SOURCES) \
		$(MODEL_SOURCES) $(UCX_SOURCES) $(FUZZ_SOURCES) tests/preload/*.c tests/golden/metrics.c \
		$(COLLECTIVE_SOURCES) $(SIMULATOR_SOURCES) $(FAULT_SOURCES) \
		$(READER_SOURCES) scripts/package/*.c $(if $(wildcard $(MPI)),$(MPI_SOURCES)) | \
		xargs -P$$(nproc) -I{} clang-tidy --quiet {} -- $(TIDY_FLAGS)
	clang-tidy --quiet $(BPF_SOURCES) -- $(BPF_FLAGS)
	clang-tidy --quiet tests/cross/abi.bpf.c -- $(BPF_FLAGS) $(GLIBC_DEFINES)

format:
	clang-format -i $(C_FILES)

clean:
	rm -rf --one-file-system build

clean-root:
	VIA='$(filter-out native,$(VIA))' scripts/debian-root --remove

# The container image is built without them.
-include scripts/package/rules.mk tests/bench/baseline.mk

-include $(wildcard $(OUT)/bpf/*.d $(OBJECTS:.o=.d) $(SANITIZED:.o=.d) build/sanitized/tests/*/*.d \
	build/tests/*/*.d) $(if $(wildcard build/fuzzed),$(shell find build/fuzzed -name '*.d'))

endif
