// SPDX-License-Identifier: MIT
/* Finds the readings of clocks in a recording. */
#include <linux/perfmark.h>
#include <perfmark/types.h>

#include "clock.h"

/*
 * perf reads a group's counters after it has timed the sample and taken the
 * stack, so a raw_time stamp is late by an unknown amount. Of each few, the
 * least late is kept, and taken to be late by no more than this.
 */
#define STAMP_WINDOW 16
#define STAMP_WINDOW_NS (100 * NSEC_PER_MSEC)
#define STAMP_DELAY_NS (20 * NSEC_PER_USEC)
/* Where there were too few to choose from. */
#define STAMP_MIN_CHOICE 4
#define LONE_STAMP_DELAY_NS NSEC_PER_MSEC

/* The module reads a sample's clock separately, and tries again if that takes longer. */
#define SAMPLE_WIDTH_NS (2 * NSEC_PER_USEC)

/* perf reads its own pair with two calls, and does not say how far apart. */
#define CLOCK_DATA_ERROR_NS NSEC_PER_MSEC

#define MAX_NAMESPACED_PROCESSES 65536

int pm_clock_of_samples(const struct pm_meta *meta)
{
	static const int clocks[] = {
		[CLOCK_REALTIME] = PERFMARK_CLOCK_REAL,
		[CLOCK_MONOTONIC] = PERFMARK_CLOCK_MONO,
		[CLOCK_MONOTONIC_RAW] = PERFMARK_CLOCK_RAW,
		[CLOCK_BOOTTIME] = PERFMARK_CLOCK_BOOT,
		[CLOCK_TAI] = PERFMARK_CLOCK_TAI,
	};

	if (!meta->has_clockid)
		return PERFMARK_CLOCK_SCHED;
	if ((size_t)meta->clockid >= ARRAY_SIZE(clocks))
		return PM_NO_CLOCK;
	return clocks[meta->clockid] ?: PM_NO_CLOCK;
}

static bool samples_need_relating(const struct perfmark_correlator *correlator)
{
	return correlator->perf_clock != PM_NO_CLOCK &&
	       correlator->perf_clock != PERFMARK_CLOCK_RAW;
}

static void join_view(struct pm_common_view *view, const struct perfmark_timens *offsets)
{
	if (!view->is_set) {
		view->offsets = *offsets;
		view->is_set = true;
	} else if (memcmp(&view->offsets, offsets, sizeof(*offsets)) != 0) {
		view->offsets = (struct perfmark_timens){};
		view->is_mixed = true;
	}
}

static int note_namespace(struct perfmark_correlator *correlator, const struct pm_item *item)
{
	const struct perfmark_timens *offsets = &item->batch->timens;
	struct perfmark_timens *kept;

	if (item->mark->source != PERFMARK_SOURCE_MODULE)
		join_view(&correlator->of_marks, offsets);
	if (!offsets->mono_ns && !offsets->boot_ns)
		return 0;
	/* Whoever made the namespace was watched too, and does not count. */
	join_view(&correlator->of_snapshots, offsets);
	if (correlator->namespaces.count >= MAX_NAMESPACED_PROCESSES ||
	    pm_table_get(&correlator->namespaces, item->mark->pid))
		return 0;
	kept = pm_table_add(&correlator->namespaces, item->mark->pid, sizeof(*kept));
	if (!kept)
		return -ENOMEM;
	*kept = *offsets;
	return 0;
}

/*
 * With -k, a batch's sample is timed along with its stamps. The tracepoint's is timed
 * later, and so is the first after a loss.
 */
static bool sample_is_in_step(const struct perfmark_correlator *correlator,
			      const struct pm_record *record)
{
	return !record->event->tracepoint && record->time != correlator->last_loss_time;
}

static int take_batch(struct perfmark_correlator *correlator, const struct pm_item *item)
{
	const struct perfmark_batch *head = &item->batch->head;
	struct pm_interval raw = { head->raw_ns, pm_offset(head->raw_ns, head->width_ns) };
	struct pm_reading reading = pm_reading_within(raw, head->sched_ns);
	const struct pm_record *record = item->record;
	int err = note_namespace(correlator, item);

	if (item->mark->kind == PERFMARK_KIND_SNAPSHOT || !head->sched_ns)
		return err;
	err = err ?: pm_clocks_add(correlator, PERFMARK_CLOCK_SCHED, item->mark->cpu, reading);
	if (err || correlator->perf_clock <= PERFMARK_CLOCK_RAW || !record || !record->time)
		return err;
	reading.y = record->time;
	reading.error += sample_is_in_step(correlator, record) ? SAMPLE_WIDTH_NS :
								 LONE_STAMP_DELAY_NS;
	return pm_clocks_add(correlator, correlator->perf_clock, PERFMARK_ANY_CPU, reading);
}

static int take_named_reading(struct perfmark_correlator *correlator, const struct pm_item *item)
{
	uint64_t offset = item->batch->timens.mono_ns;
	struct perfmark_clock_reading reading;
	int err;

	memcpy(&reading, item->mark->data, sizeof(reading));
	err = pm_clocks_add_named(correlator, item->mark->name, item->mark->name_size, reading.hz,
				  reading.ticks, (struct pm_interval){ reading.before_ns - offset,
								       reading.after_ns - offset });
	if (err == -ENOMEM)
		return err;
	correlator->nr_refused += !!err;
	return 0;
}

