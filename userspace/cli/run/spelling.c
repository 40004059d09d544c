// SPDX-License-Identifier: MIT
#include <inttypes.h>
#include <linux/perfmark.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/util.h"
#include "spelling.h"

/* From here on perf splits a group by PMU, and knows software PMUs only from a fixed list. */
#define FIRST_REGROUPING_PERF PERF_VERSION(6, 4)

static const char *const event_names[] = {
	[PERFMARK_EVENT_MARK] = "mark",
	[PERFMARK_EVENT_GATE] = "gate",
	[PERFMARK_EVENT_CLOCK] = "clock",
	[PERFMARK_EVENT_RAW_TIME] = "raw_time",
	[PERFMARK_EVENT_SLEEP] = "sleep",
};

static const struct term {
	enum perfmark_event event;
	const char *name;
	/* Its bits of attr.config; 0 if it is attr.config1. */
	uint64_t mask;
} terms[] = {
	{ PERFMARK_EVENT_MARK, "buffered", PERFMARK_CONFIG_BUFFERED },
	{ PERFMARK_EVENT_GATE, "id", PERFMARK_CONFIG_ID },
	{ PERFMARK_EVENT_GATE, "any_user", PERFMARK_CONFIG_ANY_USER },
	{ PERFMARK_EVENT_CLOCK, "interval_ms", 0 },
	{ PERFMARK_EVENT_SLEEP, "threshold_us", 0 },
	{ PERFMARK_EVENT_SLEEP, "preempt", PERFMARK_CONFIG_PREEMPT },
	{ PERFMARK_EVENT_SLEEP, "kstack", PERFMARK_CONFIG_KSTACK },
};

/* @text is "NAME=VALUE", or "NAME" for 1. */
static bool apply_term(char *text, uint64_t config[2])
{
	const char *name = strsep(&text, "=");
	uint64_t value = 1;

	if (text) {
		if (*text < '0' || *text > '9')
			return false;
		value = strtoull(text, &text, 0);
		if (*text)
			return false;
	}
	for (size_t i = 0; i < ARRAY_SIZE(terms); i++) {
		uint64_t mask = terms[i].mask ?: UINT32_MAX;

		if (terms[i].event != (config[0] & PERFMARK_CONFIG_EVENT) ||
		    strcmp(name, terms[i].name))
			continue;
		config[!terms[i].mask] |= value << __builtin_ctzll(mask);
		return value <= mask >> __builtin_ctzll(mask);
	}
	return false;
}

static bool parse_event(char *text, uint64_t config[2])
{
	const char *name = strsep(&text, ",");

	while (strcmp(name, event_names[config[0]]))
		if (++config[0] == ARRAY_SIZE(event_names))
			return false;
	while (text)
		if (!apply_term(strsep(&text, ","), config))
			return false;
	return true;
}

char *spell_for_group(const char *event, int version)
{
	char text[128], config1[32] = "", *spelling;
	uint64_t config[2] = {};
	int length;

	if (!strncmp(event, "perfmark/", strlen("perfmark/")))
		event += strlen("perfmark/");
	length = (int)strcspn(event, "/");
	if ((event[length] && event[length + 1]) || (size_t)length >= sizeof(text))
		return NULL;
	snprintf(text, sizeof(text), "%.*s", length, event);
	if (!parse_event(text, config))
		return NULL;
	if (version && version < FIRST_REGROUPING_PERF)
		return asprintf(&spelling, "perfmark/%.*s/", length, event) < 0 ? NULL : spelling;
	if (config[1])
		snprintf(config1, sizeof(config1), "config1=%" PRIu64 ",", config[1]);
	return asprintf(&spelling, "%d:%" PRIu64 "/%sname=%s/", PERFMARK_PERF_TYPE,
			config[0], config1, text) < 0 ? NULL : spelling;
}
