// SPDX-License-Identifier: MIT
/*
 * The text that Android's tracing calls, and many programs since, write to
 * trace_marker:
 *
 *	B|pid|name	E[|pid[|name]]		C|pid|name|value
 *	I|pid|name	S|pid|name|cookie	F|pid|name|cookie
 *
 * The pid is passed over: the module knows better who wrote the mark.
 */
#include "types.h"

static const struct form {
	char letter;
	enum perfmark_kind kind;
	bool ends_in_number;
} forms[] = {
	{ 'B', PERFMARK_KIND_BEGIN, false },
	{ 'E', PERFMARK_KIND_END, false },
	{ 'I', PERFMARK_KIND_INSTANT, false },
	{ 'C', PERFMARK_KIND_COUNTER, true },
	{ 'S', PERFMARK_KIND_ASYNC_BEGIN, true },
	{ 'F', PERFMARK_KIND_ASYNC_END, true },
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
	if (form->ends_in_number) {
		bar = memrchr(at, '|', end - at);
		if (!bar ||
		    !parse_number(bar + 1, end, is_counter ? INT64_MAX : UINT64_MAX, &number))
			return;
		end = bar;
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
