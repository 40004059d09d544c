// SPDX-License-Identifier: MIT
/*
 * Trace Event JSON, in the recording's clock. Viewers sort it, so a span is written
 * when it ends, and what needs another pass comes last.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "export.h"

/* For a sample whose event does not say how much time it stands for. */
#define SOME_SAMPLE_NS (100 * NSEC_PER_USEC)
#define MAX_NAMED 65536
#define MAX_DATA 256
#define LITERAL(string) (string), sizeof(string) - 1

struct track {
	struct pm_dict_entry entry;
	int64_t tid;
};

struct chrome {
	struct export *export;
	struct out *out;
	/* The threads' names that have been written, and the named tracks. */
	struct pm_dict names;
	struct pm_dict tracks;
	int64_t nr_tracks;
};

void trace_open(struct out *out, char phase, const char *category, const char *name, size_t size)
{
	json_key(out, NULL);
	out_str(out, "\n{\"ph\":\"");
	out_char(out, phase);
	out_str(out, "\",\"cat\":\"");
	out_str(out, category);
	out_char(out, '"');
	json_text(out, "name", name, size);
}

void trace_micros(struct out *out, const char *key, int64_t ns)
{
	uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
	const char fraction[] = { '.', (char)('0' + size / 100 % 10), (char)('0' + size / 10 % 10),
				  (char)('0' + size % 10) };

	json_key(out, key);
	out_bytes(out, "-", ns < 0);
	out_u64(out, size / NSEC_PER_USEC);
	out_bytes(out, fraction, sizeof(fraction));
}

void trace_place(struct out *out, int32_t pid, int64_t tid, int64_t ns)
{
	json_i64(out, "pid", pid);
	json_i64(out, "tid", tid);
	trace_micros(out, "ts", ns);
}

void trace_name(struct out *out, const char *what, int32_t pid, int64_t tid, const char *name,
		size_t size)
{
	trace_open(out, 'M', "__metadata", what, strlen(what));
	trace_place(out, pid, tid, 0);
	json_open(out, "args", '{');
	json_text(out, "name", name, size);
	json_close(out, '}');
	json_close(out, '}');
}

static void name_thread(struct chrome *chrome, int32_t pid, int32_t tid)
{
	const struct pm_threads *threads = &chrome->export->walk.clocks.reader->threads;
	const char *name = pm_threads_name(threads, tid), *process;
	size_t size = strlen(name);

	if (!size || pm_dict_get(&chrome->names, (uint32_t)tid, name, size))
		return;
	if (chrome->names.count == MAX_NAMED)
		pm_dict_clear(&chrome->names, NULL);
	pm_dict_add(&chrome->names, (uint32_t)tid, name, size, sizeof(struct pm_dict_entry));
	trace_name(chrome->out, "thread_name", pid, tid, name, size);
	process = pm_threads_name(threads, pid);
	if (*process)
		trace_name(chrome->out, "process_name", pid, pid, process, strlen(process));
}

/* A closed pipe or a full disk ends the pass. */
static int close_with_args(struct chrome *chrome)
{
	json_close(chrome->out, '}');
	json_close(chrome->out, '}');
	return chrome->out->error ? -ECANCELED : 0;
}

/* Leaves the event's "args" open. */
static void open_instant(struct out *out, const char *scope, int32_t pid, int64_t tid, int64_t ns)
{
	trace_place(out, pid, tid, ns);
	json_str(out, "s", scope);
	json_open(out, "args", '{');
}

static void put_async_edge(struct out *out, const struct pm_span *span, char phase, uint64_t time)
{
	trace_open(out, phase, "async", span->name, span->name_size);
	trace_place(out, span->pid, span->tid, (int64_t)time);
	/* Ids are global to a trace, and a viewer nests spans that share one. */
	json_id(out, "id", span->serial);
}

static bool shows_span(const struct export *export, const struct pm_span *span)
{
	const struct pm_spans *spans = &export->spans;
	bool is_inside = span->flags & PM_SPAN_IN_CHOSEN;

	if (export->selector.all_threads)
		is_inside |= pm_spans_chosen_ns(spans, span->begin_time, span->end_time) > 0;
	else if (!(span->flags & PM_SPAN_ASYNC))
		is_inside |= span->thread->entered && span->thread->entered->flags & PM_SPAN_CHOSEN;
	return !spans->chosen || is_inside != export->selector.invert;
}

