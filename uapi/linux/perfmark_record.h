/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * What perfmark writes into a sample's PERF_SAMPLE_RAW; see perfmark(5).
 *
 *	struct perfmark_batch
 *	its extensions, in the order of their flags	(up to header_size)
 *	nr_marks entries
 *	zeros, up to perf's alignment
 *
 * All is in the machine's byte order and aligned to 4 bytes only: copy 64-bit
 * fields out before use. A batch decodes without any other sample.
 */
#ifndef _UAPI_LINUX_PERFMARK_RECORD_H
#define _UAPI_LINUX_PERFMARK_RECORD_H

#include <linux/types.h>

#define PERFMARK_MAX_PAYLOAD	32768

#define PERFMARK_BATCH_MAGIC	0x4b52d950
/* Changes only if an older reader would misread; additions are flags. */
#define PERFMARK_BATCH_VERSION	1
/* A batch from a thread's buffer has this version, which allows repeats. */
#define PERFMARK_BATCH_PACKED	2

/*
 * No mark is older than this when its batch is written, unless the machine
 * itself stood still (a paused guest). Sort over this window, and still deliver
 * a mark that comes later.
 */
#define PERFMARK_BATCH_MAX_AGE_NS	100000000ULL

/* Who made a batch's marks. The module vouches for it. */
enum perfmark_source {
	PERFMARK_SOURCE_DIRECT	= 0,	/* the thread, with a system call */
	PERFMARK_SOURCE_BUFFER	= 1,	/* the thread, through its buffer */
	PERFMARK_SOURCE_SENT	= 2,	/* another thread: see perfmark_sender */
	PERFMARK_SOURCE_KERNEL	= 3,	/* kernel code, on or over this thread */
	PERFMARK_SOURCE_MODULE	= 4,	/* perfmark: a snapshot, a sleep or a wake-up */
};

/* Each flag adds an extension. Unknown ones come last; header_size skips them. */
#define PERFMARK_BATCH_WEIGHT	(1U << 0)	/* __u64; without it a mark weighs 1 */
#define PERFMARK_BATCH_SENDER	(1U << 1)	/* struct perfmark_sender */
#define PERFMARK_BATCH_TIMENS	(1U << 2)	/* struct perfmark_timens */

/**
 * struct perfmark_batch - the header of a record
 * @magic: PERFMARK_BATCH_MAGIC
 * @version: PERFMARK_BATCH_VERSION or PERFMARK_BATCH_PACKED
 * @source: enum perfmark_source
 * @header_size: the offset of the first entry
 * @flags: PERFMARK_BATCH_*
 * @nr_marks: the number of entries; 1 unless @source is PERFMARK_SOURCE_BUFFER
 * @cpu: where the stamps were taken
 * @raw_ns: CLOCK_MONOTONIC_RAW, outside any time namespace
 * @sched_ns: perf's default clock, read between @raw_ns and @raw_ns + @width_ns
 * @seq: the first entry's place in its thread's sequence. DIRECT and BUFFER
 *	share one sequence, SENT has its own, and for the others it is 0. A gap
 *	means marks that were lost, or made while this event was not counting.
 *	A sequence that starts again belongs to a new thread with the same id.
 * @lost: the marks that this perf event (this sample id) has lost so far. The
 *	event's PERF_FORMAT_LOST is the same count, read later, plus the sent marks
 *	that have not been written for it.
 * @width_ns: see @sched_ns
 * @pid: the thread's process, as the listener sees it
 * @tid: the thread, as the listener sees it
 * @ns_pid: the thread's process, as it sees itself
 * @ns_tid: the thread, as it sees itself
 * @pidns: the inode of its PID namespace, as in /proc/PID/ns/pid
 *
 * The sample's PERF_SAMPLE_TIME is the instant of these stamps, in whichever
 * clock the event uses. Only right after a PERF_RECORD_LOST is it a little later.
 */
