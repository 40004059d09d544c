// SPDX-License-Identifier: MIT
#include "cli/ui/units.h"
#include "time.h"

static const char help[] =
	"Usage: perfmark time fit [-i FILE] [OPTION...]\n"
	"Say how each of a recording's clocks ran against raw: offset, drift, residual, steps.\n"
	"\n"
	TIME_HELP
	"\n"
	"Example:\n"
	"  perf record -R -e perfmark/clock/ -- sleep 1\n"
	"  perfmark time fit\n";

static struct pm_recording recording = { .path = DEFAULT_RECORDING };
static struct out *const out = &out_stdout;
static bool json;

static bool has_drift(const struct perfmark_fit *fit)
{
	return !(fit->flags & PERFMARK_FIT_UNSCALED) && fit->readings > 1;
}

static const char *name_of(int clock)
{
	return perfmark_correlator_name(recording.correlator, clock);
}

/* @plus is what stands before a number that is not negative. */
static struct short_text seconds(int64_t ns, const char *plus)
{
	struct short_text result;

	snprintf(result.text, sizeof(result.text), "%s%lld.%09lld", ns < 0 ? "-" : plus,
		 llabs(ns / NSEC_PER_SEC), llabs(ns % NSEC_PER_SEC));
	return result;
}

static void print_text(int clock, int cpu, const struct perfmark_fit *fit)
{
	const char *name = name_of(clock);
	const struct perfmark_step *step;
	char drift[32] = "-";

	if (cpu == PERFMARK_ANY_CPU) {
		out_text(out, name, strlen(name));
		out_spaces(out, 10 - (int)out_text_width(name, strlen(name)));
	} else {
		out_printf(out, "  cpu %-4d", cpu);
	}
	if (has_drift(fit))
		snprintf(drift, sizeof(drift), "%+.3f", fit->drift_ppm);
	out_printf(out, " %-7s %8" PRIu64 " %21s %11s %12" PRIu64 " %5" PRIu64,
		   name_of(fit->reference), fit->readings, seconds(fit->offset_ns, "+").text, drift,
		   fit->residual_ns, fit->nr_steps);
	if (fit->hz)
		out_printf(out, "  %.1f Hz", fit->hz);
	if (fit->flags & PERFMARK_FIT_UNSTABLE && cpu == PERFMARK_ANY_CPU)
		out_str(out, "  unstable");
	out_char(out, '\n');
	for (uint64_t i = 0;
	     !perfmark_correlator_step(recording.correlator, clock, cpu, i, &step); i++)
		out_printf(out, "  %s: %s s between %s and %s\n",
			   step->is_suspend ? "suspend" : "step", seconds(step->size_ns, "+").text,
			   seconds(step->after_ns, "").text, seconds(step->before_ns, "").text);
}

static void json_decimal(const char *key, double value)
{
	json_key(out, key);
	if (isfinite(value))
		out_printf(out, "%.6f", value);
	else
		out_str(out, "null");
}

static void print_json(int clock, int cpu, const struct perfmark_fit *fit)
{
	const struct perfmark_step *step;

	json_begin_line(out);
	json_str(out, "clock", name_of(clock));
	if (cpu != PERFMARK_ANY_CPU)
		json_i64(out, "cpu", cpu);
	json_str(out, "reference", name_of(fit->reference));
	json_u64(out, "readings", fit->readings);
	json_i64(out, "first_ns", fit->first_ns);
	json_i64(out, "last_ns", fit->last_ns);
	json_i64(out, "offset_ns", fit->offset_ns);
	json_seconds(out, "offset", fit->offset_ns);
	json_decimal("drift_ppm", has_drift(fit) ? fit->drift_ppm : NAN);
	json_u64(out, "residual_ns", fit->residual_ns);
	if (clock == PERFMARK_CLOCK_SCHED)
		json_bool(out, "unstable", fit->flags & PERFMARK_FIT_UNSTABLE);
	if (clock >= PERFMARK_CLOCK_NAMED)
		json_decimal("hz", fit->hz);
	json_open(out, "steps", '[');
	for (uint64_t i = 0;
	     !perfmark_correlator_step(recording.correlator, clock, cpu, i, &step); i++) {
		json_open(out, NULL, '{');
		json_i64(out, "after_ns", step->after_ns);
		json_i64(out, "before_ns", step->before_ns);
		json_i64(out, "size_ns", step->size_ns);
		json_bool(out, "suspend", step->is_suspend);
		json_close(out, '}');
	}
	json_close(out, ']');
	json_end_line(out);
}

/* One clock, or one CPU's sched. Returns whether it has a fit. */
static bool print_row(int clock, int cpu, bool is_first)
{
	const struct perfmark_fit *fit;

	if (perfmark_correlator_fit(recording.correlator, clock, cpu, &fit))
		return false;
	if (is_first && !json)
		out_printf(out, "%-10s %-7s %8s %21s %11s %12s %5s\n", "clock", "against",
			   "readings", "offset s", "drift ppm", "residual ns", "steps");
	(json ? print_json : print_text)(clock, cpu, fit);
	return true;
}

static int print_fits(struct perfmark_correlator *correlator)
{
	int err = pm_clocks_fit(correlator);
	bool has_printed = false;

	for (int clock = PERFMARK_CLOCK_SCHED; !err && name_of(clock); clock++) {
		if (print_row(clock, PERFMARK_ANY_CPU, !has_printed))
			has_printed = true;
		else if (clock >= PERFMARK_CLOCK_NAMED)
			cli_warn("the rate of '%s' is unknown: it needs two readings that differ",
				 name_of(clock));
		for (int cpu = 0; clock == PERFMARK_CLOCK_SCHED && cpu < correlator->nr_cpus; cpu++)
			print_row(clock, cpu, false);
	}
	if (!err && !has_printed)
		err = pm_fail(&correlator->error, -ENODATA, "it relates no two clocks");
	return err ? clocks_failed(&recording, err) : 0;
}

int cmd_time_fit(int argc, char **argv)
{
	const struct cli_option options[] = { TIME_OPTIONS(recording, json), {} };

	cli_take_options(argc, argv, options, help);
	cli_no_operands(argc, argv);
	return clocks_load(&recording) ?: print_fits(recording.correlator);
}
