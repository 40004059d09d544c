// SPDX-License-Identifier: MIT
#include <fnmatch.h>

#include "selector.h"

#define LESS 1
#define EQUAL 2
#define GREATER 4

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

static bool is_ordering(const struct pm_condition *condition)
{
	return condition->accepts != EQUAL && condition->accepts != (LESS | GREATER);
}

int pm_selector_add_condition(struct pm_selector *selector, const char *text, const char **value)
{
	static const struct {
		const char *sign;
		unsigned int accepts;
	} signs[] = {
		{ "==", EQUAL }, { "!=", LESS | GREATER }, { "<=", LESS | EQUAL },
		{ ">=", GREATER | EQUAL }, { "=", EQUAL }, { "<", LESS }, { ">", GREATER },
	};
	struct pm_condition condition = { .key = text, .key_size = strcspn(text, "=!<>") };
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
		return -EINVAL;
	condition.text += strspn(condition.text, " ");
	*value = condition.text;
	condition.is_number = parse_integer(*value, strlen(*value), &condition.number);
	if (is_ordering(&condition) && !condition.is_number)
		return -EDOM;
	return pm_append(selector->conditions, selector->nr_conditions,
			 selector->conditions_capacity, condition);
}

int pm_selector_add_name(struct pm_selector *selector, const char *text)
{
	return pm_append(selector->names, selector->nr_names, selector->names_capacity, text);
}

void pm_selector_clear(struct pm_selector *selector)
{
	pm_dict_clear(&selector->other_names, NULL);
	free(selector->names);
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

bool pm_selector_matches_name(const struct pm_selector *selector, const char *name, size_t size)
{
	for (size_t i = 0; i < selector->nr_names; i++)
		if (matches(selector->names[i], name, size))
			return true;
	return !selector->nr_names;
}

static bool holds_for_text(const struct pm_condition *condition, const char *text, size_t size)
{
	return !is_ordering(condition) &&
	       matches(condition->text, text, size) == (condition->accepts == EQUAL);
}

static bool holds_for_number(const struct pm_condition *condition, int64_t number)
{
	char text[24];

	if (!condition->is_number)
		return holds_for_text(condition, text,
				      snprintf(text, sizeof(text), "%" PRId64, number));
	if (number == condition->number)
		return condition->accepts & EQUAL;
	return condition->accepts & (number < condition->number ? LESS : GREATER);
}

static bool holds(const struct pm_condition *condition, const struct pm_span *span)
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

bool pm_selector_matches_args(const struct pm_selector *selector, const struct pm_span *span)
{
	for (size_t i = 0; i < selector->nr_conditions; i++)
		if (!holds(&selector->conditions[i], span))
			return false;
	return true;
}

/* A thread's own spans cannot begin or end while it waits, but another's can. */
uint64_t pm_selector_wanted_ns(const struct pm_selector *selector, const struct pm_spans *spans,
			       const struct pm_span_thread *thread,
			       const struct perfmark_wait *wait)
{
	uint64_t inside;

	if (!spans->chosen || !selector->all_threads)
		return pm_selector_wants(selector, spans, thread) ? pm_wait_ns(wait) : 0;
	inside = pm_min(pm_spans_chosen_ns(spans, wait->begin_ns, wait->end_ns), pm_wait_ns(wait));
	return selector->invert ? pm_wait_ns(wait) - inside : inside;
}
