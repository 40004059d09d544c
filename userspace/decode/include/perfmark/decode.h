/* SPDX-License-Identifier: MIT */
/*
 * libperfmark-decode: the marks of a perf.data or of running programs, in time
 * order and in bounded memory. Link with -lperfmark-decode.
 *
 *	struct perfmark_reader *reader = perfmark_reader_new();
 *	const struct perfmark_mark *mark;
 *	int result = perfmark_reader_open(reader, "perf.data", 0);
 *
 *	while (result >= 0 && (result = perfmark_reader_next(reader, &mark)) > 0)
 *		use(mark);
 *	if (result < 0)
 *		puts(perfmark_reader_error(reader));
 *	perfmark_reader_free(reader);
 *
 * Failures are negative errnos, and nothing is printed. A reader is for one
 * thread at a time. The library owns every structure here, and later versions
 * add fields at their ends and values to the enums.
 */
#ifndef PERFMARK_DECODE_H
#define PERFMARK_DECODE_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* What a mark means, and which fields of struct perfmark_mark say the rest. */
enum perfmark_kind {
	PERFMARK_KIND_DATA,		/* no parser took it: there is only data */
	PERFMARK_KIND_TEXT,		/* text */
	PERFMARK_KIND_BEGIN,		/* name, id, depth; see <perfmark/types.h> */
	PERFMARK_KIND_END,		/* id; value has its PERFMARK_END_* flags */
	PERFMARK_KIND_ARG_INT,		/* id of the span, name, value */
	PERFMARK_KIND_ARG_STR,		/* id of the span, name, text */
	PERFMARK_KIND_ASYNC_BEGIN,	/* name, id; from ATrace, perhaps track */
	PERFMARK_KIND_ASYNC_END,	/* likewise */
	PERFMARK_KIND_ASYNC_ENTER,	/* name, id */
	PERFMARK_KIND_ASYNC_LEAVE,
	PERFMARK_KIND_COUNTER,		/* name, value, real */
	PERFMARK_KIND_INSTANT,		/* name; perhaps track */
	PERFMARK_KIND_SNAPSHOT,		/* data begins with a struct perfmark_snapshot */
	PERFMARK_KIND_SLEEP,		/* data begins with a struct perfmark_sleep */
	PERFMARK_KIND_CLOCK_READING,	/* name; data begins with a struct perfmark_clock_reading */
	PERFMARK_KIND_TRACK_SPAN,	/* name, track, clock, begin, end */
	PERFMARK_KIND_RECORD,		/* name, fields: a program's own type, with a layout */
	PERFMARK_KIND_LAYOUT,		/* text; counted as a mark only if malformed */
	PERFMARK_KIND_WAKE,		/* data begins with a struct perfmark_wake */
};

/* sched_ns was read with the mark. A buffered mark has none. */
#define PERFMARK_HAS_SCHED_NS	(1U << 0)
/* The tracepoint kept only the start of the payload. */
#define PERFMARK_IS_TRUNCATED	(1U << 1)
/* It is a layout that is not sound; or its parser or layout refused it, and its kind is DATA. */
#define PERFMARK_IS_MALFORMED	(1U << 2)
/* Marks of this thread just before it are not in the recording. */
#define PERFMARK_IS_AFTER_GAP	(1U << 3)
/* A counter's value is only the integer nearest to its real one. */
#define PERFMARK_IS_FRACTION	(1U << 4)

enum perfmark_field_kind {
	PERFMARK_FIELD_INT,
	PERFMARK_FIELD_UINT,
	PERFMARK_FIELD_FLOAT,
	PERFMARK_FIELD_STRING,
};

union perfmark_value {
	int64_t i;
	uint64_t u;
	double f;
};

/**
 * struct perfmark_field - a field of a typed record
 * @next: or NULL
 * @name: terminated
 * @kind: enum perfmark_field_kind, which says the member of @values to use
 * @is_array: of numbers
 * @size: the bytes that each number had in the payload
 * @count: of @values, or of the bytes at @text
 * @values: NULL for a string
 * @text: NULL for numbers; any bytes, and not terminated
 */