struct perfmark_batch {
	__u32 magic;
	__u8 version;
	__u8 source;
	__u16 header_size;
	__u16 flags;
	__u16 nr_marks;
	__u32 cpu;
	__u64 raw_ns;
	__u64 sched_ns;
	__u64 seq;
	__u64 lost;
	__u32 width_ns;
	__u32 pid;
	__u32 tid;
	__u32 ns_pid;
	__u32 ns_tid;
	__u32 pidns;
};

/* Who sent a mark, and when. The ids are 0 if the listener cannot see them. */
struct perfmark_sender {
	__u64 raw_ns;
	__u32 pid;
	__u32 tid;
};

/* What the thread's time namespace adds to its clocks. Absent if it adds nothing. */
struct perfmark_timens {
	__s64 mono_ns;		/* to CLOCK_MONOTONIC and CLOCK_MONOTONIC_RAW */
	__s64 boot_ns;		/* to CLOCK_BOOTTIME */
};

/* The first two each add a __u32, in this order. An unknown flag is an error. */
#define PERFMARK_ENTRY_WIDE_TYPE	(1U << 0)	/* the type, in place of @type */
#define PERFMARK_ENTRY_WIDE_AGE		(1U << 1)	/* the age's bits above @age_ns */
#define PERFMARK_ENTRY_SHARED		(1U << 2)

#define PERFMARK_SHARED_HEAD	8

/**
 * struct perfmark_entry - one mark of a batch
 * @age_ns: its raw-monotonic time is the batch's raw_ns less this
 * @size: the size of its payload
 * @type: its type
 * @flags: PERFMARK_ENTRY_*
 *
 * The payload follows, and then zeros up to a multiple of 4 bytes.
 *
 * With PERFMARK_ENTRY_SHARED only the first PERFMARK_SHARED_HEAD bytes follow.
 * @size is then the offset, from the batch's first entry, of an earlier entry
 * that is not itself shared. That one has the payload's size and the rest of its
 * bytes.
 *
 * In a packed batch @age_ns has only 31 bits, since the last is PERFMARK_REPEAT.
 */
struct perfmark_entry {
	__u32 age_ns;
	__u16 size;
	__u8 type;
	__u8 flags;
};

/*
 * In a packed batch, a __u32 with this bit takes the place of an entry. The mark has the
 * type and payload of an earlier entry, except for the payload's first __u32, its "word".
 * So a span's name is stored once in a batch, and each begin and end takes 4 bytes.
 *
 *	bits 20 to 30	the earlier entry's offset from the first, in units of 4 bytes
 *	bits 15 to 19	the word, less that of the previous repeat or 0, plus the BIAS
 *	bits 0 to 14	the nanoseconds since the previous mark
 *
 * If the second has all its bits set, a __u32 with the word follows. If the third has,
 * a __u32 with the age follows that.
 */
#define PERFMARK_REPEAT			(1U << 31)
#define PERFMARK_REPEAT_ENTRY_SHIFT	20
#define PERFMARK_REPEAT_STEP_SHIFT	15
#define PERFMARK_REPEAT_STEP		0x1fU
#define PERFMARK_REPEAT_BIAS		15U
#define PERFMARK_REPEAT_NS		0x7fffU

/*
 * Types below 256 are well known. The module knows these four; the last three are
 * genuine only in a batch from PERFMARK_SOURCE_MODULE, and may grow at their end.
 */
#define PERFMARK_TYPE_TEXT	0	/* a string and its NUL */
#define PERFMARK_TYPE_SNAPSHOT	128	/* struct perfmark_snapshot */
#define PERFMARK_TYPE_SLEEP	129	/* struct perfmark_sleep */
#define PERFMARK_TYPE_WAKE	130	/* struct perfmark_wake */