static int take_mark(struct perfmark_correlator *correlator, const struct pm_item *item)
{
	int err = item->batch->nr_left ? 0 : take_batch(correlator, item);
	struct perfmark_snapshot snapshot;

	if (item->mark->kind == PERFMARK_KIND_CLOCK_READING)
		return err ?: take_named_reading(correlator, item);
	if (item->mark->kind != PERFMARK_KIND_SNAPSHOT)
		return err;
	memcpy(&snapshot, item->mark->data, sizeof(snapshot));
	return err ?: perfmark_correlator_add_snapshot(correlator, &snapshot);
}

static int keep_best_stamp(struct perfmark_correlator *correlator, struct pm_clock *cpu)
{
	struct pm_reading reading = cpu->best_stamp;

	if (!cpu->nr_stamps)
		return 0;
	reading.error = cpu->nr_stamps < STAMP_MIN_CHOICE ? LONE_STAMP_DELAY_NS : STAMP_DELAY_NS;
	cpu->nr_stamps = 0;
	return pm_clocks_add(correlator, correlator->perf_clock,
			     cpu - correlator->clocks - PM_MAX_CLOCKS, reading);
}

static int take_stamp(struct perfmark_correlator *correlator, const struct pm_record *record,
		      int64_t raw_ns)
{
	struct pm_clock *cpu = pm_clocks_cpu(correlator, record->cpu);
	struct pm_reading stamp = { .x = raw_ns, .y = record->time };

	if ((cpu->nr_stamps == STAMP_WINDOW ||
	     pm_span(cpu->first_stamp_ns, raw_ns) > STAMP_WINDOW_NS) &&
	    keep_best_stamp(correlator, cpu))
		return -ENOMEM;
	if (!cpu->nr_stamps++) {
		cpu->first_stamp_ns = raw_ns;
		cpu->best_stamp = stamp;
	} else if (pm_span(cpu->best_stamp.x, stamp.x) < pm_span(cpu->best_stamp.y, stamp.y)) {
		cpu->best_stamp = stamp;
	}
	return 0;
}

/* The stamp that perfmark/raw_time/ gave a sample of its group, or 0. */
static uint64_t raw_time_of(const struct pm_meta *meta, const struct pm_record *record)
{
	for (uint32_t i = 0; i < record->sample.nr_counters; i++) {
		struct pm_counter counter = pm_sample_counter(record, i);
		const struct pm_event *event = pm_meta_event_by_id(meta, counter.id);

		if (counter.value && event && pm_event_is(meta, event, PERFMARK_EVENT_RAW_TIME))
			return counter.value;
	}
	return 0;
}

int pm_clocks_feed(struct perfmark_correlator *correlator, const struct pm_meta *meta,
		   const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	uint64_t raw_ns;

	correlator->perf_clock = pm_clock_of_samples(meta);
	if (item->mark)
		return take_mark(correlator, item);
	if (record->type == PERF_RECORD_LOST)
		correlator->last_loss_time = record->time;
	if (record->type != PERF_RECORD_SAMPLE || !record->time ||
	    !samples_need_relating(correlator))
		return 0;
	raw_ns = raw_time_of(meta, record);
	return raw_ns ? take_stamp(correlator, record, raw_ns) : 0;
}

int pm_clocks_finish(struct perfmark_correlator *correlator, const struct perfmark_reader *reader)
{
	const struct pm_meta *meta = reader->meta;

	correlator->recorded = (struct pm_interval){ reader->first_time, reader->last_time };
	correlator->is_fitted = false;
	correlator->perf_clock = pm_clock_of_samples(meta);
	correlator->has_clock_data = meta->has_clock_data;
	correlator->clock_data = (struct pm_reading){
		.x = meta->clock_data_ns,
		.y = meta->clock_data_real_ns,
		.error = CLOCK_DATA_ERROR_NS,
	};
	pm_for_each_clock(cpu, correlator)
		if (samples_need_relating(correlator) && keep_best_stamp(correlator, cpu))
			return -ENOMEM;
	return 0;
}

int pm_clocks_read(struct perfmark_correlator *correlator, struct perfmark_reader *reader)
{
	struct pm_item item;
	int result, err = 0;

	reader->flags |= PERFMARK_READ_ALL | PM_READ_RECORDS;
	while (!err && (result = pm_reader_next(reader, &item)) > 0)
		err = pm_clocks_feed(correlator, reader->meta, &item);
	if (err || pm_clocks_finish(correlator, reader))
		return pm_fail_plainly(&correlator->error, -ENOMEM);
	return result ? pm_fail(&correlator->error, result, "%s", perfmark_reader_error(reader)) :
			0;
}

int perfmark_correlator_load(struct perfmark_correlator *correlator, const char *path)
{
	struct perfmark_reader *reader;
	int err;

	if (!correlator)
		return -ENOMEM;
	reader = perfmark_reader_new();
	err = perfmark_reader_open(reader, path, 0);
	if (err)
		pm_error_set(&correlator->error, "%s", perfmark_reader_error(reader));
	else
		err = pm_clocks_read(correlator, reader);
	perfmark_reader_free(reader);
	return err;
}
