/* SPDX-License-Identifier: MIT */
/* The options that choose spans, and what every command that pairs spans says about them. */
#ifndef PERFMARK_SELECTOR_H
#define PERFMARK_SELECTOR_H

#include "analysis/selector.h"
#include "analysis/tracks.h"

/* Rows for a command's options, and lines for its help. */
enum {
	SELECT_SPAN = 0x5300, SELECT_WHERE, SELECT_LONGER, SELECT_SLOWEST, SELECT_INVERT,
	SELECT_ALL_THREADS,
};

#define SELECTOR_MATCH_OPTIONS \
	{ "span", required_argument, NULL, SELECT_SPAN }, \
	{ "where", required_argument, NULL, SELECT_WHERE }, \
	{ "longer-than", required_argument, NULL, SELECT_LONGER }, \
	{ "slowest", required_argument, NULL, SELECT_SLOWEST }

#define SELECTOR_OPTIONS \
	SELECTOR_MATCH_OPTIONS, \
	{ "invert", no_argument, NULL, SELECT_INVERT }, \
	{ "all-threads", no_argument, NULL, SELECT_ALL_THREADS }

#define SELECTOR_HELP \
	"Choosing spans:\n" \
	"      --span NAME        by name or glob; may be repeated\n" \
	"      --where KEY=VALUE  by argument; also != < <= > >=; may be repeated\n" \
	"      --longer-than T    a time such as 10ms, or a percentile such as p99\n" \
	"      --slowest N        the N longest of those\n" \
	"      --invert           take what is outside them\n" \
	"      --all-threads      take every thread's samples while one of them is open\n"

/* Takes @option if it is one of SELECTOR_OPTIONS. Exits on a wrong value. */
bool selector_take_option(struct pm_selector *selector, int option, const char *value);

/* These two return an exit status, having reported a failure, such as a name that no span has. */
int selector_choose(struct pm_selector *selector, struct pm_recording *recording);
/* After the last pass: what its limits cost, and the losses and damage. @tracks may be NULL. */
int spans_report(const struct pm_pass *pass, const struct pm_tracks *tracks);
/* Says so if @count samples are too few to trust, and how to get more. */
void spans_advise_on_samples(const struct pm_pass *pass, uint64_t count);

#endif
