// SPDX-License-Identifier: MIT
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "selector.h"

#define LESS 1
#define EQUAL 2
#define GREATER 4

struct condition {
	const char *key;
	size_t key_size;
	/* The outcomes that satisfy it. */
	unsigned int accepts;
	const char *text;
	bool is_number;
	int64_t number;
};

static bool parse_integer(const char *text, size_t size, int64_t *number)
{
	char *end;

	errno = 0;
	if (!strncasecmp(text, "0x", 2))
		*number = (int64_t)strtoull(text, &end, 16);
	else
		*number = strtoll(text, &end, 10);
	return size && end == text + size && !errno;
}

static bool is_ordering(const struct condition *condition)
{
	return condition->accepts != EQUAL && condition->accepts != (LESS | GREATER);
}

static struct condition parse_condition(const char *text)
{
	static const struct {
		const char *sign;
		unsigned int accepts;
	} signs[] = {
		{ "==", EQUAL }, { "!=", LESS | GREATER }, { "<=", LESS | EQUAL },
		{ ">=", GREATER | EQUAL }, { "=", EQUAL }, { "<", LESS }, { ">", GREATER },
	};
	struct condition condition = { .key = text, .key_size = strcspn(text, "=!<>") };
	const char *sign = text + condition.key_size;

	for (size_t i = 0; !condition.text && i < ARRAY_SIZE(signs); i++) {
		if (strncmp(sign, signs[i].sign, strlen(signs[i].sign)))
			continue;
		condition.accepts = signs[i].accepts;
		condition.text = sign + strlen(signs[i].sign);
	}
	while (condition.key_size && text[condition.key_size - 1] == ' ')
		condition.key_size--;
	if (!condition.text || !condition.key_size)
		cli_usage_error("--where takes KEY=VALUE, or !=, <, <=, > or >= in place of =, not '%s'",
				text);
	condition.text += strspn(condition.text, " ");
	condition.is_number =
		parse_integer(condition.text, strlen(condition.text), &condition.number);
	if (is_ordering(&condition) && !condition.is_number)
		cli_usage_error("--where: only whole numbers can be less or greater, not '%s'",
				condition.text);
	return condition;
}

static void parse_limit(struct selector *selector, const char *text)
{
	bool has_p = text[0] == 'p' || text[0] == 'P';
	double percent;
	char *end;

	if (!has_p && !strchr(text, '%')) {
		selector->has_time = true;
		selector->longer_than_ns = cli_parse_duration("--longer-than", text);
		return;
	}
	percent = strtod(text + has_p, &end);
	if (strcmp(end, has_p ? "" : "%") || !(percent >= 0.0001 && percent < 100))
		cli_usage_error("--longer-than takes a percentile above 0 and below 100, such as p99.9, not '%s'",
				text);
	selector->percentile = llround(percent * 10000);
}

bool selector_take_option(struct selector *selector, int option, const char *value)
{
	switch (option) {
	case SELECT_SPAN:
		argv_add(&selector->names, value);
		return true;
	case SELECT_WHERE:
		if (pm_reserve(&selector->conditions, &selector->capacity,
			       selector->nr_conditions + 1, sizeof(*selector->conditions)))
			exit(cli_error("out of memory"));
		selector->conditions[selector->nr_conditions++] = parse_condition(value);
		return true;
	case SELECT_LONGER:
		parse_limit(selector, value);
		return true;
	case SELECT_SLOWEST:
		selector->slowest = cli_parse_number("--slowest", value, 1, UINT32_MAX);
		return true;
	case SELECT_INVERT:
		selector->invert = true;
		return true;
	case SELECT_ALL_THREADS:
		selector->all_threads = true;
		return true;
	default:
		return false;
	}
}

void selector_clear(struct selector *selector)
{
	argv_clear(&selector->names);
	free(selector->conditions);
	free(selector->chosen.words);
}

/* A name such as "a[0]" matches itself, though as a glob it would not. */
static bool matches(const char *pattern, const char *text, size_t size)
{
	if (strlen(pattern) == size && !memcmp(pattern, text, size))
		return true;
	return strpbrk(pattern, "*?[\\") && !fnmatch(pattern, text, 0);
}

bool selector_matches_name(const struct selector *selector, const char *name, size_t size)
{
	for (size_t i = 0; i < selector->names.count; i++)
		if (matches(selector->names.at[i], name, size))
			return true;
	return !selector->names.count;
}

static bool holds_for_text(const struct condition *condition, const char *text, size_t size)
{
	return !is_ordering(condition) &&
	       matches(condition->text, text, size) == (condition->accepts == EQUAL);
}

static bool holds_for_number(const struct condition *condition, int64_t number)
{
	char text[24];

	if (!condition->is_number)
		return holds_for_text(condition, text,
				      snprintf(text, sizeof(text), "%" PRId64, number));
	if (number == condition->number)
		return condition->accepts & EQUAL;
	return condition->accepts & (number < condition->number ? LESS : GREATER);
}

static bool holds(const struct condition *condition, const struct pm_span *span)
{
	const struct pm_span_arg *arg = pm_span_find_arg(span, condition->key, condition->key_size);
	int64_t number;

	if (!arg)
		return span->flags & PM_SPAN_ASYNC && condition->key_size == 2 &&
		       !memcmp(condition->key, "id", 2) &&
		       holds_for_number(condition, (int64_t)span->id);
	if (!arg->text)
		return holds_for_number(condition, arg->value);
	if (is_ordering(condition) && parse_integer(arg->text, arg->text_size, &number))
		return holds_for_number(condition, number);
	return holds_for_text(condition, arg->text, arg->text_size);
}

bool selector_matches_args(const struct selector *selector, const struct pm_span *span)
{
	for (size_t i = 0; i < selector->nr_conditions; i++)
		if (!holds(&selector->conditions[i], span))
			return false;
	return true;
}

/* A thread's own spans cannot begin or end while it waits, but another's can. */
uint64_t selector_wanted_ns(const struct selector *selector, const struct pm_spans *spans,
			    const struct pm_span_thread *thread, const struct perfmark_wait *wait)
{
	uint64_t inside;

	if (!spans->chosen || !selector->all_threads)
		return selector_wants(selector, spans, thread) ? pm_wait_ns(wait) : 0;
	inside = pm_min(pm_spans_chosen_ns(spans, wait->begin_ns, wait->end_ns), pm_wait_ns(wait));
	return selector->invert ? pm_wait_ns(wait) - inside : inside;
}
