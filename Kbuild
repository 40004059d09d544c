# SPDX-License-Identifier: GPL-2.0

include $(src)/uapi/version.mk

obj-m := perfmark.o
# Each file uses only those before it.
perfmark-y := $(addprefix module/, \
	stamp.o probe.o task.o listener.o \
	emit.o status.o sandbox.o tick.o \
	deliver.o drain.o buffer.o send.o \
	mark.o clock.o gate.o sleep.o \
	lifecycle.o pmu.o device.o main.o)

ccflags-y := -I$(src)/uapi -I$(src)/module -include $(src)/module/compat.h
ccflags-y += -DPERFMARK_VERSION='"$(PERFMARK_VERSION)"' -Wfatal-errors

# Vendors backport, so module/compat.h is told of features, not of versions.
have = $(shell grep -qs '$(3)' $(srctree)/include/$(2) && echo -DHAVE_$(1))
features := \
	$(call have,SAMPLE_FLAGS,linux/perf_event.h,sample_flags;) \
	$(call have,SAVE_RAW_DATA,linux/perf_event.h,perf_sample_save_raw_data) \
	$(call have,SAVE_RAW_DATA_EVENT,linux/perf_event.h,^[[:space:]]*if .!.event->attr.sample_type & PERF_SAMPLE_RAW) \
	$(call have,ONE_PERF_CONTEXT,linux/sched.h,perf_event_ctxp;) \
	$(call have,PENDING_DISABLE_IRQ,linux/perf_event.h,pending_disable_irq) \
	$(call have,PERF_TIME_CTX,linux/perf_event.h,struct perf_time_ctx) \
	$(call have,HRTIMER_SETUP,linux/hrtimer.h,void hrtimer_setup) \
	$(call have,SNAPSHOT_ID,linux/timekeeping.h,ktime_get_snapshot_id) \
	$(call have,VM_FLAGS_MOD,linux/mm.h,void vm_flags_mod) \
	$(call have,EXIT_GROUP_DEAD,trace/events/sched.h,bool group_dead) \
	$(call have,U64_CLONE_FLAGS,trace/events/task.h,u64 clone_flags)
ccflags-y += $(features)
