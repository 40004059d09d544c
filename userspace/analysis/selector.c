// SPDX-License-Identifier: MIT
#include <math.h>

#include "base/match.h"
#include "selector.h"

#define LESS 1
#define SAME 2
#define GREATER 4

/* A fraction is rounded as the program's own was. */
static bool parse_number(const char *text, size_t size, long double *number)
{
	char *copy = strndupa(text, size), *end;

	*number = strtold(copy, &end);
	if (*number != truncl(*number) || fabsl(*number) >= 0x1p65L)
		*number = (double)*number;
	return size && end == copy + size && isfinite(*number);
}

static void parse_value(struct pm_condition *condition)
{
	const char *text = condition->text, *dots = strstr(text, "..");

	condition->is_range = dots && parse_number(text, dots - text, &condition->number) &&
			      parse_number(dots + 2, strlen(dots + 2), &condition->limit);
	condition->is_number = condition->is_range ||
			       parse_number(text, strlen(text), &condition->number);
}

static bool is_ordering(const struct pm_condition *condition)
{
	return condition->accepts != SAME && condition->accepts != (LESS | GREATER);
}

int pm_selector_add_condition(struct pm_selector *selector, const char *text, const char **value)
{
	static const struct {
		const char *sign;
		unsigned int accepts;
	} signs[] = {
		{ "==", SAME }, { "!=", LESS | GREATER }, { "<=", LESS | SAME },
		{ ">=", GREATER | SAME }, { "=", SAME }, { "<", LESS }, { ">", GREATER },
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
	parse_value(&condition);
	if (is_ordering(&condition) && !condition.is_number)
		return -EDOM;
	return pm_append(selector->conditions, selector->nr_conditions,
			 selector->conditions_capacity, condition);
}

int pm_selector_add_name(struct pm_selector *selector, const char *text)
{
	return pm_append(selector->names, selector->nr_names, selector->names_capacity,
			 (struct pm_selector_name){ .text = text });
}

void pm_selector_clear(struct pm_selector *selector)
{
	pm_dict_clear(&selector->other_names, NULL);
	free(selector->names);
	free(selector->conditions);
	free(selector->chosen.words);
}

static bool is_key(const char *word, const char *key, size_t key_size)
{
	return strlen(word) == key_size && !memcmp(word, key, key_size);
}

const struct pm_span_arg *pm_span_value(const struct pm_recording *recording,
					const struct pm_span *span, const char *key,
					size_t key_size, struct pm_value *room)
{
	const struct pm_span_arg *arg = pm_span_find_arg(span, key, key_size);
	const char *text = room->text;

	if (arg)
		return arg;
	room->arg = (struct pm_span_arg){ .value = span->id };
	if (is_key("id", key, key_size))
		return pm_span_has_id(span) ? &room->arg : NULL;
	if (is_key("thread", key, key_size))
		snprintf(room->text, sizeof(room->text), "%s-%d", span->comm, span->tid);
	else if (is_key("pid", key, key_size) || is_key("tid", key, key_size))
		pm_number_text(*key == 'p' ? span->pid : span->tid, room->text);
	else if (is_key("host", key, key_size))
		text = pm_recording_host(recording);
	else
		text = is_key("file", key, key_size) ? recording->path : NULL;
	room->arg.text = text;
	room->arg.text_size = text ? strlen(text) : 0;
	return text ? &room->arg : NULL;
}

/* The same 64 bits, as of an address or an id, are one number with or without a sign. */
static unsigned int compare(long double number, const struct pm_condition *condition)
{
	long double other = condition->number;

	if (condition->is_range)
		return number < other ? LESS : number < condition->limit ? SAME : GREATER;
	if (number == other || (number * other < 0 && fabsl(number - other) == 0x1p64L))
		return SAME;
	return number < other ? LESS : GREATER;
}

static bool holds(const struct pm_condition *condition, const struct pm_span_arg *arg)
{
	char room[PM_NUMBER_SIZE];
	long double number;
	const char *text;
	size_t size;

	if (!arg->text && condition->is_number)
		return condition->accepts & compare(arg->value, condition);
	text = pm_arg_text(arg, room, &size);
	if ((is_ordering(condition) || condition->is_range) && parse_number(text, size, &number))
		return condition->accepts & compare(number, condition);
	return !is_ordering(condition) &&
	       !!pm_name_match(condition->text, text, size) == (condition->accepts == SAME);
}

static uint64_t time_of(const struct pm_selector_time *time, const struct pm_recording *recording)
{
	return pm_add(time->ns, time->is_relative ? recording->reader->first_time : 0);
}

bool pm_selector_has_name(const struct pm_selector *selector, const char *name, size_t size)
{
	for (size_t i = 0; i < selector->nr_names; i++)
		if (pm_name_match(selector->names[i].text, name, size) >=
		    (selector->names[i].is_literal ? PM_MATCH_EXACT : PM_MATCH_LOOSE))
			return true;
	return !selector->nr_names;
}

bool pm_selector_matches(const struct pm_selector *selector, const struct pm_recording *recording,
			 const struct pm_span *span)
{
	for (size_t i = 0; i < selector->nr_conditions; i++) {
		const struct pm_condition *condition = &selector->conditions[i];
		struct pm_value room;
		const struct pm_span_arg *arg =
			pm_span_value(recording, span, condition->key, condition->key_size, &room);

		if (!arg || !holds(condition, arg))
			return false;
	}
	return span->begin_time >= time_of(&selector->since, recording) &&
	       (!selector->until.is_set || span->begin_time < time_of(&selector->until, recording));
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
