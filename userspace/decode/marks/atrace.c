// SPDX-License-Identifier: MIT
/*
 * The text that Android's tracing calls, and many programs since, write to
 * trace_marker:
 *
 *	B|pid|name	E[|pid[|name]]			C|pid|name|value
 *	I|pid|name	S|pid|name|cookie		F|pid|name|cookie
 *	N|pid|track|name	G|pid|track|name|cookie	H|pid|track[|name]|cookie
 *
 * More fields, such as a category, may follow a number. The pid is passed over: the
 * module knows better who wrote the mark.
 */
#include "types.h"

static const struct form {
	enum perfmark_kind kind;
	char letter;
	bool has_number;
	bool has_track;
} forms[] = {
	{ PERFMARK_KIND_BEGIN, 'B', false, false },
	{ PERFMARK_KIND_END, 'E', false, false },
	{ PERFMARK_KIND_INSTANT, 'I', false, false },
	{ PERFMARK_KIND_INSTANT, 'N', false, true },
	{ PERFMARK_KIND_COUNTER, 'C', true, false },
	{ PERFMARK_KIND_ASYNC_BEGIN, 'S', true, false },
	{ PERFMARK_KIND_ASYNC_END, 'F', true, false },
	{ PERFMARK_KIND_ASYNC_BEGIN, 'G', true, true },
	{ PERFMARK_KIND_ASYNC_END, 'H', true, true },
};

/* All of [at, end) as a decimal number; a negative one in two's complement. */
static bool parse_number(const char *at, const char *end, uint64_t limit, uint64_t *number)
{
	bool negative = at < end && *at == '-';
	uint64_t value = 0;

	at += negative;
	if (at == end)
		return false;
	for (; at < end; at++)
		if (*at < '0' || *at > '9' || __builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *at - '0', &value))
			return false;
	*number = negative ? -value : value;
	return value <= (negative ? 1ULL << 63 : limit);
}

/* The text is terminated, though perhaps not at @end. */
static bool parse_fraction(const char *at, const char *end, struct perfmark_mark *mark)
{
	char *after;
	double value = strtod_l(at, &after, pm_c_locale());

	/* An integer that is too large would lose digits. */
	if (after != end || at + strspn(at, "0123456789+-.eE") != end ||
	    at + strspn(at, "0123456789+-") == end)
		return false;
	pm_mark_set_fraction(mark, value);
	return true;
}

static bool parse_value(const char *at, const char *end, bool is_counter, struct perfmark_mark *mark)
{
	uint64_t number;

	if (!parse_number(at, end, is_counter ? INT64_MAX : UINT64_MAX, &number))
		return is_counter && parse_fraction(at, end, mark);
	mark->value = is_counter ? (int64_t)number : 0;
	mark->real = (double)mark->value;
	mark->id = is_counter ? 0 : number;
	return true;
}

/* A name may hold bars, so this takes the last number. Returns the bar before it, or NULL. */
static const char *find_number(const char *at, const char *end, bool is_counter,
			       struct perfmark_mark *mark)
{
	const char *bar;

	while ((bar = memrchr(at, '|', end - at)) && !parse_value(bar + 1, end, is_counter, mark))
		end = bar;
	return bar;
}

/* [at, end) is what follows the letter and its bar. */
static void parse_form(struct perfmark_mark *mark, const struct form *form, const char *at,
		       const char *end)
{
	const char *bar = memchr(at, '|', end - at);
	uint64_t pid;

	if (!parse_number(at, bar ?: end, INT32_MAX, &pid))
		return;
	if (form->kind == PERFMARK_KIND_END) {
		mark->kind = form->kind;
		return;
	}
	if (!bar)
		return;
	at = bar + 1;
	if (form->has_number)
		end = find_number(at, end, form->kind == PERFMARK_KIND_COUNTER, mark);
	if (!end)
		return;
	if (form->has_track) {
		bar = memchr(at, '|', end - at);
		if (!bar && form->kind != PERFMARK_KIND_ASYNC_END)
			return;
		mark->track = at;
		mark->track_size = (bar ?: end) - at;
		at = bar ? bar + 1 : at;
	}
	mark->kind = form->kind;
	mark->name = at;
	mark->name_size = end - at;
}

void pm_atrace_parse(struct perfmark_mark *mark)
{
	const char *text = mark->text;
	size_t size = mark->text_size;

	while (size && (text[size - 1] == '\n' || text[size - 1] == '\r'))
		size--;
	if (!size || (size > 1 && text[1] != '|'))
		return;
	if (size <= 2) {
		if (text[0] == 'E')
			mark->kind = PERFMARK_KIND_END;
		return;
	}
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++)
		if (forms[i].letter == text[0])
			parse_form(mark, &forms[i], text + 2, text + size);
}
