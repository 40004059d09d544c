/* SPDX-License-Identifier: MIT */
/* The options that choose spans, and what every command that pairs spans says about them. */
#ifndef PERFMARK_SELECTOR_H
#define PERFMARK_SELECTOR_H

#include "analysis/selector.h"
#include "cli.h"

/* Rows for a command's options, and lines for its help. */
#define SELECTOR_MATCH_OPTIONS(selector) \
	{ "span", .take = selector_take_name, .context = (selector) }, \
	{ "where", .take = selector_take_condition, .context = (selector) }, \
	{ "between", .take = selector_take_between, .context = (selector) }, \
	{ "since", .take = selector_take_time, .context = &(selector)->since }, \
	{ "until", .take = selector_take_time, .context = &(selector)->until }, \
	{ "longer-than", .take = selector_take_limit, .context = (selector) }
#define SELECTOR_OPTIONS(selector) \
	SELECTOR_MATCH_OPTIONS(selector), \
	{ "slowest", .number = &(selector)->slowest, .min = 1, .max = UINT32_MAX }, \
	{ "invert", .flag = &(selector)->invert }, \
	{ "all-threads", .flag = &(selector)->all_threads }

#define SELECTOR_MATCH_HELP \
	"Choosing spans:\n" \
	"      --span NAME        by name or glob; may be repeated\n" \
	"      --between NAME     from each mark of that name to its thread's next\n" \
	"      --where KEY=VALUE  by argument; also != < <= > >=; may be repeated\n" \
	"      --since T          those that begin from this time on, as decode prints it,\n" \
	"      --until T          and before this one; +2s counts from the recording's start\n" \
	"      --longer-than T    a time such as 10ms, or a percentile such as p99\n"
#define SELECTOR_HELP \
	SELECTOR_MATCH_HELP \
	"      --slowest N        the N longest of those\n" \
	"      --invert           take what is outside them\n" \
	"      --all-threads      take every thread's samples while one of them is open\n"

/* These exit on a wrong value. */
void selector_take_name(const struct cli_option *option, const char *text);
void selector_take_between(const struct cli_option *option, const char *text);
void selector_take_time(const struct cli_option *option, const char *text);
void selector_take_condition(const struct cli_option *option, const char *text);
void selector_take_limit(const struct cli_option *option, const char *text);

/* These two return an exit status, having reported a failure, such as a name that no span has. */
int selector_choose(struct pm_selector *selector, struct pm_recording *recording);
/* After the last pass: what its limits cost, and the losses and damage. */
int spans_report(const struct pm_recording *recording);
/* Says so if @count samples are too few to trust, and how to get more. */
void spans_advise_on_samples(const struct pm_pass *pass, uint64_t count);

#endif