struct perfmark_field {
	const struct perfmark_field *next;
	const char *name;
	uint32_t kind;
	uint32_t is_array;
	size_t size;
	size_t count;
	const union perfmark_value *values;
	const char *text;
};

/**
 * struct perfmark_mark - one mark
 * @time_ns: in the clock of the recording's samples
 * @raw_ns: CLOCK_MONOTONIC_RAW, outside any time namespace. Marks come in this
 *	order, and it is the one to subtract for a duration.
 * @sched_ns: perf's default clock, with PERFMARK_HAS_SCHED_NS
 * @seq: its place in its thread's sequence
 * @weight: 1 unless the program gave one
 * @pid: the process, as the recorder saw it
 * @tid: the thread, as the recorder saw it
 * @ns_pid: the process, as it saw itself: what a container's log shows
 * @ns_tid: the thread, as it saw itself
 * @pidns: the inode of the thread's PID namespace
 * @cpu: where it was recorded; -1 if unknown
 * @comm: the thread's name then, terminated; "" if unknown
 * @source: enum perfmark_source of <linux/perfmark_record.h>
 * @flags: PERFMARK_HAS_* and PERFMARK_IS_*
 * @sent_raw_ns: for PERFMARK_SOURCE_SENT, when it was sent
 * @sender_pid: for PERFMARK_SOURCE_SENT; 0 if the recorder could not see it
 * @sender_tid: likewise
 * @type: as the program gave it
 * @original_size: the size that the program gave; see PERFMARK_IS_TRUNCATED
 * @data: the payload, not aligned
 * @size: the bytes at @data
 * @kind: enum perfmark_kind
 * @depth: by @kind
 * @id: by @kind
 * @value: by @kind
 * @name: by @kind, else NULL; any bytes, and not terminated
 * @name_size: the bytes at @name
 * @text: by @kind, else NULL; any bytes, and not terminated
 * @text_size: the bytes at @text
 * @track: by @kind, as @name
 * @track_size: the bytes at @track
 * @clock: by @kind, as @name
 * @clock_size: the bytes at @clock
 * @begin: by @kind, in @clock
 * @end: likewise
 * @real: by @kind
 * @fields: by @kind, else NULL
 */
struct perfmark_mark {
	uint64_t time_ns;
	uint64_t raw_ns;
	uint64_t sched_ns;
	uint64_t seq;
	uint64_t weight;
	int32_t pid;
	int32_t tid;
	int32_t ns_pid;
	int32_t ns_tid;
	uint32_t pidns;
	int32_t cpu;
	const char *comm;
	uint32_t source;
	uint32_t flags;
	uint64_t sent_raw_ns;
	int32_t sender_pid;
	int32_t sender_tid;
	uint32_t type;
	uint32_t original_size;
	const void *data;
	size_t size;

	uint32_t kind;
	uint32_t depth;
	uint64_t id;
	int64_t value;
	const char *name;
	size_t name_size;
	const char *text;
	size_t text_size;
	const char *track;
	size_t track_size;
	const char *clock;
	size_t clock_size;
	uint64_t begin;
	uint64_t end;
	double real;
	const struct perfmark_field *fields;
};

/* The recording ends early, as a killed perf leaves it. Its whole records were read. */
#define PERFMARK_SUMMARY_CUT_OFF	(1U << 0)
/* It has an event that carries marks. */
#define PERFMARK_SUMMARY_HAS_EVENT	(1U << 1)
/* It has one that was recorded without its data: perf record lacked -R. */
#define PERFMARK_SUMMARY_LACKS_RAW	(1U << 2)
/* More marks may be missing than @lost says. */
#define PERFMARK_SUMMARY_LOST_AT_LEAST	(1U << 3)
/* Threads or processes began that a ":S" group did not follow. */
#define PERFMARK_SUMMARY_MISSED_THREADS	(1U << 4)

