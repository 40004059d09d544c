// SPDX-License-Identifier: MIT
/* The grammar of a list of events: commas, braces, slashes and modifiers. */
#include "event.h"

#define BLANKS " \t\r\n"
#define MAX_PRECISE 3

/* P and S concern sampling only. */
static const char modifier_letters[] = "ukhHGIDeWpPS";
static const uint32_t modifier_flags[sizeof(modifier_letters)] = {
	PMC_USER, PMC_KERNEL, PMC_HYPERVISOR, PMC_HOST, PMC_GUEST, PMC_NOT_IDLE,
	PMC_PINNED, PMC_EXCLUSIVE, PMC_WEAK,
};

static bool are_modifiers(const char *text, size_t length)
{
	return length && strspn(text, modifier_letters) >= length;
}

static void apply_modifiers(struct pmc_event *event, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		event->flags |=
			modifier_flags[strchr(modifier_letters, text[i]) - modifier_letters];
		if (text[i] == 'p' && event->precise < MAX_PRECISE)
			event->precise++;
	}
}

static int find_name(struct pmc_event *event, const char *name, struct pm_error *error)
{
	int err;

	if (pmc_find_generic(event, name) || pmc_find_raw(event, name))
		return 0;
	err = pmc_find_breakpoint(event, name, error);
	if (err == -ENOENT)
		err = pmc_find_alias(event, name, error);
	if (err == -ENOENT)
		err = pmc_find_pfm(event, name) ? 0 : pmc_find_tracepoint(event, name, error);
	if (err != -ENOENT)
		return err;
	return pm_fail(error, err, "unknown event '%s'; 'perf list' shows the names", event->name);
}

/* NAME[:MODIFIERS] */
static int resolve_name(struct pmc_event *event, char *text, struct pm_error *error)
{
	char *colon = strrchr(text, ':');

	if (colon && are_modifiers(colon + 1, strlen(colon + 1))) {
		apply_modifiers(event, colon + 1, strlen(colon + 1));
		*colon = '\0';
	}
	return find_name(event, text, error);
}

/* PMU/TERMS/[MODIFIERS] */
static int resolve_terms(struct pmc_event *event, char *text, struct pm_error *error)
{
	const char *pmu = strsep(&text, "/");
	char *terms = strsep(&text, "/");

	if (!text)
		return pm_fail(error, -EINVAL, "'%s' lacks its closing '/'", event->name);
	text += *text == ':';
	if (*text && !are_modifiers(text, strlen(text)))
		return pm_fail(error, -EINVAL, "unknown modifier in '%s'", event->name);
	apply_modifiers(event, text, strlen(text));
	return pmc_find_in_pmu(event, pmu, terms, error);
}

/* A breakpoint's slash comes before its length, and has no partner. */
static bool has_terms(const char *text)
{
	return text[strcspn(text, ":,/{}")] == '/';
}

size_t pmc_event_length(const char *text)
{
	const char *slash = has_terms(text) ? strchrnul(strchr(text, '/') + 1, '/') : text;

	return slash - text + strcspn(slash, ",{}" BLANKS);
}

static bool take(const char **at, char c)
{
	*at += strspn(*at, BLANKS);
	if (**at != c)
		return false;
	++*at;
	return true;
}

static int parse_event(struct pmc_events *events, const char **at, struct pm_error *error)
{
	struct pmc_event *event = &events->event[events->nr];
	char text[sizeof(event->name)];
	size_t length;

	*at += strspn(*at, BLANKS);
	length = pmc_event_length(*at);
	if (!length)
		return pm_fail(error, -EINVAL, "an event is missing %s%.40s%s",
				**at ? "before '" : "at the end of the list", *at, **at ? "'" : "");
	if (length >= sizeof(text))
		return pm_fail(error, -EINVAL, "the event '%.40s...' is longer than %zu bytes",
				*at, sizeof(text) - 1);
	if (events->nr == PERFMARK_MAX_EVENTS)
		return pm_fail(error, -EINVAL, "more than %d events", PERFMARK_MAX_EVENTS);
	memset(event, 0, sizeof(*event));
	memcpy(event->name, *at, length);
	strcpy(text, event->name);
	*at += length;
	events->nr++;
	return (has_terms(text) ? resolve_terms : resolve_name)(event, text, error);
}

/* After the brace: EVENT,...}[:MODIFIERS] */
static int parse_group(struct pmc_events *events, const char **at, struct pm_error *error)
{
	unsigned int first = events->nr;
	size_t length = 0;

	do {
		int err = parse_event(events, at, error);

		if (err)
			return err;
	} while (take(at, ','));
	if (!take(at, '}'))
		return pm_fail(error, -EINVAL, "a '}' is missing after '%s'",
				events->event[events->nr - 1].name);
	if (take(at, ':')) {
		length = strcspn(*at, "," BLANKS);
		if (!are_modifiers(*at, length))
			return pm_fail(error, -EINVAL, "unknown modifier in '}:%.*s'",
					(int)length, *at);
	}
	for (unsigned int i = first; i < events->nr; i++) {
		events->event[i].group = first + 1;
		apply_modifiers(&events->event[i], *at, length);
	}
	*at += length;
	return 0;
}

int pmc_events_parse(struct pmc_events *events, const char *list, struct pm_error *error)
{
	do {
		int err = (take(&list, '{') ? parse_group : parse_event)(events, &list, error);

		if (err)
			return err;
	} while (take(&list, ','));
	if (*list)
		return pm_fail(error, -EINVAL, "a ',' is missing before '%.40s'", list);
	return 0;
}
