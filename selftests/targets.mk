# SPDX-License-Identifier: MIT
#
# The entry points that test. Documentation/testing.md describes them.

KERNEL ?= 6.12

.PHONY: check

## check: the tests or suites T='host/NAME module ...', on the host or in KERNEL='NAME...'
check:
	@PERFMARK_TEST_CASE='$(CASE)' selftests/run.sh 'host $(KERNEL)' $(T)
