// SPDX-License-Identifier: MIT
/* A timeline. Viewers sort it, so a span is handed over when it ends, and what must wait last. */
#include <math.h>

#include "rows.h"

struct pm_timeline {
	struct pm_export *export;
	struct pm_rows rows;
	uint64_t nr_arrows;
};

static struct pm_moment moment_at(enum pm_moment_kind kind, const char *category, const char *name,
				  int32_t pid, int64_t tid, uint64_t time)
{
	return (struct pm_moment){
		.kind = kind, .category = category, .name = name, .name_size = strlen(name),
		.pid = pid, .tid = tid, .begin_ns = (int64_t)time,
	};
}

static struct pm_moment_field number(const char *key, long double value)
{
	return (struct pm_moment_field){ .key = key, .value = value };
}

static struct pm_moment_field string(const char *key, const char *text)
{
	return (struct pm_moment_field){ .key = key, .text = text };
}

static struct pm_moment_field cut_off(bool lacks_begin)
{
	return string("cut_off", lacks_begin ? "no begin" : "no end");
}

/*
 * What is cut off ends with all that is around it, and often where the next slice begins. It is
 * drawn shorter by an edge for each level, starting from @around.
 */
static int64_t inset_of(const struct pm_span *around)
{
	int64_t ns = 0;

	for (; around; around = around->parent)
		ns += PM_EDGE_NS;
	return ns;
}

static bool shows_span(const struct pm_export *export, const struct pm_span *span)
{
	const struct pm_spans *spans = &export->pass.spans;
	bool is_inside = pm_span_is_in_chosen(span);

	/* Tracks are the background of other spans, unless some of their own are named. */
	if (span->flags & PM_SPAN_TRACK && !export->selector.names_tracks)
		return true;
	if (export->selector.all_threads)
		is_inside |= pm_spans_chosen_ns(spans, span->begin_time, span->end_time) > 0;
	return !(span->flags & PM_SPAN_TAIL) &&
	       (!spans->chosen || is_inside != export->selector.invert);
}

/* The spans between marks need not nest with their thread's others, so they get a track too. */
static int put_on_track(struct pm_timeline *timeline, struct pm_moment *moment,
			const struct pm_span *span)
{
	struct strbuf track PM_FREE = {};

	if (span->flags & PM_SPAN_BETWEEN)
		strbuf_addf(&track, "%s %d %s", span->comm, span->tid, span->name);
	else if (span->args)
		strbuf_add(&track, span->args->text, span->args->text_size);
	moment->kind = PM_MOMENT_SLICE;
	return pm_rows_add_thread(&timeline->rows, span->pid, span->tid) ?:
	       pm_rows_put_on_track(&timeline->rows, moment, strbuf_str(&track), track.size);
}

static int end_span(void *context, struct pm_span *span)
{
	struct pm_timeline *timeline = context;
	bool is_async = span->flags & PM_SPAN_ASYNC;
	struct pm_moment moment = moment_at(is_async ? PM_MOMENT_ASYNC : PM_MOMENT_SLICE,
					    is_async ? "async" : "span", "", span->pid, span->tid,
					    span->begin_time);

	if (!shows_span(timeline->export, span))
		return 0;
	moment.name = pm_span_name(span, &moment.name_size);
	moment.duration_ns = span->end_time - span->begin_time;
	if (span->flags & (PM_SPAN_TRACK | PM_SPAN_BETWEEN))
		return put_on_track(timeline, &moment, span);
	moment.span = span;
	if (span->flags & PM_SPAN_ENTERED)
		moment.fields[1] = number("queued_ns", span->split.queued_ns);
	if (span->flags & PM_SPAN_CUT_OFF)
		moment.fields[0] = cut_off(!(span->flags & PM_SPAN_NO_END));
	if (span->flags & PM_SPAN_NO_END && !is_async)
		moment.inset_ns = inset_of(span);
	moment.is_outlived = span->child && span->child->begin_time <= span->end_time;
	return pm_rows_put_on_thread(&timeline->rows, &moment);
}

