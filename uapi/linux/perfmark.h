/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * The interface of /dev/perfmark and of the perfmark PMU; see perfmark(4).
 *
 * Every structure has one layout for 32- and 64-bit callers. An ioctl's
 * structure may grow at its end: the module takes the size from the request
 * number, reads missing fields as zero, and fails with E2BIG if a field that it
 * does not know is set. Unknown flags and non-zero reserved fields are EINVAL.
 */
#ifndef _UAPI_LINUX_PERFMARK_H
#define _UAPI_LINUX_PERFMARK_H

#include <linux/ioctl.h>
#include <linux/perfmark_record.h>
#include <linux/types.h>

#define PERFMARK_DEVICE		"/dev/perfmark"

/* Changes only if this interface breaks; additions are PERFMARK_FEATURE bits. */
#define PERFMARK_ABI_VERSION	1

/*
 * perf events
 *
 * attr.type is the PMU's number in sysfs, or PERFMARK_PERF_TYPE. perf knows
 * nothing about the latter, and so leaves such an event in a group with
 * hardware events.
 */
#define PERFMARK_PERF_TYPE	28781

/* The low byte of attr.config. */
enum perfmark_event {
	PERFMARK_EVENT_MARK	= 0,	/* attr.config2: 0 or 1, to the same effect */
	PERFMARK_EVENT_GATE	= 1,
	PERFMARK_EVENT_CLOCK	= 2,	/* attr.config1: interval_ms, or 0 */
	PERFMARK_EVENT_RAW_TIME	= 3,
	PERFMARK_EVENT_SLEEP	= 4,	/* attr.config1: threshold_us; config2: below_us, or 0 */
	PERFMARK_EVENT_WAKE	= 5,	/* likewise */
};

#define PERFMARK_CONFIG_EVENT		0xffULL
#define PERFMARK_CONFIG_BUFFERED	(1ULL << 8)	/* mark: many to a sample */
#define PERFMARK_CONFIG_ANY_USER	(1ULL << 9)	/* CPU-wide gate: obey everyone */
#define PERFMARK_CONFIG_PREEMPT		(1ULL << 10)	/* sleep: preemption too */
#define PERFMARK_CONFIG_KSTACK		(1ULL << 11)	/* sleep: the kernel stack too */
#define PERFMARK_CONFIG_ID_SHIFT	16		/* gate: which one */
#define PERFMARK_CONFIG_ID		(0x3fULL << PERFMARK_CONFIG_ID_SHIFT)

#define PERFMARK_CLOCK_INTERVAL_MS	100	/* the default; the least is 1 */

/* PERFMARK_IOC_QUERY */

#define PERFMARK_FEATURE_TRACEPOINT	(1ULL << 0)
#define PERFMARK_FEATURE_CLOCK		(1ULL << 1)
#define PERFMARK_FEATURE_BUFFER		(1ULL << 2)
#define PERFMARK_FEATURE_GATE		(1ULL << 3)
#define PERFMARK_FEATURE_SLEEP		(1ULL << 4)
#define PERFMARK_FEATURE_SEND		(1ULL << 5)
#define PERFMARK_FEATURE_MAILBOX	(1ULL << 6)
#define PERFMARK_FEATURE_WAKE		(1ULL << 7)

/**
 * struct perfmark_query - what this module can do
 * @abi_version: PERFMARK_ABI_VERSION
 * @record_version: the PERFMARK_BATCH_VERSION of its direct marks
 * @features: PERFMARK_FEATURE_*
 * @pmu_type: attr.type of the PMU, as in sysfs
 * @max_payload: the most bytes in a mark
 * @max_tracepoint_payload: the most bytes of a mark that the tracepoint keeps
 * @max_buffered_payload: the most bytes in a slot of a thread's buffer
 * @buffer_size: the length with which to map a thread's buffer
 * @nr_gates: gate ids are below this
 * @max_queued_marks: the most marks that can wait for one thread
 * @max_queued_bytes: the room for them, bookkeeping included
 * @release: the module's version, terminated
 */
struct perfmark_query {
	__u32 abi_version;
	__u32 record_version;
	__u64 features;
	__u32 pmu_type;
	__u32 max_payload;
	__u32 max_tracepoint_payload;
	__u32 max_buffered_payload;
	__u32 buffer_size;
	__u32 nr_gates;
	__u32 max_queued_marks;
	__u32 max_queued_bytes;
	char release[32];
};

/* PERFMARK_IOC_MARK */

