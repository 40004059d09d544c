// SPDX-License-Identifier: MIT
/*
 * Sampled stacks as a flame chart: a frame that stays from sample to sample is one
 * slice. Trace Event JSON has a place for samples, but viewers ignore either those
 * or all the rest.
 */
#include "export.h"

#define MAX_CHARTS 4096
/* For a sample whose event does not say how much time it stands for. */
#define SOME_SAMPLE_NS (100 * NSEC_PER_USEC)

struct chart {
	int32_t pid;
	int32_t tid;
	uint64_t end_ns;
	/* The open slices: their names joined by ';', and when each began. */
	struct strbuf frames;
	uint64_t *begins;
	size_t depth;
	size_t capacity;
};

struct charts {
	struct pm_export *export;
	struct pm_table by_tid;
	double unit_ns;
};

/* Ends all slices whose names are not within the first @kept bytes. */
static void close_slices(struct pm_export *export, struct chart *chart, size_t kept)
{
	struct strbuf *frames = &chart->frames;

	while (frames->size > kept) {
		const char *separator = memrchr(frames->at, ';', frames->size);
		size_t start = separator ? separator + 1 - frames->at : 0;
		uint64_t begin_ns = chart->begins[--chart->depth];
		uint64_t end_ns = pm_sub(chart->end_ns, chart->depth * PM_EDGE_NS);
		const struct pm_moment slice = {
			.kind = PM_MOMENT_SLICE, .category = "stack",
			.name = frames->at + start, .name_size = frames->size - start,
			.pid = chart->pid, .tid = PM_STACK_TRACKS + chart->tid,
			.begin_ns = (int64_t)begin_ns, .duration_ns = end_ns - begin_ns,
		};

		if (begin_ns <= end_ns)
			pm_export_put(export, &slice);
		frames->size = pm_sub(start, 1);
	}
}

/* The bytes of the whole frames with which both begin. */
static size_t common_frames(const struct strbuf *a, const struct strbuf *b)
{
	size_t common = 0;

	for (size_t i = 0; i <= a->size && i <= b->size; i++) {
		int one = i < a->size ? a->at[i] : ';', other = i < b->size ? b->at[i] : ';';

		if (one != other)
			break;
		if (one == ';')
			common = i;
	}
	return common;
}

/*
 * A viewer tells from their times alone which slice is inside which, so each
 * begins a nanosecond after the one around it.
 */
static int open_slices(struct chart *chart, const struct strbuf *frames, uint64_t begin_ns,
		       uint64_t end_ns)
{
	for (size_t i = chart->frames.size; i < frames->size; i++) {
		if (i && frames->at[i] != ';')
			continue;
		if (pm_append(chart->begins, chart->depth, chart->capacity, begin_ns++))
			return -ENOMEM;
	}
	strbuf_add(&chart->frames, frames->at + chart->frames.size,
		   frames->size - chart->frames.size);
	chart->end_ns = end_ns;
	return 0;
}

static int by_tid(const void *a, const void *b)
{
	return pm_compare((*(struct chart *const *)a)->tid, (*(struct chart *const *)b)->tid);
}

static void free_chart(void *value)
{
	struct chart *chart = value;

	free(chart->frames.at);
	free(chart->begins);
	free(chart);
}

static int close_charts(struct charts *charts)
{
	void **all PM_FREE = pm_table_sorted(&charts->by_tid, by_tid);

	for (size_t i = 0; all && all[i]; i++)
		close_slices(charts->export, all[i], 0);
	pm_table_clear(&charts->by_tid, free_chart);
	return all ? 0 : -ENOMEM;
}

static struct chart *get_chart(struct charts *charts, const struct pm_stack_note *note)
{
	struct chart *chart = pm_table_get(&charts->by_tid, (uint32_t)note->tid);
	struct strbuf name PM_FREE = {};

	if (chart)
		return chart;
	if (charts->by_tid.count == MAX_CHARTS && close_charts(charts))
		return NULL;
	chart = pm_table_add(&charts->by_tid, (uint32_t)note->tid, sizeof(*chart));
	if (!chart)
		return NULL;
	chart->pid = note->pid;
	chart->tid = note->tid;
	strbuf_addf(&name, "%s %d stacks",
		    pm_recording_thread_name(charts->export->pass.recording, note->tid), note->tid);
	pm_export_name(charts->export, PM_MOMENT_THREAD_NAME, note->pid,
		       PM_STACK_TRACKS + note->tid, name.at, name.size);
	return chart;
}

static int draw(struct pm_export *export, struct chart *chart,
		const struct pm_stack_note *note, const struct strbuf *frames)
{
	/* Samples come a little late now and then, which is no gap. */
	uint64_t slack = note->leaf ? 0 : (note->end_ns - note->begin_ns) / 2;
	bool follows = chart->depth && pm_sub(note->begin_ns, chart->end_ns) <= slack;

	if (note->end_ns <= chart->end_ns)
		return 0;
	close_slices(export, chart, follows ? common_frames(&chart->frames, frames) : 0);
	return open_slices(chart, frames, pm_max(follows ? 0 : note->begin_ns, chart->end_ns + 1),
			   note->end_ns);
}

static int take_stack(void *context, const struct pm_stack_note *note, const struct strbuf *frames)
{
	struct charts *charts = context;
	struct chart *chart = get_chart(charts, note);
	struct pm_stack_note timed = *note;

	if (!note->leaf)
		timed.begin_ns = pm_sub(note->end_ns, charts->unit_ns ?
					pm_scale(note->weight, charts->unit_ns) : SOME_SAMPLE_NS);
	if (!chart || draw(charts->export, chart, &timed, frames))
		return -ENOMEM;
	return charts->export->out->error;
}

int pm_export_charts(struct pm_export *export)
{
	struct charts charts = { .export = export, .unit_ns = pm_samples_unit_ns(&export->samples) };
	int err = pm_stacks_resolve(&export->stacks, take_stack, &charts);
	int close_err = close_charts(&charts);

	return err ?: close_err;
}
