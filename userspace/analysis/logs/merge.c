// SPDX-License-Identifier: MIT
#include "merge.h"

#define QUEUE_BUDGET (32 << 20)
/* Threads write their lines a little out of order. */
#define DISORDER_NS NSEC_PER_MSEC

static struct pm_clock_view axis_of(const struct pm_logs *logs)
{
	return (struct pm_clock_view){ logs->axis, NULL };
}

static int convert(const struct pm_logs *logs, struct pm_clock_view from, struct pm_clock_view to,
		   int64_t ns, struct perfmark_instant *instant)
{
	return pm_clocks_convert(logs->recording->correlator, from, to, ns, PERFMARK_ANY_CPU,
				 instant);
}

static int queue_failed(struct pm_logs *logs, int err)
{
	return logs->error.text[0] ? err : pm_fail_plainly(&logs->error, err);
}

void pm_logs_init(struct pm_logs *logs, struct pm_recording *recording)
{
	const struct pm_clock_view perf = { PERFMARK_CLOCK_PERF, NULL };
	struct perfmark_instant first, last;

	*logs = (struct pm_logs){
		.recording = recording,
		.axis = PERFMARK_CLOCK_RAW,
		.recorded = recording->correlator->recorded,
		.queue = { .budget = QUEUE_BUDGET, .error = &logs->error },
	};
	if (convert(logs, perf, axis_of(logs), logs->recorded.low, &first) ||
	    convert(logs, perf, axis_of(logs), logs->recorded.high, &last))
		logs->axis = PERFMARK_CLOCK_PERF;
	else
		logs->recorded = (struct pm_interval){ first.ns, last.ns };
}

static void take_other_side(struct perfmark_instant *when)
{
	int64_t other = when->ns;

	when->ns = when->other_ns;
	when->other_ns = other;
}

/* A time that came twice is the first of the two, unless the log was already past that. */
static void choose_side(struct perfmark_instant *when, const struct pm_log_entry *previous)
{
	if (when->other_ns < when->ns)
		take_other_side(when);
	if (pm_span(when->ns, previous->when.ns) > (double)previous->resolution_ns + DISORDER_NS)
		take_other_side(when);
}

/* Gives @entry, which has the times of the line before, those of @line. */
static int place(struct pm_logs *logs, const struct pm_log_line *line, struct pm_log_entry *entry,
		 struct pm_log_summary *summary)
{
	struct perfmark_correlator *correlator = logs->recording->correlator;
	int64_t ns = line->ns, resolution = line->resolution_ns;
	struct perfmark_instant when;
	int err;

	if (line->is_ticks) {
		ns = perfmark_correlator_to_ns(correlator, line->clock, ns);
		resolution = perfmark_correlator_to_ns(correlator, line->clock, resolution);
	}
	err = convert(logs, pm_recording_view(logs->recording, line->clock), axis_of(logs), ns,
		      &when);
	if (err == -ERANGE)
		return pm_fail(&logs->error, err, "line %" PRIu64 ": its time is out of range",
			       line->number);
	if (err)
		return pm_fail(&logs->error, err, "%s", perfmark_correlator_error(correlator));
	if (summary->nr_lines)
		choose_side(&when, entry);
	else
		summary->times = (struct pm_interval){ when.ns, when.ns };
	if (line->is_ambiguous)
		when.flags |= PERFMARK_INSTANT_AMBIGUOUS;
	pm_interval_cover(&summary->times, (struct pm_interval){ when.ns, when.ns });
	if (line->is_local) {
		summary->is_local = true;
		summary->seconds_east = line->seconds_east;
	}
	entry->when = when;
	entry->ns = ns;
	entry->resolution_ns = resolution;
	entry->clock = line->clock;
	return 0;
}

static int read_lines(struct pm_logs *logs, struct pm_log *log, const char *path,
		      struct pm_log_summary *summary)
{
	struct pm_log_entry entry = { .path = path };
	struct pm_log_line line;
	int err;

	for (; (err = pm_log_next(log, &line)) > 0; summary->nr_lines++) {
		if (!line.is_continuation || !summary->nr_lines)
			err = place(logs, &line, &entry, summary);
		if (err < 0)
			return err;
		entry.is_continuation = line.is_continuation;
		entry.number = line.number;
		entry.size = line.size;
		/* The key is signed, since a log may begin before the machine booted. */
		err = pm_queue_add(&logs->queue, pm_signed_key(entry.when.ns), logs->nr_entries++,
				   &entry, offsetof(struct pm_log_entry, text), line.text, line.size);
		if (err)
			return queue_failed(logs, err);
	}
	return err;
}

int pm_logs_read(struct pm_logs *logs, int fd, const char *path, struct pm_log_options options,
		 struct pm_log_summary *summary)
{
	struct perfmark_instant near = { .ns = (int64_t)pm_now(CLOCK_REALTIME) };
	int clock = options.clock == PM_LOG_ANY_CLOCK ? PERFMARK_CLOCK_REAL : options.clock;
	struct pm_log *log;
	int err;

	if (options.clock != PM_LOG_ANY_CLOCK && pm_recording_is_real(logs->recording, clock))
		options.clock = PERFMARK_CLOCK_REAL;
	/* If this fails, so will the first line, unless that turns out to be the kernel's. */
	convert(logs, axis_of(logs), pm_recording_view(logs->recording, clock), logs->recorded.high,
		&near);
	options.near_ns = near.ns;
	*summary = (struct pm_log_summary){};
	err = pm_log_open(fd, &options, &logs->error, &log);
	if (!err)
		err = read_lines(logs, log, path, summary);
	pm_log_close(log);
	return err;
}

int pm_logs_next(struct pm_logs *logs, int64_t ns, const struct pm_log_entry **entry)
{
	const struct pm_heap_node *top = pm_queue_top(&logs->queue);
	const void *data = NULL;
	int err = top && top->key <= pm_signed_key(ns) ? pm_queue_pop(&logs->queue, &data) : 0;

	*entry = err ? NULL : data;
	return err ? queue_failed(logs, err) : 0;
}

bool pm_logs_is_outside(const struct pm_logs *logs, const struct pm_log_entry *entry,
			int64_t margin_ns)
{
	return pm_offset(entry->when.ns, pm_offset(entry->resolution_ns, margin_ns)) <
		       logs->recorded.low ||
	       entry->when.ns > pm_offset(logs->recorded.high, margin_ns);
}

int pm_logs_time_of(const struct pm_logs *logs, const struct pm_log_entry *entry,
		    struct pm_clock_view to, struct perfmark_instant *instant)
{
	struct pm_clock_view from = pm_recording_view(logs->recording, entry->clock);
	int err = convert(logs, from, to, entry->ns, instant);
	struct perfmark_instant chosen;

	if (err || !(entry->when.flags & PERFMARK_INSTANT_AMBIGUOUS))
		return err;
	instant->flags |= PERFMARK_INSTANT_AMBIGUOUS;
	err = convert(logs, axis_of(logs), to, entry->when.ns, &chosen);
	if (!err &&
	    fabs(pm_span(chosen.ns, instant->other_ns)) < fabs(pm_span(chosen.ns, instant->ns)))
		take_other_side(instant);
	return err;
}

void pm_logs_clear(struct pm_logs *logs)
{
	pm_queue_clear(&logs->queue);
}
