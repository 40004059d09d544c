# SPDX-License-Identifier: MIT
#
# The entry points; "make help" lists them. Kbuild has the module's objects.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.SECONDARY:

KDIR ?= /lib/modules/$(shell uname -r)/build

.PHONY: all module clean help

## all: user space, and the module if the running kernel's headers are there
all: userspace examples $(if $(wildcard $(KDIR)/Makefile),module)

## module: build/module/host/perfmark.ko for the running kernel, or for KDIR=DIR
module:
	+@module/build.sh $(KDIR) build/module/host

include uapi/version.mk
include userspace/build.mk
include userspace/install.mk
include selftests/build.mk
include selftests/lint.mk
include selftests/targets.mk
include bench/build.mk

## clean: remove build/
clean:
	rm -rf build

## help: this list
help:
	@sed -n 's/^## //p' $(filter-out %.d,$(MAKEFILE_LIST)) | \
		awk -F ': ' '{ printf "  %-19s%s\n", $$1, substr($$0, length($$1) + 3) }'

-include $(shell find $(out)/obj -name '*.d' 2>/dev/null)
