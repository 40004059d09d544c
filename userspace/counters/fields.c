// SPDX-License-Identifier: MIT
/* The totals for programs: the same fields as JSON Lines and as CSV. */
#include <math.h>

#include "totals.h"

const char *const pmc_status_names[] = {
	[PERFMARK_COUNTED] = "counted",
	[PERFMARK_SCALED] = "scaled",
	[PERFMARK_NOT_COUNTED] = "not counted",
	[PERFMARK_NOT_AVAILABLE] = "not available",
};

const char *pmc_format_number(char text[PMC_NUMBER_SIZE], double value)
{
	uint64_t whole = value < 0x1p64 ? (uint64_t)value : UINT64_MAX;
	unsigned int thousandths = value < 0x1p53 ?
				   (unsigned int)((value - (double)whole) * 1000 + 0.5) : 0;
	int length = snprintf(text, PMC_NUMBER_SIZE, "%" PRIu64 ".%03u",
			      whole + thousandths / 1000, thousandths % 1000);

	while (text[length - 1] == '0')
		length--;
	text[length - (text[length - 1] == '.')] = '\0';
	return text;
}

struct writer {
	struct out *out;
	enum { JSON, CSV_HEADING, CSV } form;
};

/* Returns whether a value is to follow. */
static bool put_key(struct writer *writer, const char *key, bool has_value)
{
	json_key(writer->out, writer->form == JSON ? key : NULL);
	if (writer->form == CSV_HEADING)
		out_str(writer->out, key);
	else if (writer->form == JSON && !has_value)
		out_str(writer->out, "null");
	return has_value && writer->form != CSV_HEADING;
}

static void put_text(struct writer *writer, const char *key, const char *text, size_t size)
{
	if (writer->form == JSON)
		json_text(writer->out, key, text, size);
	else if (put_key(writer, key, text))
		csv_text(writer->out, text, size);
}

static void put_string(struct writer *writer, const char *key, const char *string)
{
	put_text(writer, key, string, string ? strlen(string) : 0);
}

static void put_number(struct writer *writer, const char *key, double value)
{
	char number[PMC_NUMBER_SIZE];

	if (put_key(writer, key, !isnan(value)))
		out_str(writer->out, pmc_format_number(number, value));
}

static void put_mode(struct writer *writer, const char *key, const struct pmc_event *event,
		     unsigned int mode)
{
	if (put_key(writer, key, !event->error))
		out_str(writer->out, pmc_event_traits(event) & mode ? "true" : "false");
}

static void put_line(struct out *out, int form, const struct pmc_totals *totals,
		     const struct pmc_line *line)
{
	struct writer writer = { .out = out, .form = form };
	const struct pmc_sample *of = line->of;
	double lost = 0;

	for (int i = 0; i < PMC_NR_LOSSES; i++)
		lost += (double)totals->lost[i];
	if (form == JSON)
		json_begin_line(out);
	put_text(&writer, "span", of->span, of->span_size);
	put_string(&writer, "event", line->event->name);
	put_number(&writer, "value", line->value);
	put_number(&writer, "calls", line->calls);
	put_string(&writer, "status", pmc_status_names[line->status]);
	put_number(&writer, "running_pct", line->running_pct);
	put_number(&writer, "self", line->self);
	put_number(&writer, "mean", line->mean);
	put_string(&writer, "unit", line->event->flags & PMC_TIME ? "ns" : NULL);
	put_mode(&writer, "user", line->event, PERFMARK_COUNT_USER);
	put_mode(&writer, "kernel", line->event, PERFMARK_COUNT_KERNEL);
	put_string(&writer, "from", of->span ? NULL : totals->from);
	put_number(&writer, "pid", of->pid > 0 ? (double)of->pid : NAN);
	put_number(&writer, "tid", of->tid > 0 ? (double)of->tid : NAN);
	put_string(&writer, "comm", of->tid ? of->comm : NULL);
	put_number(&writer, "runs", (double)totals->runs);
	put_number(&writer, "stddev", line->stddev);
	put_number(&writer, "min", line->min);
	put_number(&writer, "max", line->max);
	put_number(&writer, "unfinished", line->unfinished);
	put_number(&writer, "lost_spans", lost);
	put_string(&writer, "reason", line->reason);
	out_str(out, form == JSON ? "}\n" : "\n");
	out->needs_comma = false;
}

void pmc_print_fields(struct out *out, const struct pmc_totals *totals, bool is_csv)
{
	for (size_t row = 0; row < totals->nr_rows; row++) {
		for (unsigned int event = 0; event < totals->events->nr; event++) {
			const struct pmc_line line = pmc_totals_line(totals, row, event);

			if (is_csv && !row && !event)
				put_line(out, CSV_HEADING, totals, &line);
			put_line(out, is_csv ? CSV : JSON, totals, &line);
		}
	}
}