#define PERFMARK_MARK_STAMPS	(1U << 0)	/* fill in raw_ns and sched_ns */
#define PERFMARK_MARK_WEIGHT	(1U << 1)	/* weight is valid */
#define PERFMARK_MARK_SEND	(1U << 2)	/* deliver to thread tid */
#define PERFMARK_MARK_PARTS	(1U << 3)	/* data is size struct perfmark_parts */

#define PERFMARK_MAX_PARTS	4

/* A piece of a payload that is gathered from several places. */
struct perfmark_part {
	__u64 data;
	__u64 size;
};

/**
 * struct perfmark_mark_args - one mark
 * @type: 0 for a string whose size includes its NUL; any other is opaque
 * @size: the bytes at @data, at most PERFMARK_MAX_PAYLOAD
 * @data: a pointer to the payload
 * @flags: PERFMARK_MARK_*
 * @tid: with PERFMARK_MARK_SEND the target, in the caller's PID namespace; else 0
 * @weight: with PERFMARK_MARK_WEIGHT the sample's period; else 0
 * @raw_ns: out: the record's CLOCK_MONOTONIC_RAW, in the caller's time namespace
 * @sched_ns: out: the record's sched_clock
 *
 * The stamps of a mark that is sent are those of the sending.
 */
struct perfmark_mark_args {
	__u32 type;
	__u32 size;
	__u64 data;
	__u32 flags;
	__s32 tid;
	__u64 weight;
	__u64 raw_ns;
	__u64 sched_ns;
};

/* PERFMARK_IOC_CLOCK */

#define PERFMARK_CLOCK_RECORD	(1U << 0)	/* also give it to the marks' listeners */

/**
 * struct perfmark_clock_args - read all clocks together
 * @flags: PERFMARK_CLOCK_*
 * @reserved: 0
 * @now: out: the reading, in the caller's time namespace
 */
struct perfmark_clock_args {
	__u32 flags;
	__u32 reserved;
	struct perfmark_snapshot now;
};

/* PERFMARK_IOC_GATE */

#define PERFMARK_NR_GATES	64

#define PERFMARK_GATE_OPEN	(1U << 0)	/* else close */
#define PERFMARK_GATE_PROCESS	(1U << 1)	/* else the calling thread's gate */

/* Opens nest. Gates last through exec(); those of a new thread or process are closed. */
struct perfmark_gate_args {
	__u32 id;
	__u32 flags;
};

#define PERFMARK_IOC_MAGIC	0xD9
#define PERFMARK_IOC_QUERY	_IOR(PERFMARK_IOC_MAGIC, 0, struct perfmark_query)
#define PERFMARK_IOC_MARK	_IOWR(PERFMARK_IOC_MAGIC, 1, struct perfmark_mark_args)
#define PERFMARK_IOC_CLOCK	_IOWR(PERFMARK_IOC_MAGIC, 2, struct perfmark_clock_args)
#define PERFMARK_IOC_GATE	_IOW(PERFMARK_IOC_MAGIC, 3, struct perfmark_gate_args)
/* Drain the calling thread's buffer and set its head to 0. The argument is 0. */
#define PERFMARK_IOC_FLUSH	_IO(PERFMARK_IOC_MAGIC, 4)

/* mmap() offsets */

#define PERFMARK_MMAP_STATUS	0x00000000
#define PERFMARK_MMAP_MAILBOX	0x60000000
#define PERFMARK_MMAP_BUFFER	0x70000000

/**
 * struct perfmark_status - who listens to this process
 * @listening: not 0 while a mark of one of its threads may be recorded
 * @buffering: not 0 while one of its threads has a listener that takes buffers
 * @epoch: changes when @listening rises, and differs between parent and child
 * @process: differs between parent and child
 *
 * One read-only page. The mapping follows fork(): the child finds its own page
 * at the same address.
 */
struct perfmark_status {
	__u32 listening;
	__u32 buffering;
	__u64 epoch;
	__u64 process;
};

/* The system calls that a program needs to mark and to count, in groups. */
#define PERFMARK_CALL_CLOCK	(1U << 0)	/* clock_gettime */
#define PERFMARK_CALL_IOCTL	(1U << 1)	/* ioctl */
#define PERFMARK_CALL_MAP	(1U << 2)	/* mmap, munmap, fstat, newfstatat */
#define PERFMARK_CALL_OPEN	(1U << 3)	/* openat, fcntl, close */
#define PERFMARK_CALL_READ	(1U << 4)	/* read */
#define PERFMARK_CALL_PERF	(1U << 5)	/* perf_event_open */
/* write, brk, mprotect, madvise, rt_sigprocmask, prctl, getpid, gettid */
#define PERFMARK_CALL_OTHER	(1U << 6)

