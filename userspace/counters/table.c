// SPDX-License-Identifier: MIT
/* The totals as a table for people. */
#include <math.h>
#include <string.h>

#include "totals.h"

/* A longer text pushes its line's other columns aside. */
#define MAX_WIDTH 48
#define CELL_SIZE 320

enum column { SPAN, THREAD, EVENT, MODE, CALLS, TOTAL, SELF, MEAN, SPREAD, NOTE, NR_COLUMNS };

static const char *const headings[NR_COLUMNS] = {
	"SPAN", "THREAD", "EVENT", "MODE", "CALLS", "TOTAL", "SELF", "MEAN", "SPREAD", "",
};

const char *const pmc_status_names[] = {
	[PERFMARK_COUNTED] = "counted",
	[PERFMARK_SCALED] = "scaled",
	[PERFMARK_NOT_COUNTED] = "not counted",
	[PERFMARK_NOT_AVAILABLE] = "not available",
};

struct cells {
	/* ->text[SPAN] is for our own words. */
	const char *span;
	size_t span_size;
	char text[NR_COLUMNS][CELL_SIZE];
};

#define SET(cells, column, ...) snprintf((cells)->text[column], CELL_SIZE, __VA_ARGS__)

/* With commas between the thousands; large numbers do without decimals. */
static void format_count(char *to, double value)
{
	char number[PMC_NUMBER_SIZE];
	size_t digits;

	if (isnan(value)) {
		strcpy(to, "-");
		return;
	}
	pmc_format_number(number, value);
	digits = strcspn(number, ".");
	if (digits > 3)
		pmc_format_number(number, value + 0.5);
	digits = strcspn(number, ".");
	for (size_t i = 0; i < digits; i++) {
		if (i && (digits - i) % 3 == 0)
			*to++ = ',';
		*to++ = number[i];
	}
	strcpy(to, digits > 3 ? "" : number + digits);
}

static const char *mode_of(const struct pmc_event *event)
{
	static const char *const modes[] = { "hypervisor", "user", "kernel", "user+kernel" };

	return modes[pmc_event_traits(event) & (PERFMARK_COUNT_USER | PERFMARK_COUNT_KERNEL)];
}

static void fill_note(struct cells *cells, const struct pmc_line *line)
{
	char number[PMC_NUMBER_SIZE], *note = cells->text[NOTE];

	if (line->status == PERFMARK_NOT_COUNTED)
		SET(cells, NOTE, "%s", line->reason);
	else if (line->status == PERFMARK_SCALED)
		SET(cells, NOTE, "scaled from %s%% of the time",
		    pmc_format_number(number, line->running_pct));
	if (line->of->unfinished && line->of->calls)
		snprintf(note + strlen(note), PMC_NUMBER_SIZE * 2, "%s%s more never ended",
			 *note ? "; " : "", pmc_format_number(number, line->unfinished));
}

static void fill(struct cells *cells, const struct pmc_line *line)
{
	const struct pmc_sample *of = line->of;
	char number[PMC_NUMBER_SIZE];

	*cells = (struct cells){ .span = of->span, .span_size = of->span_size };
	SET(cells, SPAN, "(whole)");
	if (of->tid)
		SET(cells, THREAD, "%d %s", of->tid, of->comm);
	SET(cells, EVENT, "%s%s", line->event->name, line->event->flags & PMC_TIME ? " (ns)" : "");
	SET(cells, MODE, "%s", line->event->error ? "-" : mode_of(line->event));
	format_count(cells->text[CALLS], line->calls);
	format_count(cells->text[TOTAL], line->value);
	format_count(cells->text[SELF], line->self);
	format_count(cells->text[MEAN], line->mean);
	if (line->reason)
		SET(cells, TOTAL, "%s", pmc_status_names[line->status]);
	if (!isnan(line->stddev))
		SET(cells, SPREAD, "+-%s%%",
		    pmc_format_number(number, line->value ? 100 * line->stddev / line->value : 0));
	fill_note(cells, line);
}

static int print_cell(FILE *file, const struct cells *cells, enum column column)
{
	if (column == SPAN && cells->span)
		return pmc_print_text(file, cells->span, cells->span_size, PMC_FOR_TERMINAL);
	return pmc_print_text(file, cells->text[column], strlen(cells->text[column]),
			      PMC_FOR_TERMINAL);
}

/* A column that no line uses has the width 0, and is left out. */
static void widen(int *widths, const struct cells *cells)
{
	for (int column = 0; column < NR_COLUMNS; column++) {
		int width = print_cell(NULL, cells, column), least = (int)strlen(headings[column]);

		if (width && width < least)
			width = least;
		if (width > widths[column])
			widths[column] = width < MAX_WIDTH ? width : MAX_WIDTH;
	}
}

static void print_line(FILE *file, const int *widths, const struct cells *cells)
{
	int blanks = 0;

	for (int column = 0; column < NR_COLUMNS; column++) {
		bool to_right = column >= CALLS && column < NOTE;
		int width = print_cell(NULL, cells, column);
		int spare = widths[column] > width ? widths[column] - width : 0;

		if (!widths[column])
			continue;
		blanks += to_right ? spare : 0;
		if (width) {
			fprintf(file, "%*s", blanks, "");
			print_cell(file, cells, column);
			blanks = 0;
		}
		blanks += (to_right ? 0 : spare) + 2;
	}
	fputc('\n', file);
}

void pmc_print_table(FILE *file, const struct pmc_totals *totals)
{
	unsigned int nr_events = totals->events->nr;
	size_t nr_lines = totals->nr_rows * nr_events;
	int widths[NR_COLUMNS] = { [SPAN] = (int)strlen(headings[SPAN]) };
	struct cells cells;

	for (size_t i = 0; i < nr_lines; i++) {
		const struct pmc_line line = pmc_totals_line(totals, i / nr_events, i % nr_events);

		fill(&cells, &line);
		widen(widths, &cells);
	}
	cells.span = NULL;
	for (int column = 0; column < NR_COLUMNS; column++)
		SET(&cells, column, "%s", headings[column]);
	print_line(file, widths, &cells);
	for (size_t i = 0; i < nr_lines; i++) {
		const struct pmc_line line = pmc_totals_line(totals, i / nr_events, i % nr_events);

		fill(&cells, &line);
		print_line(file, widths, &cells);
	}
}
