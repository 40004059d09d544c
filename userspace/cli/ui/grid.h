/* SPDX-License-Identifier: MIT */
/*
 * A table for people. The first column is a name, on the left; the others are
 * numbers. Columns that do not fit the terminal go on below, beside the names again.
 */
#ifndef PERFMARK_GRID_H
#define PERFMARK_GRID_H

#include "argv.h"

/* Add the headings, call grid_end_headings(), and add the cells row by row. All zero is empty. */
struct grid {
	/* Already escaped. */
	struct words cells;
	size_t nr_columns;
};

#define grid_addf(grid, ...) words_addf(&(grid)->cells, __VA_ARGS__)
#define grid_add(grid, ...) words_add(&(grid)->cells, __VA_ARGS__)
/* Untrusted text. */
void grid_add_name(struct grid *grid, const char *name, size_t size);
void grid_add_count(struct grid *grid, uint64_t count);
void grid_add_duration(struct grid *grid, uint64_t ns);

static inline void grid_end_headings(struct grid *grid)
{
	grid->nr_columns = grid->cells.count;
}

/* To standard output, if it has any rows. Leaves it empty. */
void grid_print(struct grid *grid);

/* The columns of the terminal on standard output; SIZE_MAX if it is none. */
size_t terminal_width(void);
/* A line of escaped text, shortened to fit the terminal. */
void print_fitted(const char *line);
/* The same in bold, after a blank line unless it is the first. */
void print_heading(const char *line);

#endif
