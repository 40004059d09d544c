# SPDX-License-Identifier: MIT
#
# The entry points that test. Documentation/testing.md describes them.

KERNEL ?= 6.12

# The guest's shell gets the command as it was typed.
unexport CMD
export PERFMARK_COMMAND := $(value CMD)

.PHONY: vm check

## vm: a shell or CMD=... in a guest with the module loaded; KERNEL=NAME or a kernel tree
vm:
	@selftests/setup.sh guest
	@selftests/prepare.sh '$(KERNEL)' >&2
	@selftests/vm/boot.sh '$(KERNEL)' "$$PERFMARK_COMMAND"

## check: the tests or suites T='host/NAME module ...', on the host or in KERNEL='NAME...'
check:
	@PERFMARK_TEST_CASE='$(CASE)' selftests/run.sh 'host $(KERNEL)' $(T)