/**
 * struct perfmark_summary - what has been read; final once the marks have ended
 * @samples: PERF_RECORD_SAMPLEs of every event
 * @marks: each counted once, however many events carried it; not snapshots or sleeps
 * @lost: marks that were made and are not there
 * @lost_samples: of the events that carry no marks
 * @lost_records: perf's own count, of records of all kinds. It overlaps the two
 *	above: never add it to them.
 * @damaged: records that could not be understood, and were skipped
 * @late: marks that were delivered after a later one
 * @flags: PERFMARK_SUMMARY_*
 * @misfits: records that do not fit their layout, and layouts that are not sound
 */
struct perfmark_summary {
	uint64_t samples;
	uint64_t marks;
	uint64_t lost;
	uint64_t lost_samples;
	uint64_t lost_records;
	uint64_t damaged;
	uint64_t late;
	uint64_t flags;
	uint64_t misfits;
};

struct perfmark_reader;

/* NULL if memory is short. Give it one input, with _open() or _watch(). */
struct perfmark_reader *perfmark_reader_new(void);
/* NULL is fine. */
void perfmark_reader_free(struct perfmark_reader *reader);

/* Also deliver layouts, and what the module itself records: clock snapshots and sleeps. */
#define PERFMARK_READ_ALL	(1U << 0)
/* Watching: have each mark written as it is made, at the cost of a system call. */
#define PERFMARK_WATCH_DIRECT	(1U << 1)
/* Watching: begin when the process next calls exec. */
#define PERFMARK_WATCH_ON_EXEC	(1U << 2)

/* @path is a perf.data file or directory, or "-" for standard input. Needs no module. */
int perfmark_reader_open(struct perfmark_reader *reader, const char *path, unsigned int flags);

/*
 * Reads live: process @pid with its threads and the children that it has from
 * now on, until it ends; or, with -1, the whole machine. -ENODEV without the
 * module; -EACCES if perf_event_paranoid or the process's owner forbids it.
 */
int perfmark_reader_watch(struct perfmark_reader *reader, pid_t pid, unsigned int flags);

/* Stops watching. perfmark_reader_next() gives the marks that are left, and then ends. */
void perfmark_reader_stop(struct perfmark_reader *reader);

/*
 * Returns 1 and a mark that is valid until the next call, or 0 at the end. A
 * damaged file gives the marks before the damage and then the error.
 *
 * While watching, -EAGAIN says that there is nothing more just now. Call again:
 * that call waits for marks, at most 10 ms.
 */
int perfmark_reader_next(struct perfmark_reader *reader, const struct perfmark_mark **mark);

/* Valid until the next call on @reader. */
const struct perfmark_summary *perfmark_reader_summary(struct perfmark_reader *reader);

/* The cause of the last failure, in English and without the file's name. */
const char *perfmark_reader_error(const struct perfmark_reader *reader);

/*
 * Gives meaning to ->data by setting ->kind and the fields after it, which start
 * as zero. What they point to must last until the next mark. Returns 0, or a
 * negative errno for a payload that it refuses. The payload is untrusted.
 */
typedef int perfmark_parser(struct perfmark_mark *mark, void *context);

/* For an application's type, 256 or above; else -EINVAL. -EEXIST if it has a parser. */
int perfmark_reader_add_parser(struct perfmark_reader *reader, uint32_t type,
			       perfmark_parser *parser, void *context);

/*
 * Gives a layout, such as "0x5a170001=io lba:u64 op:u8", to each process that has none for
 * that type; see perfmark(5). For -EINVAL, perfmark_reader_error() says what is wrong.
 */
int perfmark_reader_add_layout(struct perfmark_reader *reader, const char *layout);

/* "text", "async_begin", ...; NULL for a kind that this version does not know. */
const char *perfmark_kind_name(uint32_t kind);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif /* PERFMARK_DECODE_H */
