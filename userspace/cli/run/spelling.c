// SPDX-License-Identifier: MIT
#include <linux/perfmark.h>

#include "base/strbuf.h"
#include "counters/event.h"
#include "spelling.h"

/* From here on perf splits a group by PMU, and knows software PMUs only from a fixed list. */
#define FIRST_REGROUPING_PERF PERF_VERSION(6, 4)

static const char *const event_names[] = {
	[PERFMARK_EVENT_MARK] = "mark",
	[PERFMARK_EVENT_GATE] = "gate",
	[PERFMARK_EVENT_CLOCK] = "clock",
	[PERFMARK_EVENT_RAW_TIME] = "raw_time",
	[PERFMARK_EVENT_SLEEP] = "sleep",
	[PERFMARK_EVENT_WAKE] = "wake",
};

#define OF_SLEEPS (1U << PERFMARK_EVENT_SLEEP | 1U << PERFMARK_EVENT_WAKE)

static const struct term {
	const char *name;
	/* A bit for each event that takes it. */
	unsigned int events;
	/* Its bits of attr.config, config1 or config2. */
	unsigned int word;
	uint64_t mask;
} terms[] = {
	{ "buffered", 1U << PERFMARK_EVENT_MARK, 0, PERFMARK_CONFIG_BUFFERED },
	{ "id", 1U << PERFMARK_EVENT_GATE, 0, PERFMARK_CONFIG_ID },
	{ "any_user", 1U << PERFMARK_EVENT_GATE, 0, PERFMARK_CONFIG_ANY_USER },
	{ "interval_ms", 1U << PERFMARK_EVENT_CLOCK, 1, UINT32_MAX },
	{ "preempt", 1U << PERFMARK_EVENT_SLEEP, 0, PERFMARK_CONFIG_PREEMPT },
	{ "kstack", OF_SLEEPS, 0, PERFMARK_CONFIG_KSTACK },
	{ "threshold_us", OF_SLEEPS, 1, UINT32_MAX },
	{ "below_us", OF_SLEEPS, 2, UINT32_MAX },
};

/* @text is "NAME=VALUE", or "NAME" for 1. */
static bool apply_term(char *text, uint64_t config[3])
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
		uint64_t mask = terms[i].mask;

		if (!(terms[i].events >> (config[0] & PERFMARK_CONFIG_EVENT) & 1) ||
		    strcmp(name, terms[i].name))
			continue;
		config[terms[i].word] |= value << __builtin_ctzll(mask);
		return value <= mask >> __builtin_ctzll(mask);
	}
	return false;
}

static bool parse_event(char *text, uint64_t config[3])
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
	char text[128], more[64] = "", *spelling;
	uint64_t config[3] = {};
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
	for (int i = 1; i <= 2; i++)
		if (config[i])
			snprintf(more + strlen(more), sizeof(more) / 2, "config%d=%" PRIu64 ",", i,
				 config[i]);
	return asprintf(&spelling, "%d:%" PRIu64 "/%sname=%s/", PERFMARK_PERF_TYPE,
			config[0], more, text) < 0 ? NULL : spelling;
}

bool cpu_is_hybrid(void)
{
	struct pmc_core cores[PMC_MAX_CORES];

	return pmc_cores_find(cores) > 1;
}

/* perf takes a numeric event for one of the first core PMU's. A name that we lack is a vendor's. */
static bool stays_behind_gate(const char *member, struct pm_error *error)
{
	static struct pmc_events events;
	const struct pmc_event *event = &events.event[0];
	struct pm_error unknown;

	events.nr = 0;
	if (pmc_events_parse(&events, member, &unknown) || event->flags & PMC_CORE) {
		pm_error_set(error, "%s", NO_GATE_ON_HYBRID);
		return !cpu_is_hybrid();
	}
	pm_error_set(error, "perf counts %.200s ungated, since it is of another PMU", member);
	return event->type < PERF_TYPE_MAX || !strncmp(member, "msr/", strlen("msr/"));
}

char *spell_list(const char *list, int version, struct pm_error *error)
{
	struct strbuf spelled = {};
	bool is_gated = false, is_sound = true;

	while (*list && is_sound) {
		size_t length = pmc_event_length(list) ?: 1;
		char *word = strndup(list, length), *ours = NULL;

		if (!word) {
			is_sound = pm_fail(error, false, "out of memory");
		} else if (!strncmp(word, "perfmark/", strlen("perfmark/"))) {
			is_gated |= !strncmp(word, "perfmark/gate", strlen("perfmark/gate"));
			ours = spell_for_group(word, version);
			is_sound = ours || pm_fail(error, false, "'%.200s' has a wrong name or term", word);
		} else if (*word == '}') {
			is_gated = false;
		} else if (is_gated && !strchr(", ", *word)) {
			is_sound = stays_behind_gate(word, error);
		}
		if (is_sound)
			strbuf_addf(&spelled, "%s", ours ?: word);
		free(ours);
		free(word);
		list += length;
	}
	if (is_sound && spelled.at && !spelled.error)
		return spelled.at;
	free(spelled.at);
	return NULL;
}