static int end_span(struct pm_spans *spans, struct pm_span *span)
{
	struct chrome *chrome = spans->context;
	struct out *out = chrome->out;
	size_t size;
	const char *name = span_name(span, &size);

	if (!shows_span(chrome->export, span))
		return 0;
	name_thread(chrome, span->pid, span->tid);
	if (span->flags & PM_SPAN_ASYNC) {
		put_async_edge(out, span, 'b', span->begin_time);
	} else {
		trace_open(out, 'X', "span", name, size);
		trace_place(out, span->pid, span->tid, (int64_t)span->begin_time);
		trace_micros(out, "dur", (int64_t)(span->end_time - span->begin_time));
	}
	json_open(out, "args", '{');
	if (span->flags & PM_SPAN_ASYNC && !pm_span_find_arg(span, LITERAL("id")))
		json_id(out, "id", span->id);
	json_span_args(out, span->args);
	if (span->flags & PM_SPAN_CUT_OFF)
		json_str(out, "cut_off", span->flags & PM_SPAN_NO_END ? "no end" : "no begin");
	if (close_with_args(chrome) || !(span->flags & PM_SPAN_ASYNC))
		return out->error ? -ECANCELED : 0;
	put_async_edge(out, span, 'e', span->end_time);
	json_close(out, '}');
	return 0;
}

static int take_wait(struct pm_spans *spans, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	static const char *const states[] = { NULL, "interruptible", "uninterruptible", "stopped" };
	struct chrome *chrome = spans->context;
	struct export *export = chrome->export;
	struct out *out = chrome->out;
	struct stack_note note = {
		/* Two CPUs' clocks may differ, and it must not overlap the span before it. */
		.begin_ns = pm_min(pm_max(wait->begin_ns, thread ? thread->mark_time : 0),
				   wait->end_ns),
		.end_ns = wait->end_ns,
		.pid = wait->pid,
		.tid = wait->tid,
		.leaf = export_wait_leaf(wait),
	};

	if (wait->flags & PERFMARK_WAIT_SKIPPED ||
	    !selector_wanted_ns(&export->selector, spans, thread, wait))
		return 0;
	if (export->kinds & EXPORT_SLEEP && spans->sleeps.stack &&
	    !stacks_add(&export->stacks, note, NULL, spans->sleeps.stack))
		return -ECANCELED;
	name_thread(chrome, wait->pid, wait->tid);
	trace_open(out, 'X', "sleep", note.leaf, strlen(note.leaf));
	trace_place(out, wait->pid, wait->tid, (int64_t)note.begin_ns);
	trace_micros(out, "dur", (int64_t)(note.end_ns - note.begin_ns));
	json_open(out, "args", '{');
	json_u64(out, "blocked_ns", wait->blocked_ns);
	json_u64(out, "runnable_ns", wait->runnable_ns);
	if (wait->state && wait->state < ARRAY_SIZE(states))
		json_str(out, "state", states[wait->state]);
	if (wait->waker_tid)
		json_i64(out, "waker_tid", wait->waker_tid);
	if (wait->flags & (PERFMARK_WAIT_NO_END | PERFMARK_WAIT_AT_MOST | PERFMARK_WAIT_NO_BEGIN))
		json_str(out, "cut_off",
			 wait->flags & PERFMARK_WAIT_NO_BEGIN ? "no begin" : "no end");
	return close_with_args(chrome);
}

static int put_counter(struct chrome *chrome, const struct perfmark_mark *mark)
{
	trace_open(chrome->out, 'C', "counter", mark->name, mark->name_size);
	trace_place(chrome->out, mark->pid, mark->tid, (int64_t)mark->time_ns);
	json_open(chrome->out, "args", '{');
	json_i64(chrome->out, "value", mark->value);
	return close_with_args(chrome);
}