/**
 * struct perfmark_mailbox - for a process that cannot always make system calls
 * @abi_version: as in struct perfmark_query, for a program that may not call ioctl()
 * @buffer_size: likewise
 * @forbidden: from the module: the PERFMARK_CALL_* that a seccomp filter of this
 *	process may not allow. A bit is set before the filter takes effect.
 * @fatal: from the module: those of them for which a filter is sure to kill. They
 *	stay forbidden after exec().
 * @nr_filters: from the module: the most filters that one of its threads has
 * @lost: from the process: the marks that threads without a buffer had to drop.
 *	Add to it atomically; the module takes the count for the listeners.
 * @reserved: ignored
 *
 * One shared, writable page, of which the rest is the process's own. A child of fork()
 * finds a new one at the same address, in which all is forbidden if a filter has come
 * since the page was mapped. With no more filters than its parent, it may copy the
 * parent's @forbidden and @fatal.
 */
struct perfmark_mailbox {
	__u32 abi_version;
	__u32 buffer_size;
	__u32 forbidden;
	__u32 fatal;
	__u32 nr_filters;
	__u32 lost;
	__u64 reserved[5];
};

/* What a thread does with its next mark. Treat unknown values as DIRECT. */
enum perfmark_mode {
	PERFMARK_MODE_OFF	= 0,
	PERFMARK_MODE_BUFFER	= 1,
	PERFMARK_MODE_DIRECT	= 2,
};

/**
 * struct perfmark_buffer - the start of a thread's buffer
 * @mode: from the module: enum perfmark_mode
 * @capacity: from the module: the bytes in @slots
 * @head: from the thread: the bytes of @slots that are complete
 * @busy: the thread's own, to keep signal handlers out
 * @lost: from the thread: the marks that it had to drop after the last slot. Add to
 *	it atomically; the module takes the count for the listeners.
 * @flags: from the thread: PERFMARK_BUFFER_*
 * @has_counter: from the module: not 0 while slots may have PERFMARK_SLOT_TICKS
 * @era: from the module: changes when a listener begins or its ring drops a
 *	batch, and about once a second. Repeat then what later marks depend on.
 * @reserved: the rest is ignored
 * @slots: struct perfmark_slot, one after the other. After their @capacity bytes
 *	come PERFMARK_BUFFER_OWN_BYTES that are the thread's own.
 *
 * A shared mapping that belongs to the thread that made it, and that fork() does
 * not copy. The thread writes a slot at @head and then advances @head; when the
 * slot does not fit it calls PERFMARK_IOC_FLUSH first. The module takes complete
 * slots whenever it likes, but always on the thread's own CPU: program order is
 * all the ordering that is needed.
 */
struct perfmark_buffer {
	__u32 mode;
	__u32 capacity;
	__u32 head;
	__u32 busy;
	union {
		__u64 reserved[6];
		struct {
			__u32 lost;
			__u32 flags;
			__u32 has_counter;
			__u32 era;
		};
	};
	__u64 slots[];
};

/* The module may set head to 0 after it has taken the slots, unless busy is set. */
#define PERFMARK_BUFFER_REWIND		(1U << 0)

#define PERFMARK_BUFFER_OWN_BYTES	512

#define PERFMARK_MAX_BUFFERED_PAYLOAD	4096

/* With this bit, a slot's time is that of RDTSC on x86, or of CNTVCT_EL0 on arm64. */
#define PERFMARK_SLOT_TICKS		(1ULL << 63)

/**
 * struct perfmark_slot - a mark in a thread's buffer
 * @raw_ns: CLOCK_MONOTONIC_RAW, as the thread reads it; or see PERFMARK_SLOT_TICKS
 * @type: as in struct perfmark_mark_args
 * @size: at most PERFMARK_MAX_BUFFERED_PAYLOAD
 * @data: the payload, then anything up to a multiple of 8 bytes. Zeros pack best.
 */
struct perfmark_slot {
	__u64 raw_ns;
	__u32 type;
	__u32 size;
	__u64 data[];
};

#define PERFMARK_SLOT_SIZE(size)	(sizeof(struct perfmark_slot) + (((size) + 7) & ~7U))

#endif /* _UAPI_LINUX_PERFMARK_H */
