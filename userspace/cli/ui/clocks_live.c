// SPDX-License-Identifier: MIT
#include <perfmark.h>

#include "cli.h"
#include "clocks_live.h"
#include "print.h"

/* Each reading means a new fit, so few are kept. */
#define BUDGET 512
#define INTERVAL_NS (10 * NSEC_PER_MSEC)

/* Unless the last is less than @age_ns old. */
static int take_reading(struct live_clock *live, uint64_t age_ns)
{
	struct perfmark_clocks now = { .size = sizeof(now) };
	struct perfmark_snapshot snapshot;
	int err = perfmark_clock_read(&now);

	snapshot = (struct perfmark_snapshot){
		.sched_ns = now.sched_ns,
		.raw_ns = now.raw_ns - live->own.timens.mono_ns,
		.mono_ns = now.mono_ns - live->own.timens.mono_ns,
		.boot_ns = now.boot_ns - live->own.timens.boot_ns,
		.real_ns = now.real_ns,
		.tai_ns = now.tai_ns,
		.cpu = now.cpu,
		.width_ns = now.width_ns,
	};
	/* Read one by one, the wall clocks would seem to step at every reading. */
	if (!err && !(now.flags & PERFMARK_CLOCKS_HAS_SCHED))
		snapshot = pm_own_snapshot(&live->own);
	if (!err && snapshot.raw_ns - live->last_reading_ns >= age_ns) {
		live->last_reading_ns = snapshot.raw_ns;
		err = perfmark_correlator_add_snapshot(live->recording.correlator, &snapshot);
	}
	return err ? cli_error("cannot read the clocks: %s", strerror(-err)) : 0;
}

int live_clock_start(struct live_clock *live)
{
	live->recording.path = "while watching";
	live->recording.correlator = perfmark_correlator_new();
	if (!live->recording.correlator)
		return cli_error("out of memory");
	live->recording.correlator->budget = BUDGET;
	if (perfmark_correlator_find(live->recording.correlator, live->name) < 0)
		cli_note("'%s' is not one of the system's clocks; marks have no time until a program reports it",
			 live->name);
	pm_own_clocks_init(&live->own);
	return take_reading(live, 0);
}

int live_clock_poll(struct live_clock *live)
{
	return take_reading(live, INTERVAL_NS);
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

int live_clock_print(struct live_clock *live, const struct pm_meta *meta,
		     const struct pm_item *item, bool json)
{
	struct perfmark_correlator *correlator = live->recording.correlator;
	const struct perfmark_mark *mark = item->mark;
	struct pm_clock_view to = { .offsets = &item->batch->timens };
	int err = 0;

	if (mark->raw_ns > live->last_reading_ns && take_reading(live, 0))
		return EXIT_FAILURE;
	/* A direct mark has its own sched_ns; a batch's is the only word on its CPU's clock. */
	if (mark->kind == PERFMARK_KIND_CLOCK_READING || mark->source == PERFMARK_SOURCE_BUFFER)
		err = pm_clocks_feed(correlator, meta, item);
	to.clock = perfmark_correlator_find(correlator, live->name);
	err = err ?: to.clock < 0 ? -ENODATA : clocks_print_mark(&live->recording, item, to, json);
	if (err != -ENODATA && err != -ERANGE)
		return err ? clocks_failed(&live->recording, err) : 0;
	print_untimed(mark, json);
	live->nr_untimed++;
	return 0;
}

void live_clock_finish(struct live_clock *live)
{
	clocks_report(&live->recording);
	if (live->nr_untimed)
		cli_warn("%" PRIu64 " mark%s came while the clock '%s' was unknown",
			 live->nr_untimed, cli_plural(live->nr_untimed), live->name);
	pm_recording_close(&live->recording);
}
