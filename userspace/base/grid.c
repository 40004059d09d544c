// SPDX-License-Identifier: MIT
#include "grid.h"

#define GAP 2
#define USUAL_PADDING 60

/* Of valid UTF-8. From U+3000 on, most characters take two columns. */
static size_t byte_width(char byte)
{
	return (uint8_t)byte >= 0xe3 ? 2 : (byte & 0xc0) != 0x80;
}

static size_t width_of(const char *text)
{
	size_t width = 0;

	while (*text)
		width += byte_width(*text++);
	return width;
}

/* Returns the columns that it took. */
static size_t put_shortened(struct out *out, const char *text, size_t limit)
{
	size_t width = width_of(text), size = 0;

	if (width <= limit) {
		out_str(out, text);
		return width;
	}
	for (width = strlen("..."); width + byte_width(text[size]) <= limit; size++)
		width += byte_width(text[size]);
	out_bytes(out, text, size);
	out_str(out, "...");
	return width;
}

static void put_line(struct screen *screen, struct strbuf *line)
{
	put_shortened(screen->out, strbuf_str(line), screen->width);
	screen->out->error = screen->out->error ?: line->error;
	line->size = 0;
}

void screen_line(struct screen *screen, struct strbuf *line)
{
	put_line(screen, line);
	out_char(screen->out, '\n');
}

static void begin_heading(struct screen *screen)
{
	out_str(screen->out, screen->has_heading ? "\n" : "");
	out_str(screen->out, screen->has_bold ? "\033[1m" : "");
	screen->has_heading = true;
}

static void end_heading(struct screen *screen)
{
	out_str(screen->out, screen->has_bold ? "\033[m\n" : "\n");
}

void screen_heading(struct screen *screen, struct strbuf *line)
{
	begin_heading(screen);
	put_line(screen, line);
	end_heading(screen);
}

void grid_add_list(struct grid *grid, const char *const *list)
{
	for (; *list; list++)
		grid_addf(grid, "%s", *list);
}

void grid_add_text(struct grid *grid, const char *text, size_t size, enum escaping how)
{
	strbuf_add_escaped(&grid->cells, text, size, how);
	grid_end_cell(grid);
}

static bool is_text(const struct grid *grid, size_t column)
{
	return !column || (column < 64 && grid->text_columns >> column & 1);
}

/* No cell is wider than this, so that a name and any one other cell fit. */
static size_t widest_cell(const struct screen *screen)
{
	return (screen->width - GAP) / 2;
}

/* A column that is left out gets the width 0. */
static void measure(const struct grid *grid, const struct screen *screen, size_t *widths)
{
	const char *cell = grid->cells.at;

	memset(widths, 0, grid->nr_columns * sizeof(*widths));
	for (size_t i = 0; i < grid->nr_cells; i++, cell += strlen(cell) + 1)
		if (i >= grid->nr_columns)
			widths[i % grid->nr_columns] =
				pm_max(widths[i % grid->nr_columns], width_of(cell));
	cell = grid->cells.at;
	for (size_t i = 0; i < grid->nr_columns; i++, cell += strlen(cell) + 1) {
		size_t limit = screen->width == SIZE_MAX && is_text(grid, i) ?
			       grid->max_padding ?: USUAL_PADDING : widest_cell(screen);

		if (widths[i] || !i)
			widths[i] = pm_min(pm_max(widths[i], width_of(cell)), limit);
	}
}

/* Prints the name, and the columns from @first up to @end. Returns the next row. */
static const char *print_row(const struct grid *grid, struct screen *screen, const char *cell,
			     const size_t *widths, size_t first, size_t end)
{
	size_t blanks = 0;

	for (size_t i = 0; i < grid->nr_columns; i++, cell += strlen(cell) + 1) {
		size_t width = 0;

		if (!widths[i] || (i && (i < first || i >= end)))
			continue;
		if (!is_text(grid, i))
			blanks += pm_sub(widths[i], width_of(cell));
		if (*cell) {
			out_spaces(screen->out, (int)blanks);
			width = put_shortened(screen->out, cell, widest_cell(screen));
			blanks = 0;
		}
		blanks += GAP + (is_text(grid, i) ? pm_sub(widths[i], width) : 0);
	}
	return cell;
}

static void print_parts(const struct grid *grid, struct screen *screen)
{
	size_t widths[grid->nr_columns];

	measure(grid, screen, widths);
	for (size_t first = 1, end; first < grid->nr_columns; first = end) {
		size_t used = widths[0];
		const char *row;

		for (end = first;
		     end < grid->nr_columns && used + GAP + widths[end] <= screen->width; end++)
			used += GAP + widths[end];
		begin_heading(screen);
		row = print_row(grid, screen, grid->cells.at, widths, first, end);
		end_heading(screen);
		while (row < grid->cells.at + grid->cells.size && !screen->out->error) {
			row = print_row(grid, screen, row, widths, first, end);
			out_char(screen->out, '\n');
		}
	}
}

void grid_print(struct grid *grid, struct screen *screen)
{
	if (grid->cells.error)
		screen->out->error = grid->cells.error;
	else if (grid->nr_columns && grid->nr_cells > grid->nr_columns)
		print_parts(grid, screen);
	free(grid->cells.at);
	*grid = (struct grid){};
}