static int put_instant(struct chrome *chrome, const struct perfmark_mark *mark)
{
	struct out *out = chrome->out;

	name_thread(chrome, mark->pid, mark->tid);
	if (mark->kind == PERFMARK_KIND_DATA)
		trace_open(out, 'i', "mark", LITERAL("data"));
	else
		trace_open(out, 'i', "mark", mark->name ?: mark->text,
			   mark->name ? mark->name_size : mark->text_size);
	open_instant(out, "t", mark->pid, mark->tid, (int64_t)mark->time_ns);
	if (mark->kind == PERFMARK_KIND_DATA) {
		json_u64(out, "type", mark->type);
		json_u64(out, "size", mark->size);
		json_hex(out, "data", mark->data, pm_min(mark->size, MAX_DATA));
	}
	if (mark->weight != 1)
		json_u64(out, "weight", mark->weight);
	if (mark->sender_tid)
		json_i64(out, "sender_tid", mark->sender_tid);
	return close_with_args(chrome);
}

static int take_mark(struct chrome *chrome, const struct perfmark_mark *mark, bool is_wanted)
{
	if (mark->flags & PERFMARK_IS_AFTER_GAP) {
		trace_open(chrome->out, 'i', "loss", LITERAL("marks lost before this"));
		open_instant(chrome->out, "t", mark->pid, mark->tid, (int64_t)mark->time_ns);
		close_with_args(chrome);
	}
	if (mark->kind == PERFMARK_KIND_COUNTER)
		return put_counter(chrome, mark);
	if (is_wanted && (mark->kind == PERFMARK_KIND_TEXT || mark->kind == PERFMARK_KIND_INSTANT ||
			  mark->kind == PERFMARK_KIND_DATA))
		return put_instant(chrome, mark);
	return 0;
}

static int take_record(struct chrome *chrome, const struct pm_record *record, bool is_wanted)
{
	struct out *out = chrome->out;

	if (record->type == PERF_RECORD_LOST) {
		trace_open(out, 'i', "loss", LITERAL("records lost before this"));
		open_instant(out, "g", record->pid, record->tid, (int64_t)record->time);
		json_u64(out, "records", record->lost);
		return close_with_args(chrome);
	}
	if (!is_wanted || record->type != PERF_RECORD_SAMPLE ||
	    record->event->attr.type != PERF_TYPE_TRACEPOINT)
		return 0;
	name_thread(chrome, record->pid, record->tid);
	trace_open(out, 'i', "tracepoint", record->event->name, strlen(record->event->name));
	open_instant(out, "t", record->pid, record->tid, (int64_t)record->time);
	json_i64(out, "cpu", record->cpu);
	return close_with_args(chrome);
}

static int take_item(struct pm_spans *spans, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	const struct pm_record *record = item->record;
	struct chrome *chrome = spans->context;
	struct export *export = chrome->export;
	bool is_wanted = selector_wants(&export->selector, spans, thread);

	stacks_follow(&export->stacks, item);
	/* The idle task is one thread to perf, and on all CPUs at once. */
	if (is_wanted && record->tid && export_is_sample(export, item)) {
		struct stack_note note = {
			.begin_ns =
				pm_sub(record->time, export_sample_ns(record) ?: SOME_SAMPLE_NS),
			.end_ns = record->time,
			.pid = record->pid,
			.tid = record->tid,
		};

		export->nr_samples++;
		name_thread(chrome, record->pid, record->tid);
		if (!stacks_add(&export->stacks, note, NULL, record))
			return -ECANCELED;
	}
	return item->mark ? take_mark(chrome, item->mark, is_wanted) :
			    take_record(chrome, record, is_wanted);
}

/* Returns its number, or 0 if memory is short. */
static int64_t get_track(struct chrome *chrome, int32_t pid, const char *name, size_t size)
{
	struct track *track = pm_dict_get(&chrome->tracks, (uint32_t)pid, name, size);

	if (track)
		return track->tid;
	if (chrome->tracks.bytes > 64 * MAX_NAMED)
		pm_dict_clear(&chrome->tracks, NULL);
	track = pm_dict_add(&chrome->tracks, (uint32_t)pid, name, size, sizeof(*track));
	if (!track)
		return 0;
	track->tid = TRACE_OTHER_TRACKS + chrome->nr_tracks++;
	trace_name(chrome->out, "thread_name", pid, track->tid, name, size);
	return track->tid;
}

