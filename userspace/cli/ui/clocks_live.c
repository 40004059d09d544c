// SPDX-License-Identifier: MIT
/* Converts the times of marks as they are made, by reading this machine's clocks. */
#include <perfmark.h>

#include "decode/arena/clocks.h"
#include "clocks.h"
#include "print.h"

/* Each reading means a new fit, so few are kept. */
#define BUDGET 512
#define INTERVAL_NS (10 * NSEC_PER_MSEC)

static struct pm_recording recording = { .path = "while watching" };
static const char *clock_name;
/* Of our own time namespace. */
static struct pm_own_clocks own;
static uint64_t last_reading_ns;
/* Marks that came before a named clock was known. */
static uint64_t nr_untimed;

/* Unless the last is less than @age_ns old. */
static int take_reading(uint64_t age_ns)
{
	struct perfmark_clocks now = { .size = sizeof(now) };
	int err = perfmark_clock_read(&now);
	struct perfmark_snapshot snapshot = {
		.sched_ns = now.sched_ns,
		.raw_ns = now.raw_ns - own.timens.mono_ns,
		.mono_ns = now.mono_ns - own.timens.mono_ns,
		.boot_ns = now.boot_ns - own.timens.boot_ns,
		.real_ns = now.real_ns,
		.tai_ns = now.tai_ns,
		.cpu = now.cpu,
		.width_ns = now.width_ns,
	};

	/* Read one by one, the wall clocks would seem to step at every reading. */
	if (!err && !(now.flags & PERFMARK_CLOCKS_HAS_SCHED))
		snapshot = pm_own_snapshot(&own);
	if (!err && snapshot.raw_ns - last_reading_ns >= age_ns) {
		last_reading_ns = snapshot.raw_ns;
		err = perfmark_correlator_add_snapshot(recording.correlator, &snapshot);
	}
	return err ? cli_error("cannot read the clocks: %s", strerror(-err)) : 0;
}

int live_clock_start(const char *name)
{
	clock_name = name;
	recording.correlator = perfmark_correlator_new();
	if (!recording.correlator)
		return cli_error("out of memory");
	recording.correlator->budget = BUDGET;
	if (perfmark_correlator_find(recording.correlator, clock_name) < 0)
		cli_note("'%s' is not one of the system's clocks; marks have no time until a program reports it",
			 clock_name);
	pm_own_clocks_init(&own);
	return take_reading(0);
}

int live_clock_poll(void)
{
	return take_reading(INTERVAL_NS);
}

static void print_untimed(const struct perfmark_mark *mark, bool json)
{
	if (!json) {
		out_char(&out_stdout, '-');
		print_mark_text(&out_stdout, mark);
		return;
	}
	json_begin_line(&out_stdout);
	json_str(&out_stdout, "time_ns", NULL);
	json_str(&out_stdout, "time", NULL);
	print_mark_keys(&out_stdout, mark);
	json_end_line(&out_stdout);
}

int live_clock_print(const struct pm_meta *meta, const struct pm_item *item, bool json)
{
	struct perfmark_correlator *correlator = recording.correlator;
	const struct perfmark_mark *mark = item->mark;
	struct pm_clock_view to = { .offsets = &item->batch->timens };
	int err = 0;

	if (mark->raw_ns > last_reading_ns && take_reading(0))
		return EXIT_FAILURE;
	/* A direct mark has its own sched_ns; a batch's is the only word on its CPU's clock. */
	if (mark->kind == PERFMARK_KIND_CLOCK_READING || mark->source == PERFMARK_SOURCE_BUFFER)
		err = pm_clocks_feed(correlator, meta, item);
	to.clock = perfmark_correlator_find(correlator, clock_name);
	err = err ?: to.clock < 0 ? -ENODATA : clocks_print_mark(&recording, item, to, json);
	if (err != -ENODATA && err != -ERANGE)
		return err ? clocks_failed(&recording, err) : 0;
	print_untimed(mark, json);
	nr_untimed++;
	return 0;
}

void live_clock_finish(void)
{
	clocks_report(&recording);
	if (nr_untimed)
		cli_warn("%" PRIu64 " mark%s came while the clock '%s' was unknown",
			 nr_untimed, cli_plural(nr_untimed), clock_name);
}
