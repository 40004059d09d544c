# SPDX-License-Identifier: MIT
#
# The benchmarks. Documentation/performance.md describes them.

.PHONY: bench

## bench: perfmark beside its peers, or only ROWS='GROUP...'; KERNEL=host for this machine
bench:
	@selftests/setup.sh guest bench
	@bench/run.sh '$(KERNEL)' $(ROWS)

# Loops of one load and a branch are as fast as their alignment lets them be.
$(out)/obj/bench/%.o: object_flags = -Ibench -falign-loops=64
$(out)/bench/worker: $(call objects,bench) $(out)/lib/libperfmark.so
	$(call step,LD) $(CC) $(cflags) $(ldflags) -o $@ $(filter %.o,$^) $(libs_native) \
		-llttng-ust -llttng-ust-common -ldl -lpapi

# LTTng-UST's own headers include the provider's.
build/lint/bench/%.ok: private cppflags += -Ibench
