# SPDX-License-Identifier: MIT
#
# The linters. A stamp in build/lint stands for each file that has passed.

lint_find = find .ci Documentation bench examples module selftests uapi userspace 2>/dev/null \
	-type f ! -name '*.mod.c' \( -name '*.[ch1-8]' -o -name '*.cc' -o -name '*.sh' \
	-o -name '*.bash' -o -name '*.py' -o -path '*/completions/*' -o ! -name '*.*' -executable \)
lint_settings := selftests/lint.sh .checkpatch.conf .clang-tidy selftests/.clang-tidy .shellcheckrc
kernel_sources := $(filter-out %.mod.c,$(wildcard Kbuild module/*.[ch] selftests/kmod/*.[ch]))

ifeq ($(filter lint-files,$(MAKECMDGOALS)),lint-files)
FILES ?= $(shell $(lint_find))
-include $(shell find build/lint -name '*.d' 2>/dev/null)
endif

.PHONY: lint lint-files

## lint: checkpatch, clang-tidy, shellcheck, flake8, mypy, mandoc and sparse, on all or on FILES='...'
lint:
	@selftests/setup.sh guest test
	@$(MAKE) -s -k -O -j$$(nproc) lint-files

lint-files: $(if $(filter $(kernel_sources),$(FILES)),build/lint/sparse) \
	$(FILES:%=build/lint/%.ok)

# clang-tidy reports on the headers that a file includes, too.
build/lint/%.ok: % $(lint_settings) | $(kernel_tools)
	@mkdir -p $(@D)
	@selftests/lint.sh $< $(cppflags) $(test_cppflags)
	@$(if $(filter %.c %.cc,$(filter-out $(kernel_sources),$<)), \
		$(CC) $(cppflags) $(test_cppflags) $(if $(filter %.cc,$<),-std=gnu++20) \
		-MM -MG -MP -MT $@ -MF $(@:.ok=.d) $<)
	@touch $@

build/lint/sparse: $(kernel_sources) $(wildcard uapi/linux/*.h)
	@rm -f build/lint/kbuild/.built-*
	@PERFMARK_MODULE_DIR=build/lint/kbuild \
		selftests/vm/modules.sh 6.12 W=1 C=2 CF=-Wsparse-error >/dev/null
	@touch $@
