/* SPDX-License-Identifier: MIT */
/* A line on standard error that shows how far long work has got, if that is a terminal. */
#ifndef PERFMARK_PROGRESS_H
#define PERFMARK_PROGRESS_H

/* @percent is negative if unknown. A @what of NULL clears the line. */
void progress_show(const char *what, int percent);
/* Call it before any other output. */
void progress_clear(void);

#endif
