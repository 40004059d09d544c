// SPDX-License-Identifier: MIT
/* The totals as a table for people. */
#include <math.h>

#include "base/grid.h"
#include "totals.h"

enum column { SPAN, THREAD, EVENT, MODE, CALLS, TOTAL, SELF, MEAN, SPREAD, NOTE };

/* With commas between the thousands; large numbers do without decimals. */
static void add_count(struct grid *grid, double value)
{
	char number[PMC_NUMBER_SIZE];
	size_t digits;

	if (isnan(value)) {
		grid_add(grid, "-");
		return;
	}
	pmc_format_number(number, value);
	digits = strcspn(number, ".");
	if (digits > 3)
		pmc_format_number(number, value + 0.5);
	digits = strcspn(number, ".");
	for (size_t i = 0; i < digits; i++)
		strbuf_addf(&grid->cells, "%s%c", i && (digits - i) % 3 == 0 ? "," : "", number[i]);
	grid_add(grid, digits > 3 ? "" : number + digits);
}

static const char *mode_of(const struct pmc_event *event)
{
	static const char *const modes[] = { "hypervisor", "user", "kernel", "user+kernel" };

	return modes[pmc_event_traits(event) & (PERFMARK_COUNT_USER | PERFMARK_COUNT_KERNEL)];
}

static void add_string(struct grid *grid, const char *string)
{
	strbuf_add_escaped(&grid->cells, string, strlen(string), ESCAPE_NUMERIC);
}

static void add_note(struct grid *grid, const struct pmc_line *line)
{
	size_t before = grid->cells.size;
	char number[PMC_NUMBER_SIZE];

	if (line->reason && line->status == PERFMARK_NOT_COUNTED)
		add_string(grid, line->reason);
	else if (line->status == PERFMARK_SCALED)
		strbuf_addf(&grid->cells, "scaled from %s%% of the time",
			    pmc_format_number(number, line->running_pct));
	if (line->of->unfinished && line->of->calls)
		strbuf_addf(&grid->cells, "%s%s more never ended",
			    grid->cells.size > before ? "; " : "",
			    pmc_format_number(number, line->unfinished));
	grid_end_cell(grid);
}

static void add_row(struct grid *grid, struct pmc_line line)
{
	const struct pmc_sample *of = line.of;
	char number[PMC_NUMBER_SIZE];

	if (of->span)
		grid_add_text(grid, of->span, of->span_size, ESCAPE_NUMERIC);
	else
		grid_add(grid, "(whole)");
	if (of->tid) {
		strbuf_addf(&grid->cells, "%d ", of->tid);
		add_string(grid, of->comm);
	}
	grid_end_cell(grid);
	add_string(grid, line.event->name);
	grid_add(grid, line.event->flags & PMC_TIME ? " (ns)" : "");
	grid_add(grid, line.event->error ? "-" : mode_of(line.event));
	add_count(grid, line.calls);
	if (line.reason)
		grid_add(grid, pmc_status_names[line.status]);
	else
		add_count(grid, line.value);
	add_count(grid, line.self);
	add_count(grid, line.mean);
	if (!isnan(line.stddev))
		strbuf_addf(&grid->cells, "+-%s%%",
			    pmc_format_number(number, line.value ? 100 * line.stddev / line.value : 0));
	grid_end_cell(grid);
	add_note(grid, &line);
}

void pmc_print_table(struct out *out, const struct pmc_totals *totals)
{
	struct grid grid = {
		.text_columns = 1 << THREAD | 1 << EVENT | 1 << MODE | 1 << NOTE,
		.max_padding = 48,
	};

	grid_add(&grid, "SPAN", "THREAD", "EVENT", "MODE", "CALLS", "TOTAL", "SELF", "MEAN",
		 "SPREAD", "");
	grid_end_headings(&grid);
	for (size_t row = 0; row < totals->nr_rows; row++)
		for (unsigned int event = 0; event < totals->events->nr; event++)
			add_row(&grid, pmc_totals_line(totals, row, event));
	grid_print(&grid, &(struct screen){ .out = out, .width = SIZE_MAX });
}
