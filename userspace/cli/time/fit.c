// SPDX-License-Identifier: MIT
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

/* One clock, or one CPU's sched. */
struct row {
	struct perfmark_correlator *correlator;
	int clock;
	int cpu;
	const char *name;
	const struct perfmark_fit *fit;
};

static bool has_drift(const struct row *row)
{
	return !(row->fit->flags & PERFMARK_FIT_UNSCALED) && row->fit->readings > 1;
}

static void print_step_text(const struct perfmark_step *step)
{
	struct out *out = &out_stdout;

	out_str(out, step->is_suspend ? "  suspend: " : "  step: ");
	if (step->size_ns >= 0)
		out_char(out, '+');
	out_seconds(out, step->size_ns);
	out_str(out, " s between ");
	out_seconds(out, step->after_ns);
	out_str(out, " and ");
	out_seconds(out, step->before_ns);
	out_char(out, '\n');
}

static void print_text(const struct row *row)
{
	const struct perfmark_fit *fit = row->fit;
	uint64_t offset = fit->offset_ns < 0 ? -(uint64_t)fit->offset_ns : (uint64_t)fit->offset_ns;
	const struct perfmark_step *step;
	struct out *out = &out_stdout;
	char text[32];

	if (row->cpu == PERFMARK_ANY_CPU) {
		out_text(out, row->name, strlen(row->name));
		out_spaces(out, 10 - (int)out_text_width(row->name, strlen(row->name)));
	} else {
		out_printf(out, "  cpu %-4d", row->cpu);
	}
	snprintf(text, sizeof(text), "%c%" PRIu64 ".%09" PRIu64, fit->offset_ns < 0 ? '-' : '+',
		 offset / (uint64_t)NSEC_PER_SEC, offset % (uint64_t)NSEC_PER_SEC);
	out_printf(out, " %-7s %8" PRIu64 " %21s",
		   perfmark_correlator_name(row->correlator, fit->reference), fit->readings, text);
	snprintf(text, sizeof(text), "%+.3f", fit->drift_ppm);
	out_printf(out, " %11s %12" PRIu64 " %5" PRIu64, has_drift(row) ? text : "-",
		   fit->residual_ns, fit->nr_steps);
	if (fit->hz)
		out_printf(out, "  %.1f Hz", fit->hz);
	if (fit->flags & PERFMARK_FIT_UNSTABLE && row->cpu == PERFMARK_ANY_CPU)
		out_str(out, "  unstable");
	out_char(out, '\n');
	for (uint64_t i = 0;
	     !perfmark_correlator_step(row->correlator, row->clock, row->cpu, i, &step); i++)
		print_step_text(step);
}

static void json_decimal(struct out *out, const char *key, double value, bool is_known)
{
	json_key(out, key);
	if (is_known && isfinite(value))
		out_printf(out, "%.6f", value);
	else
		out_str(out, "null");
}

static void print_json(const struct row *row)
{
	const struct perfmark_fit *fit = row->fit;
	const struct perfmark_step *step;
	struct out *out = &out_stdout;

	json_begin_line(out);
	json_str(out, "clock", row->name);
	if (row->cpu != PERFMARK_ANY_CPU)
		json_i64(out, "cpu", row->cpu);
	json_str(out, "reference", perfmark_correlator_name(row->correlator, fit->reference));
	json_u64(out, "readings", fit->readings);
	json_i64(out, "first_ns", fit->first_ns);
	json_i64(out, "last_ns", fit->last_ns);
	json_i64(out, "offset_ns", fit->offset_ns);
	json_seconds(out, "offset", fit->offset_ns);
	json_decimal(out, "drift_ppm", fit->drift_ppm, has_drift(row));
	json_u64(out, "residual_ns", fit->residual_ns);
	if (row->clock == PERFMARK_CLOCK_SCHED)
		json_bool(out, "unstable", fit->flags & PERFMARK_FIT_UNSTABLE);
	if (row->clock >= PERFMARK_CLOCK_NAMED)
		json_decimal(out, "hz", fit->hz, true);
	json_open(out, "steps", '[');
	for (uint64_t i = 0;
	     !perfmark_correlator_step(row->correlator, row->clock, row->cpu, i, &step); i++) {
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

/* Returns whether it has a fit. */
static bool print_row(struct row *row, bool json, bool is_first)
{
	if (perfmark_correlator_fit(row->correlator, row->clock, row->cpu, &row->fit))
		return false;
	if (is_first && !json)
		out_printf(&out_stdout, "%-10s %-7s %8s %21s %11s %12s %5s\n", "clock", "against",
			   "readings", "offset s", "drift ppm", "residual ns", "steps");
	(json ? print_json : print_text)(row);
	return true;
}

static int print_fits(struct pm_recording *recording, bool json)
{
	struct row row = { .correlator = recording->correlator, .clock = PERFMARK_CLOCK_SCHED };
	int err = pm_clocks_fit(row.correlator);
	bool has_printed = false;

	for (; !err && (row.name = perfmark_correlator_name(row.correlator, row.clock));
	     row.clock++) {
		row.cpu = PERFMARK_ANY_CPU;
		if (print_row(&row, json, !has_printed))
			has_printed = true;
		else if (row.clock >= PERFMARK_CLOCK_NAMED)
			cli_warn("the rate of '%s' is unknown: it needs two readings that differ",
				 row.name);
		while (row.clock == PERFMARK_CLOCK_SCHED &&
		       ++row.cpu < (int)row.correlator->nr_cpus)
			print_row(&row, json, false);
	}
	if (!err && !has_printed)
		err = pm_fail(&row.correlator->error, -ENODATA, "it relates no two clocks");
	return err ? clocks_failed(recording, err) : 0;
}

int cmd_time_fit(int argc, char **argv)
{
	struct time_options options = {};
	const struct cli_option table[] = { TIME_OPTIONS(&options), {} };
	int status;

	if (time_next_operand(argc, argv, table, help, &options)) {
		optind--;
		cli_no_operands(argc, argv);
	}
	status = clocks_load(&options.recording) ?: print_fits(&options.recording, options.json);
	pm_recording_close(&options.recording);
	return status;
}
