# SPDX-License-Identifier: MIT
#
# "make -C selftests run_tests" runs the tests with the kernel's own runner on
# this machine, which must have the module loaded. "make test" at the top runs
# them in guests instead.

top := $(abspath ..)
OUTPUT := $(top)/build/selftests
OVERRIDE_TARGETS := 1
KDIR ?= /lib/modules/$(shell uname -r)/build
tests := $(shell ./list.sh local)
TEST_GEN_PROGS := $(basename $(filter %.c,$(tests)))
TEST_PROGS := $(filter %.sh,$(tests))

export kselftest_override_timeout := 300
export PERFMARK_SRC := $(top)
export PERFMARK_BUILD := $(top)/build
export PERFMARK_PROGS := $(OUTPUT)/progs
export PATH := $(top)/build/bin:$(top)/selftests/lib:$(PATH)

include $(shell vm/kernel-tools.sh)/tools/testing/selftests/lib.mk

.PHONY: programs modules
all: programs
$(TEST_GEN_PROGS): programs ;

programs:
	$(MAKE) -C $(top) selftests

# A guest comes with its modules built.
ifndef PERFMARK_MODULES
export PERFMARK_MODULES := $(top)/build/module/host
all: modules
endif

modules:
	+./build-modules.sh $(KDIR) $(PERFMARK_MODULES)
