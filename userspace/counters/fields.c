// SPDX-License-Identifier: MIT
/* The totals for programs: the same fields as JSON Lines and as CSV. */
#include <math.h>
#include <string.h>

#include "totals.h"

struct writer {
	FILE *file;
	enum { JSON, CSV_HEADING, CSV } form;
	bool has_field;
};

/* Returns whether a value is to follow. */
static bool put_key(struct writer *writer, const char *key, bool has_value)
{
	if (writer->has_field)
		fputc(',', writer->file);
	writer->has_field = true;
	if (writer->form == CSV_HEADING)
		fputs(key, writer->file);
	else if (writer->form == JSON)
		fprintf(writer->file, "\"%s\":%s", key, has_value ? "" : "null");
	return has_value && writer->form != CSV_HEADING;
}

static void put_text(struct writer *writer, const char *key, const char *text, size_t size)
{
	if (!put_key(writer, key, text))
		return;
	fputc('"', writer->file);
	/* A spreadsheet would run it as a formula. */
	if (writer->form == CSV && size && text[0] && strchr("=+-@", text[0]))
		fputc('\'', writer->file);
	pmc_print_text(writer->file, text, size, writer->form == JSON ? PMC_FOR_JSON : PMC_FOR_CSV);
	fputc('"', writer->file);
}

static void put_string(struct writer *writer, const char *key, const char *string)
{
	put_text(writer, key, string, string ? strlen(string) : 0);
}

static void put_number(struct writer *writer, const char *key, double value)
{
	char number[PMC_NUMBER_SIZE];

	if (put_key(writer, key, !isnan(value)))
		fputs(pmc_format_number(number, value), writer->file);
}

static void put_mode(struct writer *writer, const char *key, const struct pmc_event *event,
		     unsigned int mode)
{
	if (put_key(writer, key, !event->error))
		fputs(pmc_event_traits(event) & mode ? "true" : "false", writer->file);
}

static void put_line(FILE *file, int form, const struct pmc_totals *totals,
		     const struct pmc_line *line)
{
	struct writer writer = { .file = file, .form = form };
	const struct pmc_sample *of = line->of;
	double lost = 0;

	for (int i = 0; i < PMC_NR_LOSSES; i++)
		lost += (double)totals->lost[i];
	fputs(form == JSON ? "{" : "", file);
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
	fputs(form == JSON ? "}\n" : "\n", file);
}

static void put_lines(FILE *file, int form, const struct pmc_totals *totals)
{
	for (size_t row = 0; row < totals->nr_rows; row++) {
		for (unsigned int event = 0; event < totals->events->nr; event++) {
			const struct pmc_line line = pmc_totals_line(totals, row, event);

			if (form == CSV && !row && !event)
				put_line(file, CSV_HEADING, totals, &line);
			put_line(file, form, totals, &line);
		}
	}
}

void pmc_print_json(FILE *file, const struct pmc_totals *totals)
{
	put_lines(file, JSON, totals);
}

void pmc_print_csv(FILE *file, const struct pmc_totals *totals)
{
	put_lines(file, CSV, totals);
}
