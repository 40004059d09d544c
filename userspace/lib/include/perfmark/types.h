/* SPDX-License-Identifier: MIT */
/*
 * The payloads of the well-known types that programs write; see perfmark(5).
 * Those of the module are in <linux/perfmark_record.h>.
 *
 * A name runs to the end of its payload. It has no NUL and may hold any bytes.
 * What varies from mark to mark comes first, in 8 bytes where possible, because
 * a batch stores the rest only once.
 */
#ifndef PERFMARK_TYPES_H
#define PERFMARK_TYPES_H

#include <stdint.h>

/* 0 is text. */
#define PERFMARK_TYPE_BEGIN		1	/* perfmark_span_begin, name */
#define PERFMARK_TYPE_END		2	/* perfmark_span_end */
#define PERFMARK_TYPE_ARG_INT		3	/* perfmark_span_arg, key, int64_t */
#define PERFMARK_TYPE_ARG_STR		4	/* perfmark_span_arg, key, value */
#define PERFMARK_TYPE_ASYNC_BEGIN	5	/* uint64_t id, name */
#define PERFMARK_TYPE_ASYNC_END		6	/* uint64_t id, name */
#define PERFMARK_TYPE_ASYNC_ENTER	7	/* uint64_t id, name */
#define PERFMARK_TYPE_ASYNC_LEAVE	8	/* nothing */
#define PERFMARK_TYPE_COUNTER		9	/* int64_t value, name */
#define PERFMARK_TYPE_CLOCK_READING	10	/* perfmark_clock_reading, name */
#define PERFMARK_TYPE_TRACK_SPAN	11	/* perfmark_track_span_head, clock, track, name */
#define PERFMARK_TYPE_FORMAT		12	/* a printf format, its NUL, its arguments */
#define PERFMARK_TYPE_FRACTION		13	/* double value, name */
#define PERFMARK_TYPE_LAYOUT		14	/* text, such as "0x5a170001=io lba:u64 op:u8" */

/*
 * A span mark that another thread sends counts only if its id has this bit. That is
 * how a tracer opens and closes spans in a thread that it holds still.
 */
#define PERFMARK_SENT_ID		0x80000000U

/* As the id of an argument, this means the innermost span, whichever id it has. */
#define PERFMARK_INNERMOST_ID		0xffffffffU

/* An integer argument whose key is this and an event's name says how many the span had. */
#define PERFMARK_COUNT_PREFIX		"count:"

/* This type and all above it belong to applications. */
#define PERFMARK_TYPE_APPLICATION	256

/**
 * struct perfmark_span_begin - a span opens on this thread
 * @id: tells it from the thread's other spans, so that a lost mark cannot pair
 *	the wrong begin and end. An end closes the open span with its id, and cuts
 *	off those inside. 0 means plain nesting: such an end closes the innermost
 *	span if that has id 0 too, and a gap in the sequence cuts off all that do.
 * @depth: 1 for an outermost span, or 0 if unknown. An open span of the same or
 *	a greater depth has lost its end.
 */
struct perfmark_span_begin {
	uint32_t id;
	uint32_t depth;
};

struct perfmark_span_end {
	uint32_t id;
};

/*
 * A uint32_t of these may follow struct perfmark_span_end.
 *
 * The writer knows which span it ends. Those that began later stay open, since they
 * may belong to other fibers or coroutines.
 */
#define PERFMARK_END_EXACT		(1U << 0)
/* The span was left at some earlier time, as by longjmp(), and is cut off. */
#define PERFMARK_END_CUT_OFF		(1U << 1)

/**
 * struct perfmark_span_arg - describes an open span
 * @id: the span, found as for an end
 * @key_size: the bytes of the key, which follows. The value, unaligned, is the rest.
 */
struct perfmark_span_arg {
	uint32_t id;
	uint32_t key_size;
};

/**
 * struct perfmark_clock_reading - what a clock of the program's own showed
 * @ticks: its value
 * @before_ns: CLOCK_MONOTONIC_RAW before it was read, in the thread's time namespace
 * @after_ns: and after
 * @hz: its nominal rate, or 0
 */
struct perfmark_clock_reading {
	uint64_t ticks;
	uint64_t before_ns;
	uint64_t after_ns;
	uint64_t hz;
};

/**
 * struct perfmark_track_span_head - a finished span on a named track
 * @begin: in nanoseconds of a system clock, or ticks of a named one
 * @end: likewise
 * @clock_size: the bytes of the clock's name, which follows
 * @track_size: the bytes of the track's, which follows that
 */
struct perfmark_track_span_head {
	uint64_t begin;
	uint64_t end;
	uint32_t clock_size;
	uint32_t track_size;
};

#endif /* PERFMARK_TYPES_H */
