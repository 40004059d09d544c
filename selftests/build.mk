# SPDX-License-Identifier: MIT
#
# Test programs, workloads and fuzzers. Tests link the static libraries and may
# include private headers, as "LAYER/NAME.h".

kernel_tools := build/kernel-tools
test_cppflags := -Iselftests/lib -Iuserspace -isystem $(kernel_tools)/tools/testing/selftests
test_archives := $(out)/selftests/libselftest.a $(internal) $(archives)

test_programs := $(foreach suite,host module tools pmu,$(call programs,selftests/$(suite)))
stress_programs := $(call programs,selftests/stress)
fuzzers := $(call programs,selftests/fuzz)

.PHONY: selftests workloads
selftests: userspace examples workloads $(test_programs) $(stress_programs)
workloads: $(call programs,selftests/progs)

$(kernel_tools):
	@mkdir -p $(@D) && dir=$$(selftests/vm/kernel-tools.sh) && ln -sfn "$$dir" $@

$(out)/obj/selftests/%.o: object_flags = $(test_cppflags)
$(call objects,selftests/lib): | $(kernel_tools)
$(out)/selftests/libselftest.a: $(call objects,selftests/lib)

# The harness declares no prototypes for fixtures, nor libFuzzer for its hooks.
test_cflags = $(cflags) -Wno-missing-prototypes
$(fuzzers): private test_cflags += -fsanitize=fuzzer
$(test_programs) $(stress_programs) $(fuzzers): $(out)/%: %.c $(test_archives) \
		| $(kernel_tools) $(out)/obj
	$(call step,CC) $(CC) $(cppflags) $(test_cppflags) $(test_cflags) $(ldflags) \
		$(depend) -o $@ $< $(test_archives) $(cli_libs) $(call tag,build-flags,$<)
