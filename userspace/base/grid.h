/* SPDX-License-Identifier: MIT */
/*
 * Tables and lines for people. A table's first column is a name. Columns that do not fit
 * the screen go on below, beside the names again, and one that no row uses is left out.
 */
#ifndef PERFMARK_GRID_H
#define PERFMARK_GRID_H

#include "out.h"
#include "strbuf.h"

struct screen {
	struct out *out;
	/* In columns; SIZE_MAX if it is no terminal. */
	size_t width;
	bool has_bold;
	/* Each heading but the first follows a blank line. */
	bool has_heading;
};

/* Add the headings, call grid_end_headings(), and add the cells row by row. All zero is empty. */
struct grid {
	/* A bit for each column besides the first that is aligned on the left. */
	uint64_t text_columns;
	/* In a file, one long text does not push all rows further out than this. 0 means 60. */
	size_t max_padding;

	/* Each is escaped, and has a NUL behind it. */
	struct strbuf cells;
	size_t nr_cells;
	size_t nr_columns;
};

/* Ends the cell that has been written to ->cells. */
static inline void grid_end_cell(struct grid *grid)
{
	strbuf_add(&grid->cells, "", 1);
	grid->nr_cells++;
}

static inline void grid_end_headings(struct grid *grid)
{
	grid->nr_columns = grid->nr_cells;
}

/* These three take our own text. @list ends in NULL. */
void PM_SHORT(grid_add_list, struct grid *grid, const char *const *list);
#define grid_add(grid, ...) grid_add_list(grid, (const char *const[]){ __VA_ARGS__, NULL })
#define grid_addf(grid, ...) (strbuf_addf(&(grid)->cells, __VA_ARGS__), grid_end_cell(grid))
void PM_SHORT(grid_add_text, struct grid *grid, const char *text, size_t size, enum escaping how);

/* Prints it if it has any rows, and frees it. A lack of memory becomes the output's error. */
void PM_SHORT(grid_print, struct grid *grid, struct screen *screen);

/* These two print a line of escaped text, shortened to fit, and leave @line empty. */
void PM_SHORT(screen_line, struct screen *screen, struct strbuf *line);
void PM_SHORT(screen_heading, struct screen *screen, struct strbuf *line);

#endif