/**
 * struct perfmark_snapshot - all clocks, read together
 * @sched_ns: perf's default clock on @cpu
 * @raw_ns: CLOCK_MONOTONIC_RAW in the middle of the reading
 * @mono_ns: CLOCK_MONOTONIC
 * @boot_ns: CLOCK_BOOTTIME at exactly @mono_ns
 * @real_ns: CLOCK_REALTIME at exactly @mono_ns
 * @tai_ns: CLOCK_TAI at exactly @mono_ns
 * @cpu: where they were read
 * @width_ns: how long the reading took
 *
 * In a record the values are those outside any time namespace.
 */
struct perfmark_snapshot {
	__u64 sched_ns;
	__u64 raw_ns;
	__u64 mono_ns;
	__u64 boot_ns;
	__u64 real_ns;
	__u64 tai_ns;
	__u32 cpu;
	__u32 width_ns;
};

enum perfmark_sleep_state {
	PERFMARK_SLEEP_NONE		= 0,	/* only reports skipped sleeps */
	PERFMARK_SLEEP_INTERRUPTIBLE	= 1,
	PERFMARK_SLEEP_UNINTERRUPTIBLE	= 2,
	PERFMARK_SLEEP_STOPPED		= 3,	/* by a signal or a debugger */
	PERFMARK_SLEEP_PREEMPTED	= 4,
};

#define PERFMARK_SLEEP_FLAG_IOWAIT	(1U << 0)
/*
 * What woke it, unless that was a program's thread: a timer's or a device's interrupt; a
 * software interrupt, as for the network; or one of the kernel's own threads.
 */
#define PERFMARK_SLEEP_FLAG_HARDIRQ	(1U << 1)
#define PERFMARK_SLEEP_FLAG_SOFTIRQ	(1U << 2)
#define PERFMARK_SLEEP_FLAG_KTHREAD	(1U << 3)
/* A thread of another process woke it. */
#define PERFMARK_SLEEP_FLAG_PROCESS	(1U << 4)

/**
 * struct perfmark_sleep - a sleep that ended at the batch's time
 * @blocked_ns: from leaving the CPU to being woken
 * @runnable_ns: from then to running again; the weight is the sum of the two
 * @skipped_ns: the time in sleeps below the threshold that no earlier record of
 *	this thread has reported
 * @nr_skipped: their number
 * @state: enum perfmark_sleep_state
 * @flags: PERFMARK_SLEEP_*
 * @waker_pid: the waking process, as the listener sees it
 * @waker_tid: the waking thread; 0 for an interrupt, or if the listener may not know
 */
struct perfmark_sleep {
	__u64 blocked_ns;
	__u64 runnable_ns;
	__u64 skipped_ns;
	__u64 nr_skipped;
	__u32 state;
	__u32 flags;
	__u32 waker_pid;
	__u32 waker_tid;
};

/**
 * struct perfmark_wake - the batch's thread ends the sleep of another that its recorder watches
 * @blocked_ns: how long that one has slept; also the weight
 * @pid: its process, as the listener sees it
 * @tid: the thread
 * @flags: 0, or PERFMARK_SLEEP_FLAG_SOFTIRQ if the wake-up came from a software interrupt
 *	inside a system call that sends. That is how loopback sockets wake their readers,
 *	but now and then such an interrupt has another cause.
 * @reserved: 0
 */
struct perfmark_wake {
	__u64 blocked_ns;
	__u32 pid;
	__u32 tid;
	__u32 flags;
	__u32 reserved;
};

/*
 * The perfmark:mark tracepoint has one mark per record, in fields that its
 * format file describes:
 *
 *	raw_ns, sched_ns, width_ns, seq, source, ns_pid, ns_tid, pidns: as in a batch
 *	weight, type, size: the mark's; size is before any shortening
 *	sender_pid, sender_tid, sent_raw_ns: as in struct perfmark_sender, or 0
 *	truncated: 1 if only PERFMARK_MAX_TRACEPOINT_PAYLOAD bytes were kept
 *	text: a terminated string, empty unless type is 0
 *	data: the payload, empty if type is 0
 */
#define PERFMARK_MAX_TRACEPOINT_PAYLOAD	1024

#endif /* _UAPI_LINUX_PERFMARK_RECORD_H */
