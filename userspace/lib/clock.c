// SPDX-License-Identifier: MIT
/* Readings of the system's clocks and of the program's own, and spans timed in them. */

#include <perfmark.h>
#include <sched.h>

#include "base/util.h"
#include "emit.h"

#define TRIES 3

static struct perfmark_snapshot read_one_by_one(void)
{
	struct perfmark_snapshot now = { .cpu = sched_getcpu() };
	uint64_t start = pm_now(CLOCK_MONOTONIC_RAW), width;

	now.mono_ns = pm_now(CLOCK_MONOTONIC);
	now.boot_ns = pm_now(CLOCK_BOOTTIME);
	now.real_ns = pm_now(CLOCK_REALTIME);
	now.tai_ns = pm_now(CLOCK_TAI);
	width = pm_now(CLOCK_MONOTONIC_RAW) - start;
	now.raw_ns = start + width / 2;
	now.width_ns = pm_min(width, UINT32_MAX);
	return now;
}

/* The narrowest of a few, since any one may be preempted. */
static struct perfmark_snapshot read_without_module(void)
{
	PM_KEEP_ERRNO;
	struct perfmark_snapshot best = read_one_by_one();

	for (int i = 1; i < TRIES; i++) {
		struct perfmark_snapshot now = read_one_by_one();

		if (now.width_ns < best.width_ns)
			best = now;
	}
	return best;
}

int perfmark_do_clock_read(struct perfmark_clocks *now, int record)
{
	struct perfmark_clock_args args = { .flags = record ? PERFMARK_CLOCK_RECORD : 0 };
	int err;

	if (now ? now->size < sizeof(*now) : !record)
		return -EINVAL;
	err = perfmark_device_ioctl(PERFMARK_IOC_CLOCK, &args);
	if (err && err != -ENODEV && err != -ENOTCONN)
		return err;
	if (err == -ENOTCONN && record && perfmark_status->listening)
		perfmark_emit_loss();
	if (!now)
		return 0;
	if (err)
		args.now = read_without_module();
	*now = (struct perfmark_clocks){
		.size = now->size,
		.flags = err ? 0 : PERFMARK_CLOCKS_HAS_SCHED,
		.sched_ns = args.now.sched_ns,
		.raw_ns = args.now.raw_ns,
		.mono_ns = args.now.mono_ns,
		.boot_ns = args.now.boot_ns,
		.real_ns = args.now.real_ns,
		.tai_ns = args.now.tai_ns,
		.cpu = (int32_t)args.now.cpu,
		.width_ns = args.now.width_ns,
	};
	/* A newer program finds the fields that this library lacks to be zero. */
	memset(now + 1, 0, now->size - sizeof(*now));
	return 0;
}

static int check_name(const char *name, size_t size)
{
	if (size > PERFMARK_MAX_CLOCK_NAME)
		return -ENAMETOOLONG;
	return !name || !size || memchr(name, '\0', size) ? -EINVAL : 0;
}

static bool is_system_clock(const char *name, size_t size)
{
	static const char names[][6] = { "perf", "sched", "raw", "mono", "boot", "real", "tai" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strlen(names[i]) == size && !memcmp(names[i], name, size))
			return true;
	return false;
}

int perfmark_do_clock_report(const char *name, size_t size, uint64_t hz, uint64_t ticks,
			     uint64_t before_ns, uint64_t after_ns)
{
	const struct perfmark_clock_reading reading = { ticks, before_ns, after_ns, hz };
	const struct perfmark_piece pieces[] = { { &reading, sizeof(reading) }, { name, size } };
	int err = check_name(name, size);

	if (!err && (after_ns < before_ns || is_system_clock(name, size)))
		err = -EINVAL;
	return err ?: perfmark_emit(perfmark_thread(), PERFMARK_TYPE_CLOCK_READING, pieces, 2);
}

int perfmark_do_track_span(const char *track, size_t track_size, const char *name, size_t size,
			   const char *clock, size_t clock_size, uint64_t begin, uint64_t end)
{
	struct {
		struct perfmark_track_span_head span;
		char clock[PERFMARK_MAX_CLOCK_NAME];
	} head;
	const struct perfmark_piece pieces[] = {
		{ &head, sizeof(head.span) + clock_size }, { track, track_size }, { name, size },
	};
	int err = check_name(track, track_size) ?: check_name(clock, clock_size);

	if (err || !name || end < begin)
		return err ?: -EINVAL;
	head.span = (struct perfmark_track_span_head){ begin, end, clock_size, track_size };
	memcpy(head.clock, clock, clock_size);
	return perfmark_emit(perfmark_thread(), PERFMARK_TYPE_TRACK_SPAN, pieces, 3);
}
