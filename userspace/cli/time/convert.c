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

struct job {
	struct time_options options;
	const char *from_name;
	const char *to_name;
	struct pm_clock_view from;
	struct pm_clock_view to;
	int cpu;
	char **values;
	size_t nr_values;
};

static void parse_options(int argc, char **argv, struct job *job)
{
	uint64_t cpu = UINT64_MAX;
	const struct cli_option table[] = {
		{ "from", .text = &job->from_name },
		{ "to", .text = &job->to_name },
		{ "cpu", .number = &cpu, .max = PM_MAX_CPUS - 1 },
		TIME_OPTIONS(&job->options),
		{}
	};
	char *value;

	/* The values gather at the front, over words that have been read. */
	job->values = argv;
	while ((value = time_next_operand(argc, argv, table, help, &job->options)))
		job->values[job->nr_values++] = value;
	job->cpu = cpu == UINT64_MAX ? PERFMARK_ANY_CPU : (int)cpu;
	if (!job->nr_values && !strcmp(job->options.recording.path, "-"))
		cli_usage_error("the recording is on standard input, so the values must be arguments");
}

/* Returns NULL, or what is wrong with it. */
static const char *parse_value(const struct job *job, const char *text, int64_t *ns)
{
	const struct pm_recording *recording = &job->options.recording;
	int from = job->from.clock;
	struct pm_time_value value;
	int err;

	if (from >= PERFMARK_CLOCK_NAMED && *text && !text[strspn(text, "0123456789")]) {
		errno = 0;
		*ns = perfmark_correlator_to_ns(recording->correlator, from,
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
	if (value.is_date && !pm_recording_is_real(recording, from) && from != PERFMARK_CLOCK_TAI)
		return "is a date, which needs --from real";
	*ns = value.ns;
	return NULL;
}

static void put_value(const struct job *job, int64_t ns)
{
	const struct pm_recording *recording = &job->options.recording;

	if (job->to.clock >= PERFMARK_CLOCK_NAMED)
		out_u64(&out_stdout,
			perfmark_correlator_to_ticks(recording->correlator, job->to.clock, ns));
	else
		out_seconds(&out_stdout, ns);
}

/* Scaling rounds both the value and its bound. */
static uint64_t error_in_ticks(const struct job *job, const struct perfmark_instant *instant)
{
	return perfmark_correlator_to_ticks(job->options.recording.correlator, job->to.clock,
					    instant->error_ns) + 1;
}

static void print_text(const struct job *job, const struct perfmark_instant *instant)
{
	struct out *out = &out_stdout;

	put_value(job, instant->ns);
	if (job->to.clock >= PERFMARK_CLOCK_NAMED)
		out_printf(out, " +-%" PRIu64 " ticks", error_in_ticks(job, instant));
	else
		out_printf(out, " +-%" PRIu64 "ns", instant->error_ns);
	if (pm_recording_is_real(&job->options.recording, job->to.clock)) {
		out_char(out, ' ');
		out_date(out, instant->ns);
	}
	if (instant->flags & PERFMARK_INSTANT_EXTRAPOLATED)
		out_str(out, " [extrapolated]");
	if (instant->flags & PERFMARK_INSTANT_SKIPPED)
		out_str(out, " [skipped by a step or a suspend]");
	if (instant->flags & PERFMARK_INSTANT_AMBIGUOUS) {
		out_str(out, " [ambiguous: or ");
		put_value(job, instant->other_ns);
		out_char(out, ']');
	}
	out_char(out, '\n');
}

static void print_json(const struct job *job, const struct perfmark_instant *instant)
{
	struct out *out = &out_stdout;

	json_begin_line(out);
	json_i64(out, "ns", instant->ns);
	json_seconds(out, "time", instant->ns);
	json_doubts(out, instant);
	if (job->to.clock >= PERFMARK_CLOCK_NAMED) {
		json_id(out, "ticks", perfmark_correlator_to_ticks(job->options.recording.correlator,
								   job->to.clock, instant->ns));
		json_u64(out, "error_ticks", error_in_ticks(job, instant));
	}
	json_end_line(out);
}

/* @line is 0 for an argument. */
static int convert(struct job *job, const char *text, uint64_t line)
{
	struct perfmark_instant instant;
	int64_t ns = 0;
	const char *fault = parse_value(job, text, &ns);
	int err = fault ? 0 :
			  pm_clocks_convert(job->options.recording.correlator, job->from, job->to,
					    ns, job->cpu, &instant);

	if (err == -ERANGE)
		fault = "is too far from the recording";
	if (fault && line)
		return cli_error("standard input:%" PRIu64 ": '%.80s' %s", line, text, fault);
	if (fault) {
		cli_error("'%s' %s", text, fault);
		return EXIT_USAGE;
	}
	if (err)
		return clocks_failed(&job->options.recording, err);
	(job->options.json ? print_json : print_text)(job, &instant);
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

static int convert_lines(struct job *job)
{
	struct stat input;
	/* Whoever writes a value may be waiting for its answer. */
	bool is_dialogue = fstat(STDIN_FILENO, &input) || !S_ISREG(input.st_mode);
	uint64_t number = 0;
	size_t capacity = 0;
	char *line = NULL;
	int status = 0;

	while (!status && !out_stdout.error && getline(&line, &capacity, stdin) > 0) {
		const char *text = trim(line);

		number++;
		if (*text)
			status = convert(job, text, number);
		if (is_dialogue)
			out_flush(&out_stdout);
	}
	free(line);
	return status ?: ferror(stdin) ? cli_error("standard input: %s", strerror(errno)) : 0;
}

static int run(struct job *job)
{
	struct pm_recording *recording = &job->options.recording;
	int from, to;
	int status = clocks_load(recording) ?:
		     clocks_choose(recording, "--from", job->from_name, &from) ?:
		     clocks_choose(recording, "--to", job->to_name, &to);

	if (status)
		return status;
	job->from = clocks_view(recording, from);
	job->to = clocks_view(recording, to);
	for (size_t i = 0; !status && i < job->nr_values; i++)
		status = convert(job, job->values[i], 0);
	return job->nr_values ? status : convert_lines(job);
}

int cmd_time_convert(int argc, char **argv)
{
	struct job job = { .from_name = "perf", .to_name = "real" };
	int status;

	parse_options(argc, argv, &job);
	status = run(&job);
	pm_recording_close(&job.options.recording);
	return status;
}