static int put_wait(struct pm_timeline *timeline, const struct perfmark_wait *wait,
		    const struct pm_stack_note *note, const struct pm_span *around)
{
	static const char *const states[] = { NULL, "interruptible", "uninterruptible", "stopped" };
	struct pm_moment moment = moment_at(PM_MOMENT_SLICE, "sleep", note->leaf, wait->pid,
					    wait->tid, note->begin_ns);

	moment.duration_ns = note->end_ns - note->begin_ns;
	if (wait->flags & (PERFMARK_WAIT_NO_END | PERFMARK_WAIT_AT_MOST) && around)
		moment.inset_ns = inset_of(around) + PM_EDGE_NS;
	moment.fields[0] = number("blocked_ns", wait->blocked_ns);
	moment.fields[1] = number("runnable_ns", wait->runnable_ns);
	if (wait->state && wait->state < ARRAY_SIZE(states))
		moment.fields[2] = string("state", states[wait->state]);
	if (wait->waker_tid)
		moment.fields[3] = number("waker_tid", wait->waker_tid);
	if (wait->flags & (PERFMARK_WAIT_NO_END | PERFMARK_WAIT_AT_MOST | PERFMARK_WAIT_NO_BEGIN))
		moment.fields[4] = cut_off(wait->flags & PERFMARK_WAIT_NO_BEGIN);
	return pm_rows_put_on_thread(&timeline->rows, &moment);
}

static int take_wait(void *context, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	struct pm_timeline *timeline = context;
	struct pm_export *export = timeline->export;
	const struct pm_spans *spans = &export->pass.spans;
	const struct pm_stack_note note = {
		/* Two CPUs' clocks may differ, and it must not overlap the span before it. */
		.begin_ns = pm_min(pm_max(wait->begin_ns, thread ? thread->mark_time : 0),
				   wait->end_ns),
		.end_ns = wait->end_ns,
		.pid = wait->pid,
		.tid = wait->tid,
		.leaf = pm_wait_leaf(wait),
	};
	int err = 0;

	if (wait->flags & PERFMARK_WAIT_SKIPPED ||
	    !pm_selector_wanted_ns(&export->selector, spans, thread, wait))
		return 0;
	if (export->kinds & PM_EXPORT_SLEEP && spans->sleeps.stack)
		err = pm_stacks_add(&export->stacks, note, NULL, spans->sleeps.stack);
	return err ?: put_wait(timeline, wait, &note, thread ? thread->top : NULL);
}

/* An arrow must begin in a slice, so the waker gets a tiny one. It ends in the other's sleep. */
static int take_wake(struct pm_timeline *timeline, const struct perfmark_mark *mark)
{
	struct pm_moment moment = moment_at(PM_MOMENT_SLICE, "wake", "[wakes]", mark->pid, mark->tid,
					    mark->time_ns);
	const struct pm_spans *spans = &timeline->export->pass.spans;
	struct perfmark_wake wake;
	int err;

	memcpy(&wake, mark->data, sizeof(wake));
	if (!pm_selector_wants(&timeline->export->selector, spans,
			       pm_table_get(&spans->threads, wake.tid)))
		return 0;
	moment.duration_ns = 2 * PM_EDGE_NS;
	moment.fields[1] = number("woken_pid", wake.pid);
	moment.fields[2] = number("woken_tid", wake.tid);
	err = pm_rows_put_on_thread(&timeline->rows, &moment);
	moment.kind = PM_MOMENT_ARROW;
	moment.begin_ns++;
	moment.fields[0] = number("id", ++timeline->nr_arrows);
	return err ?: pm_export_put(timeline->export, &moment);
}

static int take_mark(struct pm_timeline *timeline, const struct perfmark_mark *mark, bool is_wanted)
{
	struct pm_moment moment = moment_at(PM_MOMENT_INSTANT, "loss", "marks lost before this",
					    mark->pid, mark->tid, mark->time_ns);

	if (mark->flags & PERFMARK_IS_AFTER_GAP)
		pm_export_put(timeline->export, &moment);
	moment.category = "mark";
	moment.name = mark->name ?: mark->text;
	moment.name_size = mark->name ? mark->name_size : mark->text_size;
	if (mark->kind == PERFMARK_KIND_COUNTER) {
		moment.kind = PM_MOMENT_COUNTER;
		moment.category = "counter";
		moment.fields[0] = number("value", pm_counter_value(mark));
		return isfinite(moment.fields[0].value) ?
		       pm_rows_put_on_thread(&timeline->rows, &moment) : 0;
	}
	if (mark->kind == PERFMARK_KIND_DATA) {
		moment.name = "data";
		moment.name_size = strlen(moment.name);
	}
	if (mark->kind == PERFMARK_KIND_DATA || mark->kind == PERFMARK_KIND_RECORD)
		moment.record = mark;
	else if (mark->kind != PERFMARK_KIND_TEXT && mark->kind != PERFMARK_KIND_INSTANT)
		return 0;
	if (mark->weight != 1)
		moment.fields[3] = number("weight", mark->weight);
	if (mark->sender_tid)
		moment.fields[4] = number("sender_tid", mark->sender_tid);
	return is_wanted ? pm_rows_put_on_thread(&timeline->rows, &moment) : 0;
}

