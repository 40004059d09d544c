// SPDX-License-Identifier: MIT
/* <perfmark/counters.h>: sets by descriptor. */
#include "tasks.h"

#define MAX_SETS 4096
#define KNOWN_FLAGS \
	(PERFMARK_COUNTERS_PROCESS | PERFMARK_COUNTERS_INHERIT | PERFMARK_COUNTERS_PARTIAL)

struct counters {
	struct pmc_tasks tasks;
	struct pmc_events events;
	/* The kernel's reset leaves the times, and what exited threads have counted. */
	struct pmc_reading zero[PERFMARK_MAX_EVENTS];
	struct pmc_reading now[PERFMARK_MAX_EVENTS];
};

static struct counters *descriptors[MAX_SETS];

static struct counters *look_up(int set)
{
	struct counters *counters;

	if (set < 0 || set >= MAX_SETS)
		return NULL;
	counters = __atomic_load_n(&descriptors[set], __ATOMIC_ACQUIRE);
	return counters && counters->tasks.sets[0]->nr ? counters : NULL;
}

static int install(struct counters *counters, struct pm_error *error)
{
	for (int set = 0; set < MAX_SETS; set++) {
		if (__sync_bool_compare_and_swap(&descriptors[set], NULL, counters))
			return set;
	}
	return pm_fail(error, -EMFILE, "%d sets are open already", MAX_SETS);
}

static void destroy(struct counters *counters)
{
	pmc_tasks_truncate(&counters->tasks, 0);
	free(counters);
}

static int check_options(const struct perfmark_counters_options *options, struct pm_error *error)
{
	for (size_t i = sizeof(*options); i < options->size; i++)
		if (((const char *)options)[i])
			return pm_fail(error, -E2BIG, "an option is newer than this library");
	if (options->flags & ~KNOWN_FLAGS)
		return pm_fail(error, -EINVAL, "unknown flags %#x", options->flags & ~KNOWN_FLAGS);
	if (options->pid < 0)
		return pm_fail(error, -EINVAL, "the pid %d is negative", options->pid);
	return 0;
}

static int set_up(struct counters *counters, const char *list,
		  const struct perfmark_counters_options *options, struct pm_error *error)
{
	unsigned int flags = options->flags & PERFMARK_COUNTERS_INHERIT ? PMC_INHERIT_ALL : 0;
	int err = check_options(options, error) ?:
		  pmc_events_parse(&counters->events, list ?: "", error);

	if (err)
		return err;
	pmc_events_try(&counters->events);
	for (unsigned int i = 0; i < counters->events.nr; i++) {
		const struct pmc_event *event = &counters->events.event[i];

		if (event->error && !(options->flags & PERFMARK_COUNTERS_PARTIAL))
			return pm_fail(error, event->error, "%s is not available: %s", event->name,
				       event->reason);
	}
	counters->tasks.events = &counters->events;
	if (options->flags & PERFMARK_COUNTERS_PROCESS)
		return pmc_tasks_add_process(&counters->tasks, options->pid, flags, error);
	return pmc_tasks_add_thread(&counters->tasks, options->pid, flags, error);
}

/* Takes the page faults of the other calls now, rather than in the first region. */
static void warm_up(int set, struct counters *counters)
{
	struct perfmark_count count;

	perfmark_counters_start(set);
	perfmark_counters_read(set, &count, 1, sizeof(count));
	perfmark_counters_stop(set);
	perfmark_counters_reset(set);
	for (size_t i = 0; i < counters->tasks.nr; i++)
		counters->tasks.sets[i]->starts = 0;
}

static int open_set(const char *list, const struct perfmark_counters_options *options,
		    struct pm_error *error)
{
	struct counters *counters;
	int set;

	if (pm_is_switched_off())
		return pm_fail(error, -ECANCELED, "PERFMARK=off is in the environment");
	counters = calloc(1, sizeof(*counters));
	if (!counters)
		return pm_out_of_memory(error);
	set = set_up(counters, list, options, error) ?: install(counters, error);
	if (set < 0)
		destroy(counters);
	else
		warm_up(set, counters);
	return set;
}

int perfmark_counters_open(const char *events, struct perfmark_counters_options *options)
{
	PM_KEEP_ERRNO;
	static const struct perfmark_counters_options defaults;
	struct pm_error error = { "" };
	int set;

	if (options && options->size < sizeof(*options))
		return -EINVAL;
	set = open_set(events, options ?: &defaults, &error);
	if (options)
		strcpy(options->error, set < 0 ? error.text : "");
	return set;
}

int perfmark_counters_start(int set)
{
	PM_KEEP_ERRNO;
	struct counters *counters = look_up(set);

	return counters ? pmc_tasks_switch(&counters->tasks, true) : -EBADF;
}

int perfmark_counters_stop(int set)
{
	PM_KEEP_ERRNO;
	struct counters *counters = look_up(set);

	return counters ? pmc_tasks_switch(&counters->tasks, false) : -EBADF;
}

int perfmark_counters_reset(int set)
{
	PM_KEEP_ERRNO;
	struct counters *counters = look_up(set);

	return counters ? pmc_tasks_read(&counters->tasks, counters->zero) : -EBADF;
}

static struct perfmark_count describe(const struct counters *counters, unsigned int index)
{
	const struct pmc_reading *now = &counters->now[index], *zero = &counters->zero[index];
	const struct pmc_event *event = &counters->events.event[index];
	const struct pmc_set *first = counters->tasks.sets[0];
	const struct pmc_reading reading = pmc_reading_since(now, zero);
	struct perfmark_count count = {
		.value = PERFMARK_NO_VALUE,
		.raw = reading.value,
		.enabled_ns = reading.enabled,
		.running_ns = reading.running,
		.status = first->starts ? pmc_reading_status(&reading) : PERFMARK_NOT_COUNTED,
		.flags = pmc_event_traits(event),
		.event = event->name,
	};

	if (first->read_directly & 1ULL << index)
		count.flags |= PERFMARK_COUNT_RDPMC;
	if (event->error) {
		count.status = PERFMARK_NOT_AVAILABLE;
		count.reason = event->reason;
	} else if (count.status == PERFMARK_NOT_COUNTED) {
		count.reason = first->starts ? PMC_NO_TURN : "it was never started";
	} else {
		count.value = pmc_reading_scaled(&reading);
	}
	return count;
}

int perfmark_counters_read(int set, struct perfmark_count *counts, size_t nr, size_t size)
{
	PM_KEEP_ERRNO;
	struct counters *counters = look_up(set);
	int err;

	if (!counters)
		return -EBADF;
	if (nr && (!counts || size < sizeof(*counts)))
		return -EINVAL;
	err = pmc_tasks_read(&counters->tasks, counters->now);
	if (err)
		return err;
	for (unsigned int i = 0; i < nr && i < counters->events.nr; i++) {
		const struct perfmark_count count = describe(counters, i);
		char *to = (char *)counts + i * size;

		memcpy(to, &count, sizeof(count));
		memset(to + sizeof(count), 0, size - sizeof(count));
	}
	return (int)counters->events.nr;
}

int perfmark_counters_close(int set)
{
	PM_KEEP_ERRNO;
	struct counters *counters = look_up(set);

	if (!counters)
		return -EBADF;
	__atomic_store_n(&descriptors[set], NULL, __ATOMIC_RELEASE);
	destroy(counters);
	return 0;
}
