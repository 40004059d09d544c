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
	char letter;
	enum perfmark_kind kind;
	bool has_number;
	bool has_track;
} forms[] = {
	{ 'B', PERFMARK_KIND_BEGIN, false, false },
	{ 'E', PERFMARK_KIND_END, false, false },
	{ 'I', PERFMARK_KIND_INSTANT, false, false },
	{ 'N', PERFMARK_KIND_INSTANT, false, true },
	{ 'C', PERFMARK_KIND_COUNTER, true, false },
	{ 'S', PERFMARK_KIND_ASYNC_BEGIN, true, false },
	{ 'F', PERFMARK_KIND_ASYNC_END, true, false },
	{ 'G', PERFMARK_KIND_ASYNC_BEGIN, true, true },
	{ 'H', PERFMARK_KIND_ASYNC_END, true, true },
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

/* A name may hold bars, so this takes the last number. Returns the bar before it, or NULL. */
static const char *find_number(const char *at, const char *end, uint64_t limit, uint64_t *number)
{
	const char *bar;

	while ((bar = memrchr(at, '|', end - at)) && !parse_number(bar + 1, end, limit, number))
		end = bar;
	return bar;
}

/* [at, end) is what follows the letter and its bar. */
static void parse_form(struct perfmark_mark *mark, const struct form *form, const char *at,
		       const char *end)
{
	bool is_counter = form->kind == PERFMARK_KIND_COUNTER;
	const char *bar = memchr(at, '|', end - at);
	uint64_t pid, number = 0;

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
		end = find_number(at, end, is_counter ? INT64_MAX : UINT64_MAX, &number);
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
	mark->value = is_counter ? (int64_t)number : 0;
	mark->id = is_counter ? 0 : number;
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