static int take_record(struct pm_timeline *timeline, const struct pm_record *record, bool is_wanted)
{
	struct pm_moment moment;

	if (record->type == PERF_RECORD_COMM)
		pm_rows_rename_thread(&timeline->rows, record->comm.pid, record->comm.tid,
				      record->comm.name);
	if (record->type == PERF_RECORD_LOST) {
		moment = moment_at(PM_MOMENT_GLOBAL, "loss", "records lost before this",
				   record->pid, record->tid, record->time);
		moment.fields[0] = number("records", record->lost);
		return pm_export_put(timeline->export, &moment);
	}
	if (!is_wanted || record->type != PERF_RECORD_SAMPLE ||
	    record->event->attr.type != PERF_TYPE_TRACEPOINT)
		return 0;
	moment = moment_at(PM_MOMENT_INSTANT, "tracepoint", record->event->name, record->pid,
			   record->tid, record->time);
	moment.fields[0] = number("cpu", record->cpu);
	return pm_rows_put_on_thread(&timeline->rows, &moment);
}

static int take_sample(struct pm_timeline *timeline, const struct pm_record *record)
{
	const struct pm_stack_note note = {
		.end_ns = record->time,
		.weight = record->sample.period,
		.pid = record->pid,
		.tid = record->tid,
	};
	int err = pm_rows_add_thread(&timeline->rows, record->pid, record->tid);

	timeline->export->nr_samples++;
	return err ?: pm_stacks_add(&timeline->export->stacks, note, NULL, record);
}

static int take_item(void *context, const struct pm_item *item, const struct pm_span_thread *thread)
{
	struct pm_timeline *timeline = context;
	struct pm_export *export = timeline->export;
	bool is_wanted = pm_selector_wants(&export->selector, &export->pass.spans, thread);
	int err = 0;

	/* The idle task is one thread to perf, and on all CPUs at once. */
	if (is_wanted && item->record->tid && pm_samples_have(&export->samples, item))
		err = take_sample(timeline, item->record);
	if (err)
		return err;
	if (item->mark && item->mark->kind == PERFMARK_KIND_WAKE)
		return take_wake(timeline, item->mark);
	return item->mark ? take_mark(timeline, item->mark, is_wanted) :
			    take_record(timeline, item->record, is_wanted);
}

int pm_timeline_add_line(struct pm_timeline *timeline, const char *log, uint64_t line,
			 const char *text, size_t size, const struct perfmark_instant *when)
{
	struct pm_moment moment = {
		.kind = PM_MOMENT_INSTANT, .category = "log", .name = text, .name_size = size,
		.pid = PM_OTHER_TRACKS, .begin_ns = when->ns, .converted = when,
		.fields[0] = number("line", line),
	};

	return pm_rows_put_on_track(&timeline->rows, &moment, log, strlen(log));
}

/* What was lost at the very end has left no other trace. */
static int put_total_loss(struct pm_export *export)
{
	const struct perfmark_summary *summary =
		perfmark_reader_summary(export->pass.recording->reader);
	struct pm_moment moment = moment_at(PM_MOMENT_GLOBAL, "loss", "lost in all", 0, 0,
					    export->pass.spans.sleeps.last_time);

	moment.fields[0] = number("marks", summary->lost);
	moment.fields[1] = number("samples", summary->lost_samples);
	return summary->lost || summary->lost_samples ? pm_export_put(export, &moment) : 0;
}

int pm_export_timeline(struct pm_export *export)
{
	struct pm_timeline timeline = { .export = export, .rows.export = export };
	struct pm_consumer consumer = {
		.end = end_span, .wait = take_wait, .item = take_item, .context = &timeline,
	};
	int err, finish_err;

	pm_pass_add(&export->pass, &consumer);
	err = pm_pass_run(&export->pass, "reading");
	if (!err)
		err = put_total_loss(export);
	if (!err && export->kinds)
		err = pm_export_charts(export);
	if (!err && export->add_logs) {
		pm_export_name(export, PM_MOMENT_PROCESS_NAME, PM_OTHER_TRACKS, 0, "logs",
			       strlen("logs"));
		err = export->add_logs(&timeline, export->context);
	}
	finish_err = pm_rows_finish(&timeline.rows);
	return err ?: finish_err;
}
