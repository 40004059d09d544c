/* SPDX-License-Identifier: MIT */
/*
 * libperfmark: the system's clocks, and a program's own. <perfmark.h> includes
 * this file, and what it says of all calls holds here.
 */
#include <perfmark.h>

#ifndef PERFMARK_CLOCK_H
#define PERFMARK_CLOCK_H

#include <errno.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The module took the reading. Without it there is no sched_ns. */
#define PERFMARK_CLOCKS_HAS_SCHED	(1U << 0)

/**
 * struct perfmark_clocks - all clocks at one instant, in the caller's time namespace
 * @size: set it to the size of this structure
 * @flags: PERFMARK_CLOCKS_*
 * @sched_ns: perf's default clock on @cpu, or 0
 * @raw_ns: CLOCK_MONOTONIC_RAW
 * @mono_ns: CLOCK_MONOTONIC
 * @boot_ns: CLOCK_BOOTTIME
 * @real_ns: CLOCK_REALTIME
 * @tai_ns: CLOCK_TAI
 * @cpu: where they were read; -1 if unknown
 * @width_ns: each was read within half of this from @raw_ns
 */
struct perfmark_clocks {
	uint32_t size;
	uint32_t flags;
	uint64_t sched_ns;
	uint64_t raw_ns;
	uint64_t mono_ns;
	uint64_t boot_ns;
	uint64_t real_ns;
	uint64_t tai_ns;
	int32_t cpu;
	uint32_t width_ns;
};

/* The most bytes in the name of a clock or of a track. */
#define PERFMARK_MAX_CLOCK_NAME	255

/* ABI, but not for programs to use. */
int perfmark_do_clock_read(struct perfmark_clocks *now, int record);
int perfmark_do_clock_report(const char *name, size_t size, uint64_t hz, uint64_t ticks,
			     uint64_t before_ns, uint64_t after_ns);
int perfmark_do_track_span(const char *track, size_t track_size, const char *name, size_t size,
			   const char *clock, size_t clock_size, uint64_t begin, uint64_t end);

/**
 * perfmark_clock_read() - read all clocks together
 * @now: with its size set
 *
 * It works whether or not anyone listens, and without the module.
 *
 * Return: -EINVAL if @now is NULL or too small; -ENOSYS with PERFMARK_DISABLE.
 */
PERFMARK_INLINE int perfmark_clock_read(struct perfmark_clocks *now)
{
#ifdef PERFMARK_DISABLE
	(void)now;
	return -ENOSYS;
#else
	return perfmark_do_clock_read(now, 0);
#endif
}

/**
 * perfmark_clock_sync() - put a reading of all clocks into the recording
 * @now: NULL, or where to have the reading too, as from perfmark_clock_read()
 *
 * Every event that takes this thread's marks gets it. One on each side of a
 * change of the system's clock pins that change down.
 */
PERFMARK_INLINE int perfmark_clock_sync(struct perfmark_clocks *now)
{
#ifdef PERFMARK_DISABLE
	return now ? -ENOSYS : 0;
#else
	return now || PERFMARK_LISTENING ? perfmark_do_clock_read(now, 1) : 0;
#endif
}

/**
 * perfmark_clock_report() - report a reading of a clock of the program's own
 * @name: the same name is the same clock throughout a recording
 * @hz: its nominal ticks a second, the same each time; 0 if unknown
 * @ticks: what it showed. Extend a counter that wraps to 64 bits.
 * @before_ns: CLOCK_MONOTONIC_RAW just before it was read
 * @after_ns: and just after
 *
 * Report one at the start, one at the end and a few each second.
 *
 * Return: also -EINVAL if @after_ns is before @before_ns, or the name is empty,
 * holds a NUL or is perf, sched, raw, mono, boot, real or tai; -ENAMETOOLONG.
 */
PERFMARK_INLINE int perfmark_clock_report(const char *name, uint64_t hz, uint64_t ticks,
					  uint64_t before_ns, uint64_t after_ns)
{
	return PERFMARK_IF_LISTENING(perfmark_do_clock_report(name, PERFMARK_LENGTH(name), hz,
							      ticks, before_ns, after_ns));
}

PERFMARK_INLINE int perfmark_clock_report_n(const char *name, size_t size, uint64_t hz,
					    uint64_t ticks, uint64_t before_ns, uint64_t after_ns)
{
	return PERFMARK_IF_LISTENING(perfmark_do_clock_report(name, size, hz, ticks, before_ns,
							      after_ns));
}

/**
 * perfmark_track_span() - add a span that is over, and that no thread ran
 * @track: what ran it, such as a GPU's queue
 * @name: the span's
 * @clock: "sched", "raw", "mono", "boot", "real" or "tai" for nanoseconds, as
 *	this thread reads them; or the name of a reported clock, for its ticks
 * @begin: in that clock
 * @end: likewise
 *
 * Return: also -EINVAL if @end is before @begin, or @track or @clock is empty;
 * -ENAMETOOLONG if either is too long.
 */
PERFMARK_INLINE int perfmark_track_span(const char *track, const char *name, const char *clock,
					uint64_t begin, uint64_t end)
{
	return PERFMARK_IF_LISTENING(perfmark_do_track_span(track, PERFMARK_LENGTH(track), name,
							    PERFMARK_LENGTH(name), clock,
							    PERFMARK_LENGTH(clock), begin, end));
}

PERFMARK_INLINE int perfmark_track_span_n(const char *track, size_t track_size, const char *name,
					  size_t size, const char *clock, size_t clock_size,
					  uint64_t begin, uint64_t end)
{
	return PERFMARK_IF_LISTENING(perfmark_do_track_span(track, track_size, name, size, clock,
							    clock_size, begin, end));
}

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PERFMARK_CLOCK_H */
