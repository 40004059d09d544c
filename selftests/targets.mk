# SPDX-License-Identifier: MIT
#
# The entry points that test. Documentation/testing.md describes them.

KERNEL ?= 6.12

# The guest's shell gets the command as it was typed.
unexport CMD
export PERFMARK_COMMAND := $(value CMD)

kernels_of = $(shell awk '!/^\#/ && $$2 ~ /$(1)/ { print $$1 }' selftests/vm/kernels)

.PHONY: demo vm check test test-all abi stress fuzz

## demo: set up what is missing, boot a guest, and find out why a server has slow requests
demo: export PERFMARK_COMMAND := examples/demo.sh
demo: export TIMEOUT ?= 600

## vm: a shell or CMD=... in a guest with the module loaded; KERNEL=NAME or a kernel tree
demo vm:
	@selftests/setup.sh guest
	@selftests/prepare.sh '$(KERNEL)' >&2
	@selftests/vm/boot.sh '$(KERNEL)' "$$PERFMARK_COMMAND"

## test: the linters, the host's tests, and the guests 6.1, 6.12 and arm64
test: kernels = $(call kernels_of,test)
test: places = $(kernels) host

## test-all: also the newest, real-time and debug kernels, and the slow tests
test-all: kernels = $(call kernels_of,.)
# The two slowest start first.
test-all: places = debug host $(filter-out debug,$(kernels))
test-all: export TIER = all

test test-all:
	@selftests/setup.sh guest cross test
	@$(MAKE) -s -k -j$$(nproc) $(kernels:%=boot-%) lint-files
	@selftests/run.sh '$(places)'

# The first boot fetches all that a guest needs, while the linters run.
boot-%:
	@TIMEOUT=600 selftests/vm/boot.sh $* true

## check: the tests or suites T='host/NAME module ...', on the host or in KERNEL='NAME...'
check:
	@selftests/setup.sh guest
	@PERFMARK_TEST_CASE='$(CASE)' selftests/run.sh '$(KERNEL) host' $(T)

## abi: write the lists in selftests/abi anew; commit only lines that were added
abi: userspace
	@for list in symbols uapi public; do \
		selftests/abi/dump.sh $$list >selftests/abi/$$list || exit; \
	done

## stress: the seeded stress runs: without the module, on 6.1 and on the debug kernel; SEED=N repeats one
stress: export SEED := $(or $(SEED),$(shell date +%s))
stress: export TIMEOUT ?= 7200
stress: export CPUS ?= $(if $(filter 1 2 3,$(shell nproc)),2,4)
# kmemleak visits every page.
stress: export MEMORY ?= 1G
stress:
	@selftests/setup.sh guest
	@echo "SEED=$$SEED"
	@selftests/prepare.sh host host/arena.c
	@PERFMARK_TEST_MARKS=100000000 build/asan/selftests/host/arena
	@selftests/prepare.sh 6.1 $(stress_programs:build/selftests/%=%.c)
	@selftests/vm/boot.sh 6.1 selftests/stress/run.sh
	@selftests/prepare.sh debug
	@selftests/vm/boot.sh debug 'selftests/stress/run.sh && selftests/vm/kmemleak.sh'

## fuzz: libFuzzer on each parser, or on FUZZ='NAME...', for FUZZ_SECONDS=600 each
fuzz:
	@selftests/setup.sh guest test
	@selftests/fuzz.sh $(or $(FUZZ),$(notdir $(fuzzers)))
