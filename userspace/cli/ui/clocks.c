// SPDX-License-Identifier: MIT
#include "clocks.h"
#include "print.h"

static uint64_t nr_ambiguous;

void clocks_take_pid(const struct cli_option *option, const char *text)
{
	struct pm_recording *recording = option->context;

	recording->has_pid = true;
	recording->pid = (pid_t)cli_parse_number("--pid", text, 0, INT32_MAX);
}

static int fit(struct pm_recording *recording, unsigned int flags)
{
	uint64_t refused;
	int err;

	if (recording_open(recording, flags))
		return EXIT_FAILURE;
	err = pm_recording_fit_clocks(recording);
	if (err)
		return recording_failed(recording, err);
	refused = recording->correlator->nr_refused;
	if (refused)
		cli_warn("%s: %" PRIu64 " reading%s of named clocks ignored; the last because %s",
			 recording_name(recording->path), refused, cli_plural(refused),
			 perfmark_correlator_error(recording->correlator));
	return 0;
}

int clocks_open(struct pm_recording *recording, unsigned int flags)
{
	int err;

	if (fit(recording, PM_READ_REWINDABLE))
		return EXIT_FAILURE;
	err = pm_recording_start(recording, flags);
	return err ? recording_failed(recording, err) : 0;
}

int clocks_load(struct pm_recording *recording)
{
	return fit(recording, 0) ? EXIT_FAILURE : recording_report(recording);
}

int clocks_choose(struct pm_recording *recording, const char *option, const char *name, int *clock)
{
	*clock = pm_recording_find_clock(recording, name);
	if (*clock >= 0)
		return 0;
	cli_error("%s: %s %s", option, recording_name(recording->path), recording->error.text);
	return EXIT_USAGE;
}

int clocks_failed(const struct pm_recording *recording, int err)
{
	const struct perfmark_correlator *correlator = recording->correlator;
	const char *advice = "";

	if (err == -ENODATA && !correlator->has_snapshots)
		advice = "; it has no clock snapshots, so record with:\n"
			 "  perf record -R -e perfmark/mark/ -e perfmark/clock/ -- COMMAND";
	return cli_error("%s: %s%s", recording_name(recording->path),
			 perfmark_correlator_error(correlator), advice);
}

struct pm_clock_view clocks_view(const struct pm_recording *recording, int clock)
{
	bool is_mixed = pm_clocks_view(recording->correlator)->is_mixed;
	static bool has_warned;

	if (is_mixed && !has_warned && clock >= PERFMARK_CLOCK_RAW &&
	    clock <= PERFMARK_CLOCK_BOOT) {
		cli_warn("%s: its processes are in different time namespaces, so %s is the clock outside them; --pid PID takes one process's",
			 recording_name(recording->path),
			 perfmark_correlator_name(recording->correlator, clock));
		has_warned = true;
	}
	return pm_recording_view(recording, clock);
}

void out_date(struct out *out, int64_t ns)
{
	int64_t fraction = (ns % NSEC_PER_SEC + NSEC_PER_SEC) % NSEC_PER_SEC;
	time_t seconds = ns / NSEC_PER_SEC - (ns < 0 && fraction);
	char text[32];
	struct tm date;

	out_bytes(out, text, strftime(text, sizeof(text), "%FT%T", gmtime_r(&seconds, &date)));
	out_printf(out, ".%09" PRId64 "Z", fraction);
}

void clocks_put_time(const struct pm_recording *recording, int clock,
		     const struct perfmark_instant *instant)
{
	if (pm_recording_is_real(recording, clock))
		out_date(&out_stdout, instant->ns);
	else
		out_seconds(&out_stdout, instant->ns);
	if (instant->flags & PERFMARK_INSTANT_AMBIGUOUS)
		out_char(&out_stdout, '?');
}

static void put_converted_ends(struct pm_recording *recording, const struct pm_item *item,
				struct pm_clock_view to)
{
	struct perfmark_instant ends[2];

	if (pm_clocks_track_span(recording->correlator, item, to, ends))
		return;
	json_i64(&out_stdout, "begin_ns", ends[0].ns);
	json_i64(&out_stdout, "end_ns", ends[1].ns);
	json_u64(&out_stdout, "span_error_ns", pm_max(ends[0].error_ns, ends[1].error_ns));
}

int clocks_print_mark(struct pm_recording *recording, const struct pm_item *item,
		      struct pm_clock_view to, bool json)
{
	struct perfmark_instant instant;
	int err = pm_clocks_time_of(recording->correlator, item->mark, to, &instant);

	if (err)
		return err;
	clocks_count(&instant);
	if (!json) {
		clocks_put_time(recording, to.clock, &instant);
		print_mark_text(&out_stdout, item->mark);
		return 0;
	}
	json_begin_line(&out_stdout);
	json_time(&out_stdout, instant.ns);
	json_doubts(&out_stdout, &instant);
	print_mark_keys(&out_stdout, item->mark);
	if (item->mark->kind == PERFMARK_KIND_TRACK_SPAN)
		put_converted_ends(recording, item, to);
	json_end_line(&out_stdout);
	return 0;
}

void clocks_count(const struct perfmark_instant *instant)
{
	nr_ambiguous += !!(instant->flags & PERFMARK_INSTANT_AMBIGUOUS);
}

void clocks_report(const struct pm_recording *recording)
{
	if (nr_ambiguous)
		cli_warn("%s: a clock stepped, and %" PRIu64 " time%s may be on either side of the step (\"?\" or \"ambiguous\")",
			 recording_name(recording->path), nr_ambiguous,
			 cli_plural(nr_ambiguous));
}