static int put_track_span(const struct perfmark_mark *mark, int64_t begin_ns, int64_t end_ns,
			  void *context)
{
	struct chrome *chrome = context;
	int64_t tid = get_track(chrome, mark->pid, mark->track, mark->track_size);

	if (!tid)
		return -ENOMEM;
	trace_open(chrome->out, 'X', "track", mark->name, mark->name_size);
	trace_place(chrome->out, mark->pid, tid, begin_ns);
	trace_micros(chrome->out, "dur",
		     end_ns > begin_ns ? (int64_t)((uint64_t)end_ns - begin_ns) : 0);
	json_open(chrome->out, "args", '{');
	return close_with_args(chrome);
}

/* A log is usually far longer than the recording, which would shrink to a dot beside it. */
static int put_logs(struct chrome *chrome)
{
	const struct pm_clock_view to = { .clock = PERFMARK_CLOCK_PERF };
	struct pm_recording *clocks = &chrome->export->walk.clocks;
	struct logs *logs = &chrome->export->logs;
	uint64_t nr_outside = 0;
	const struct log_entry *entry;
	struct perfmark_instant when;
	int status = 0;

	if (logs->nr_files)
		trace_name(chrome->out, "process_name", TRACE_OTHER_TRACKS, 0, LITERAL("logs"));
	while (!chrome->out->error && !(status = logs_next(logs, INT64_MAX, &entry)) && entry) {
		int64_t tid =
			get_track(chrome, TRACE_OTHER_TRACKS, entry->path, strlen(entry->path));

		if (pm_offset(entry->when.ns, entry->resolution_ns + NSEC_PER_SEC) <
			    logs->recorded.low ||
		    entry->when.ns > pm_offset(logs->recorded.high, NSEC_PER_SEC)) {
			nr_outside++;
			continue;
		}
		status = logs_time_of(logs, clocks, entry, to, &when);
		if (status)
			return clocks_failed(clocks, status);
		trace_open(chrome->out, 'i', "log", entry->text, entry->size);
		open_instant(chrome->out, "t", TRACE_OTHER_TRACKS, tid, when.ns);
		json_u64(chrome->out, "line", entry->number);
		json_doubts(chrome->out, &when);
		close_with_args(chrome);
	}
	if (nr_outside)
		cli_note("%" PRIu64 " log line%s more than a second outside the recording left out",
			 nr_outside, cli_plural(nr_outside));
	return status;
}

/* What was lost at the very end has left no other trace. */
static void put_total_loss(struct chrome *chrome)
{
	const struct perfmark_summary *summary =
		perfmark_reader_summary(chrome->export->walk.clocks.reader);

	if (!summary->lost && !summary->lost_samples)
		return;
	trace_open(chrome->out, 'i', "loss", LITERAL("lost in all"));
	open_instant(chrome->out, "g", 0, 0, (int64_t)chrome->export->spans.sleeps.last_time);
	json_u64(chrome->out, "marks", summary->lost);
	json_u64(chrome->out, "samples", summary->lost_samples);
	close_with_args(chrome);
}

static int put_events(struct chrome *chrome)
{
	struct export *export = chrome->export;
	int status = walk_spans(&export->walk, &export->spans, "reading");

	if (status || chrome->out->error)
		return status;
	put_total_loss(chrome);
	return (export->kinds ? trace_stacks(export) : 0) ?: put_logs(chrome) ?:
	       walk_track_spans(&export->walk, PERFMARK_CLOCK_PERF, put_track_span, chrome);
}

int export_chrome(struct export *export)
{
	static const struct pm_span_ops ops = { .end = end_span,
						.wait = take_wait,
						.item = take_item };
	struct chrome chrome = { .export = export, .out = export->out };
	int status = 0;

	if (export->logs.nr_files)
		status = walk_fit_clocks(&export->walk) ?:
				 logs_read(&export->logs, &export->walk.clocks);
	if (!status && export->kinds)
		status = stacks_open(&export->stacks, &export->walk);
	if (status)
		return status;
	json_begin_line(export->out);
	json_str(export->out, "displayTimeUnit", "ns");
	json_open(export->out, "traceEvents", '[');
	export->spans.ops = &ops;
	export->spans.context = &chrome;
	status = put_events(&chrome);
	export->spans.context = NULL;
	json_close(export->out, ']');
	json_end_line(export->out);
	pm_dict_clear(&chrome.names, NULL);
	pm_dict_clear(&chrome.tracks, NULL);
	return status;
}
