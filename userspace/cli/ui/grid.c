// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "grid.h"
#include "strbuf.h"
#include "units.h"

#define GAP 2
#define USUAL_WIDTH 80
/* In a file, one long name does not push all rows' numbers further out than this. */
#define MAX_PADDED_NAME 60

size_t terminal_width(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size))
		return SIZE_MAX;
	return size.ws_col ? pm_max(size.ws_col, 20) : USUAL_WIDTH;
}

static bool may_use_bold(void)
{
	const char *no_color = getenv("NO_COLOR"), *term = getenv("TERM");

	return isatty(STDOUT_FILENO) && !(no_color && *no_color) && term && strcmp(term, "dumb");
}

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

void print_fitted(const char *line)
{
	put_shortened(&out_stdout, line, terminal_width());
	out_char(&out_stdout, '\n');
}

static void begin_heading(struct out *out)
{
	static bool has_printed;

	out_str(out, has_printed ? "\n" : "");
	out_str(out, may_use_bold() ? "\033[1m" : "");
	has_printed = true;
}

static void end_heading(struct out *out)
{
	out_str(out, may_use_bold() ? "\033[m\n" : "\n");
}

void print_heading(const char *line)
{
	begin_heading(&out_stdout);
	put_shortened(&out_stdout, line, terminal_width());
	end_heading(&out_stdout);
}

void grid_add_name(struct grid *grid, const char *name, size_t size)
{
	struct text text = {};

	text_add_escaped(&text, name, size, 0);
	grid_add(grid, text.at);
	free(text.at);
}

void grid_add_count(struct grid *grid, uint64_t count)
{
	grid_addf(grid, "%" PRIu64, count);
}

void grid_add_duration(struct grid *grid, uint64_t ns)
{
	grid_addf(grid, "%s", format_duration(ns).text);
}

static size_t column_width(const struct grid *grid, size_t column, size_t limit)
{
	size_t width = 0;

	for (size_t i = column; i < grid->cells.count; i += grid->nr_columns)
		width = pm_max(width, width_of(grid->cells.at[i]));
	return pm_min(width, limit);
}

/* The names, and the columns from @first up to @end. No cell is wider than @limit. */
static void print_part(const struct grid *grid, const size_t *widths, size_t first, size_t end,
		       size_t limit)
{
	struct out *out = &out_stdout;

	begin_heading(out);
	for (size_t row = 0; row < grid->cells.count && !out->error; row += grid->nr_columns) {
		char *const *cells = grid->cells.at + row;

		out_spaces(out, (int)pm_sub(widths[0], put_shortened(out, cells[0], limit)));
		for (size_t i = first; i < end; i++) {
			out_spaces(out, GAP + (int)pm_sub(widths[i], width_of(cells[i])));
			put_shortened(out, cells[i], limit);
		}
		if (row)
			out_char(out, '\n');
		else
			end_heading(out);
	}
}

void grid_print(struct grid *grid)
{
	size_t room = terminal_width(), limit = (room - GAP) / 2;
	size_t widths[grid->nr_columns];

	for (size_t i = 0; i < grid->nr_columns; i++)
		widths[i] = column_width(grid, i, i || room < SIZE_MAX ? limit : MAX_PADDED_NAME);
	for (size_t first = 1, end;
	     grid->cells.count > grid->nr_columns && first < grid->nr_columns; first = end) {
		size_t used = widths[0];

		for (end = first; end < grid->nr_columns && used + GAP + widths[end] <= room; end++)
			used += GAP + widths[end];
		print_part(grid, widths, first, end, limit);
	}
	words_clear(&grid->cells);
	grid->nr_columns = 0;
}
