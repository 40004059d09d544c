// SPDX-License-Identifier: MIT
/*
 * A sample weighs its period. Under -F the kernel changes the period of any event but
 * its two clocks all the time, and the first after a sleep can be a thousandth of the usual.
 */
#include "samples.h"

/* The kernel lifts a throttle at its next tick, of which there are at least 100 a second. */
#define MAX_THROTTLE_NS (10 * NSEC_PER_MSEC)
#define MAX_THREADS 65536

/* Each time is 0 unless the thread may have been running ever since. */
struct sampled_thread {
	uint64_t sample_time;
	uint64_t throttle_time;
};

static bool begins_with_name(const char *text, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(text, name, length) &&
	       (strchr(":/,", text[length]) || (length && text[length - 1] == '/'));
}

bool pm_event_has_name(const struct pm_event *event, const char *name)
{
	const char *slash = strchr(event->name, '/');

	return begins_with_name(event->name, name) ||
	       (slash && *name && begins_with_name(slash + 1, name));
}

static bool is_clock(const struct pm_event *event)
{
	return event->attr.type == PERF_TYPE_SOFTWARE &&
	       (event->attr.config == PERF_COUNT_SW_CPU_CLOCK ||
		event->attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/* The upper half of a generic event's number says which of two kinds of CPU counts it. */
static bool is_generic(const struct pm_event *event, uint32_t config)
{
	return event->attr.type == PERF_TYPE_HARDWARE && (uint32_t)event->attr.config == config;
}

/* A PMU's own events differ in their numbers from CPU to CPU, and are known by name. */
static bool is_cycles(const struct pm_event *event)
{
	static const char *const names[] = { "cycles", "cpu-cycles", "cpu_cycles" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (pm_event_has_name(event, names[i]))
			return true;
	return is_generic(event, PERF_COUNT_HW_CPU_CYCLES);
}

bool pm_event_measures_cpu(const struct pm_event *event)
{
	return is_clock(event) || is_cycles(event) || pm_event_has_name(event, "ref-cycles") ||
	       is_generic(event, PERF_COUNT_HW_REF_CPU_CYCLES) ||
	       strcasestr(event->name, "cpu_clk_unhalted");
}

/* How well it serves as the CPU's; 0 for not at all. A group's member may take no samples. */
static int fitness(const struct pm_samples *samples, const struct pm_event *event)
{
	if (samples->name)
		return pm_event_has_name(event, samples->name);
	if (samples->spans->sleeps.roles.of_event[event->index].role != PM_ROLE_PROFILE)
		return 0;
	return 1 + pm_event_measures_cpu(event) + 2 * !!event->attr.sample_period;
}

static void choose_event(struct pm_samples *samples, const struct pm_meta *meta)
{
	int best = 0;

	samples->meta_version = meta->version;
	for (size_t i = 0; i < meta->nr_events; i++) {
		int fit = fitness(samples, meta->events[i]);

		if (fit > best) {
			best = fit;
			samples->event = meta->events[i];
		}
	}
}

/*
 * The same event on a hybrid machine's other kind of CPU, or with other modes, counts
 * what @first does not. One that was simply given twice would count the same again.
 */
static bool is_twin(const struct pm_event *first, const struct pm_event *event)
{
	const struct perf_event_attr *one = &first->attr, *other = &event->attr;
	const char *slash = strchr(first->name, '/'), *other_slash = strchr(event->name, '/');

	if (one->type == other->type && one->config == other->config)
		return (one->exclude_user || other->exclude_user) &&
		       (one->exclude_kernel || other->exclude_kernel);
	if (one->type == PERF_TYPE_HARDWARE && is_generic(event, (uint32_t)one->config))
		return true;
	return slash && other_slash && slash[1] != '/' && !strcmp(slash, other_slash) &&
	       one->type != PERF_TYPE_SOFTWARE && other->type != PERF_TYPE_SOFTWARE;
}

static bool is_taken(const struct pm_samples *samples, const struct pm_event *event)
{
	if (!event || !samples->event)
		return false;
	if (samples->name)
		return pm_event_has_name(event, samples->name);
	return event == samples->event || is_twin(samples->event, event);
}

bool pm_samples_have(const struct pm_samples *samples, const struct pm_item *item)
{
	return item->record->type == PERF_RECORD_SAMPLE &&
	       !(item->mark && item->mark->source == PERFMARK_SOURCE_BUFFER) &&
	       is_taken(samples, item->record->event);
}

static void end_throttle(struct pm_samples *samples, struct sampled_thread *thread, uint64_t time)
{
	if (thread->throttle_time)
		samples->throttled_ns = pm_min(pm_sub(time, thread->throttle_time), MAX_THROTTLE_NS);
	*thread = (struct sampled_thread){};
}

static int take_sample(struct pm_samples *samples, struct sampled_thread *thread,
		       const struct pm_record *sample)
{
	uint64_t gap_ns = thread->sample_time ? pm_sub(sample->time, thread->sample_time) : 0;
	uint64_t period = sample->sample.period;

	samples->count++;
	samples->weight = pm_add(samples->weight, period);
	thread->sample_time = sample->time;
	if (!gap_ns || !period)
		return 0;
	return histogram_add(&samples->paces, pm_scale(gap_ns, 1000 / (double)period));
}

static int follow(void *context, const struct pm_item *item, const struct pm_span_thread *unused)
{
	const struct pm_record *record = item->record;
	struct pm_samples *samples = context;
	const struct pm_meta *meta = samples->spans->reader->meta;
	bool is_switch = record->type == PERF_RECORD_SWITCH ||
			 record->type == PERF_RECORD_SWITCH_CPU_WIDE;
	bool is_throttle = record->type == PERF_RECORD_THROTTLE ||
			   record->type == PERF_RECORD_UNTHROTTLE;
	struct sampled_thread *thread;

	(void)unused;
	samples->throttled_ns = 0;
	if (samples->meta_version != meta->version)
		choose_event(samples, meta);
	if (is_throttle ? !is_taken(samples, record->event) :
			  !is_switch && !pm_samples_have(samples, item))
		return 0;
	if (samples->threads.count == MAX_THREADS)
		pm_table_clear(&samples->threads, free);
	thread = pm_table_get(&samples->threads, (uint32_t)record->tid) ?:
		 pm_table_add(&samples->threads, (uint32_t)record->tid, sizeof(*thread));
	if (!thread)
		return -ENOMEM;
	if (record->type == PERF_RECORD_SAMPLE)
		return take_sample(samples, thread, record);
	if (record->type != PERF_RECORD_THROTTLE) {
		end_throttle(samples, thread, record->time);
		return 0;
	}
	thread->throttle_time = record->time;
	samples->nr_throttles++;
	return 0;
}

void pm_samples_join(struct pm_samples *samples, struct pm_pass *pass)
{
	samples->spans = &pass->spans;
	samples->consumer = (struct pm_consumer){ .item = follow, .context = samples };
	pm_pass_add(pass, &samples->consumer);
}

/*
 * How long a cycle takes is seen between two samples in a row. Time in a mode that the
 * event leaves out only ever lengthens that gap, so then the shorter ones are nearer the truth.
 */
double pm_samples_unit_ns(const struct pm_samples *samples)
{
	const struct perf_event_attr *attr;

	if (!samples->event || !pm_event_measures_cpu(samples->event))
		return 0;
	if (is_clock(samples->event))
		return 1;
	attr = &samples->event->attr;
	if (samples->paces.count)
		return (double)histogram_percentile(&samples->paces,
						    attr->exclude_kernel || attr->exclude_user ?
							    250 : 500) / 1000;
	if (!attr->freq || !attr->sample_freq || !samples->weight)
		return 0;
	return NSEC_PER_SEC / (double)attr->sample_freq * (double)samples->count /
	       (double)samples->weight;
}

void pm_samples_clear(struct pm_samples *samples)
{
	pm_table_clear(&samples->threads, free);
	histogram_clear(&samples->paces);
}

const char *pm_wait_leaf(const struct perfmark_wait *wait)
{
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		return "[short sleeps]";
	return wait->state == PERFMARK_SLEEP_PREEMPTED ? "[preempted]" : "[asleep]";
}
