// SPDX-License-Identifier: MIT
#include "base/timevalue.h"
#include "time.h"

static const char help[] =
	"Usage: perfmark time convert [-i FILE] [--from C] [--to C] [OPTION...] [VALUE...]\n"
	"Convert instants between a recording's clocks, each with an error bound.\n"
	"Without a VALUE, convert each line of standard input.\n"
	"\n"
	"      --from C       the values' clock (default perf)\n"
	"      --to C         the answers' clock (default real)\n"
	"      --cpu N        where sched is read; narrows the bound if it is unstable\n"
	TIME_HELP
	"\n"
	"A clock is perf, sched, raw, mono, boot, real, tai or one that the program named.\n"
	"A value is seconds (12.5), a number with a unit (1500ns), an ISO 8601 date, or\n"
	"for a named clock a whole number of ticks.\n"
	"\n"
	"Example:\n"
	"  perf script --ns -F time | perfmark time convert --from perf --to real\n";

static struct pm_recording recording = { .path = DEFAULT_RECORDING };
static struct out *const out = &out_stdout;
static bool json;
static struct pm_clock_view from, to;
static uint64_t cpu = PERFMARK_ANY_CPU;

/* Returns NULL, or what is wrong with it. */
static const char *parse_value(const char *text, int64_t *ns)
{
	struct pm_time_value value;
	int err;

	if (from.clock >= PERFMARK_CLOCK_NAMED && *text && !text[strspn(text, "0123456789")]) {
		errno = 0;
		*ns = perfmark_correlator_to_ns(recording.correlator, from.clock,
						strtoull(text, NULL, 10));
		return errno ? "is out of range" : NULL;
	}
	err = pm_time_parse(text, &value);
	if (err == -ERANGE)
		return "is out of range; a bare number is seconds, so write nanoseconds as 1500ns";
	if (err == -EDOM)
		return "could be more than one instant; write its offset, such as +01:00";
	if (err)
		return "is not a time such as 12.5, 1500ns or 2025-01-31T12:00:00Z";
	if (value.is_date && !pm_recording_is_real(&recording, from.clock) &&
	    from.clock != PERFMARK_CLOCK_TAI)
		return "is a date, which needs --from real";
	*ns = value.ns;
	return NULL;
}

static uint64_t in_ticks(int64_t ns)
{
	return perfmark_correlator_to_ticks(recording.correlator, to.clock, ns);
}

static void put_value(int64_t ns)
{
	if (to.clock >= PERFMARK_CLOCK_NAMED)
		out_u64(out, in_ticks(ns));
	else
		out_seconds(out, ns);
}

/* Scaling rounds both the value and its bound. */
static uint64_t error_in_ticks(const struct perfmark_instant *instant)
{
	return in_ticks(instant->error_ns) + 1;
}

static void print_text(const struct perfmark_instant *instant)
{
	put_value(instant->ns);
	if (to.clock >= PERFMARK_CLOCK_NAMED)
		out_printf(out, " +-%" PRIu64 " ticks", error_in_ticks(instant));
	else
		out_printf(out, " +-%" PRIu64 "ns", instant->error_ns);
	if (pm_recording_is_real(&recording, to.clock)) {
		out_char(out, ' ');
		out_date(out, instant->ns);
	}
	if (instant->flags & PERFMARK_INSTANT_EXTRAPOLATED)
		out_str(out, " [extrapolated]");
	if (instant->flags & PERFMARK_INSTANT_SKIPPED)
		out_str(out, " [skipped by a step or a suspend]");
	if (instant->flags & PERFMARK_INSTANT_AMBIGUOUS) {
		out_str(out, " [ambiguous: or ");
		put_value(instant->other_ns);
		out_char(out, ']');
	}
	out_char(out, '\n');
}

static void print_json(const struct perfmark_instant *instant)
{
	json_begin_line(out);
	json_i64(out, "ns", instant->ns);
	json_seconds(out, "time", instant->ns);
	json_doubts(out, instant);
	if (to.clock >= PERFMARK_CLOCK_NAMED) {
		json_id(out, "ticks", in_ticks(instant->ns));
		json_u64(out, "error_ticks", error_in_ticks(instant));
	}
	json_end_line(out);
}

/* @line is 0 for an argument. */
static int convert(const char *text, uint64_t line)
{
	struct perfmark_instant instant;
	int64_t ns = 0;
	const char *fault = parse_value(text, &ns);
	int err = fault ? 0 : pm_clocks_convert(recording.correlator, from, to, ns, cpu, &instant);

	if (err == -ERANGE)
		fault = "is too far from the recording";
	if (fault && line)
		return cli_error("standard input:%" PRIu64 ": '%.80s' %s", line, text, fault);
	if (fault) {
		cli_error("'%s' %s", text, fault);
		return EXIT_USAGE;
	}
	if (err)
		return clocks_failed(&recording, err);
	(json ? print_json : print_text)(&instant);
	return 0;
}

/* Without a BOM, blanks, and the colon that perf script prints. */
static char *trim(char *line)
{
	size_t length;

	if (!strncmp(line, "\xef\xbb\xbf", 3))
		line += 3;
	line += strspn(line, " \t");
	for (length = strlen(line); length && strchr(" \t\r\n:", line[length - 1]);)
		line[--length] = '\0';
	return line;
}

static int convert_lines(void)
{
	char *line PM_FREE = NULL;
	struct stat input;
	/* Whoever writes a value may be waiting for its answer. */
	bool is_dialogue = fstat(STDIN_FILENO, &input) || !S_ISREG(input.st_mode);
	uint64_t number = 0;
	size_t capacity = 0;
	int status = 0;

	while (!status && !out->error && getline(&line, &capacity, stdin) > 0) {
		const char *text = trim(line);

		number++;
		if (*text)
			status = convert(text, number);
		if (is_dialogue)
			out_flush(out);
	}
	return status ?: ferror(stdin) ? cli_error("standard input: %s", strerror(errno)) : 0;
}

int cmd_time_convert(int argc, char **argv)
{
	const char *from_name = "perf", *to_name = "real";
	const struct cli_option options[] = {
		{ "from", .text = &from_name },
		{ "to", .text = &to_name },
		{ "cpu", .number = &cpu, .max = PM_MAX_CPUS - 1 },
		TIME_OPTIONS(recording, json),
		{}
	};
	int nr_values = 0, status;
	char *value;

	/* The values gather at the front, over words that have been read. */
	while ((value = cli_next_operand(argc, argv, options, help)))
		argv[nr_values++] = value;
	if (!nr_values && !strcmp(recording.path, "-"))
		cli_usage_error("the recording is on standard input, so the values must be arguments");
	status = clocks_load(&recording) ?:
		 clocks_choose(&recording, "--from", from_name, &from.clock) ?:
		 clocks_choose(&recording, "--to", to_name, &to.clock);
	if (status)
		return status;
	from = clocks_view(&recording, from.clock);
	to = clocks_view(&recording, to.clock);
	for (int i = 0; !status && i < nr_values; i++)
		status = convert(argv[i], 0);
	return nr_values ? status : convert_lines();
}
