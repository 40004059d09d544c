/* SPDX-License-Identifier: MIT */
/* A line on standard error that shows how far long work has got, if that is a terminal. */
#ifndef PERFMARK_PROGRESS_H
#define PERFMARK_PROGRESS_H

#include "decode/marks/reader.h"

/* @percent is negative if unknown. */
void progress_show(const char *what, int percent);
/* Call it before any other output. */
void progress_clear(void);

/* Cheap enough for every item. */
static inline void progress_of_reading(const struct perfmark_reader *reader, const char *what)
{
	static uint16_t calls;

	if (!(++calls % 4096))
		progress_show(what, pm_file_percent(reader->file));
}

#endif
