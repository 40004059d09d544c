// SPDX-License-Identifier: MIT
/* The reference parsers of the well-known types. */
#include <linux/perfmark_record.h>
#include <perfmark/types.h>

#include "types.h"

struct parser {
	perfmark_parser *parse;
	void *context;
};

static void take_name(struct perfmark_mark *mark, struct pm_bytes *payload, size_t size)
{
	mark->name = pm_take(payload, size);
	mark->name_size = size;
}

static void parse_text(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	mark->text = (const char *)payload->at;
	mark->text_size = payload->left - 1;
	if (!payload->left || mark->text[mark->text_size])
		payload->overrun = true;
	else if (!(mark->flags & PERFMARK_IS_TRUNCATED) && pm_may_be_atrace(mark->text))
		pm_atrace_parse(mark);
}

static void parse_begin(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	struct perfmark_span_begin begin;

	pm_take_copy(payload, &begin, sizeof(begin));
	mark->id = begin.id;
	mark->depth = begin.depth;
	take_name(mark, payload, payload->left);
}

static void parse_end(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	struct perfmark_span_end end;

	pm_take_copy(payload, &end, sizeof(end));
	mark->id = end.id;
	if (payload->left >= sizeof(uint32_t))
		mark->value = pm_take_u32(payload);
}

static void take_key(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	struct perfmark_span_arg arg;

	pm_take_copy(payload, &arg, sizeof(arg));
	mark->id = arg.id;
	take_name(mark, payload, arg.key_size);
}

static void parse_arg_int(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	take_key(mark, payload);
	mark->value = (int64_t)pm_take_u64(payload);
}

static void parse_arg_str(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	take_key(mark, payload);
	mark->text = (const char *)payload->at;
	mark->text_size = payload->left;
}

static void parse_async(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	mark->id = pm_take_u64(payload);
	take_name(mark, payload, payload->left);
}

static void parse_nothing(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	(void)mark;
	(void)payload;
}

static void parse_counter(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	mark->value = (int64_t)pm_take_u64(payload);
	mark->real = (double)mark->value;
	take_name(mark, payload, payload->left);
}

static void parse_fraction(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	double value;

	pm_take_copy(payload, &value, sizeof(value));
	if (!payload->overrun)
		pm_mark_set_fraction(mark, value);
	take_name(mark, payload, payload->left);
}

static void parse_layout(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	mark->text = (const char *)payload->at;
	mark->text_size = payload->left ? strnlen(mark->text, payload->left) : 0;
}

/* A sound one has become text by now. */
static void parse_format(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	(void)mark;
	payload->overrun = true;
}

static void parse_clock_reading(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	pm_take(payload, sizeof(struct perfmark_clock_reading));
	take_name(mark, payload, payload->left);
}

static void parse_track_span(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	struct perfmark_track_span_head span;

	pm_take_copy(payload, &span, sizeof(span));
	mark->begin = span.begin;
	mark->end = span.end;
	mark->clock = pm_take(payload, span.clock_size);
	mark->clock_size = span.clock_size;
	mark->track = pm_take(payload, span.track_size);
	mark->track_size = span.track_size;
	take_name(mark, payload, payload->left);
	payload->overrun |= span.end < span.begin;
}

/* A program can write these types too, but cannot claim the module as their source. */
static void take_from_module(struct perfmark_mark *mark, struct pm_bytes *payload, size_t size)
{
	pm_take(payload, size);
	payload->overrun |= mark->source != PERFMARK_SOURCE_MODULE;
}

static void parse_snapshot(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	take_from_module(mark, payload, sizeof(struct perfmark_snapshot));
}

static void parse_sleep(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	take_from_module(mark, payload, sizeof(struct perfmark_sleep));
}

static void parse_wake(struct perfmark_mark *mark, struct pm_bytes *payload)
{
	take_from_module(mark, payload, sizeof(struct perfmark_wake));
}

/* A parser refuses a payload by leaving it overrun. */
static const struct {
	enum perfmark_kind kind;
	void (*parse)(struct perfmark_mark *mark, struct pm_bytes *payload);
} well_known[PERFMARK_TYPE_APPLICATION] = {
	[PERFMARK_TYPE_TEXT] = { PERFMARK_KIND_TEXT, parse_text },
	[PERFMARK_TYPE_BEGIN] = { PERFMARK_KIND_BEGIN, parse_begin },
	[PERFMARK_TYPE_END] = { PERFMARK_KIND_END, parse_end },
	[PERFMARK_TYPE_ARG_INT] = { PERFMARK_KIND_ARG_INT, parse_arg_int },
	[PERFMARK_TYPE_ARG_STR] = { PERFMARK_KIND_ARG_STR, parse_arg_str },
	[PERFMARK_TYPE_ASYNC_BEGIN] = { PERFMARK_KIND_ASYNC_BEGIN, parse_async },
	[PERFMARK_TYPE_ASYNC_END] = { PERFMARK_KIND_ASYNC_END, parse_async },
	[PERFMARK_TYPE_ASYNC_ENTER] = { PERFMARK_KIND_ASYNC_ENTER, parse_async },
	[PERFMARK_TYPE_ASYNC_LEAVE] = { PERFMARK_KIND_ASYNC_LEAVE, parse_nothing },
	[PERFMARK_TYPE_COUNTER] = { PERFMARK_KIND_COUNTER, parse_counter },
	[PERFMARK_TYPE_CLOCK_READING] = { PERFMARK_KIND_CLOCK_READING, parse_clock_reading },
	[PERFMARK_TYPE_TRACK_SPAN] = { PERFMARK_KIND_TRACK_SPAN, parse_track_span },
	[PERFMARK_TYPE_FORMAT] = { PERFMARK_KIND_TEXT, parse_format },
	[PERFMARK_TYPE_FRACTION] = { PERFMARK_KIND_COUNTER, parse_fraction },
	[PERFMARK_TYPE_LAYOUT] = { PERFMARK_KIND_LAYOUT, parse_layout },
	[PERFMARK_TYPE_SNAPSHOT] = { PERFMARK_KIND_SNAPSHOT, parse_snapshot },
	[PERFMARK_TYPE_SLEEP] = { PERFMARK_KIND_SLEEP, parse_sleep },
	[PERFMARK_TYPE_WAKE] = { PERFMARK_KIND_WAKE, parse_wake },
};

const char *perfmark_kind_name(uint32_t kind)
{
	static const char *const names[] = {
		[PERFMARK_KIND_DATA] = "data",
		[PERFMARK_KIND_RECORD] = "record",
		[PERFMARK_KIND_LAYOUT] = "layout",
		[PERFMARK_KIND_TEXT] = "text",
		[PERFMARK_KIND_BEGIN] = "begin",
		[PERFMARK_KIND_END] = "end",
		[PERFMARK_KIND_ARG_INT] = "arg_int",
		[PERFMARK_KIND_ARG_STR] = "arg_str",
		[PERFMARK_KIND_ASYNC_BEGIN] = "async_begin",
		[PERFMARK_KIND_ASYNC_END] = "async_end",
		[PERFMARK_KIND_ASYNC_ENTER] = "async_enter",
		[PERFMARK_KIND_ASYNC_LEAVE] = "async_leave",
		[PERFMARK_KIND_COUNTER] = "counter",
		[PERFMARK_KIND_INSTANT] = "instant",
		[PERFMARK_KIND_SNAPSHOT] = "snapshot",
		[PERFMARK_KIND_SLEEP] = "sleep",
		[PERFMARK_KIND_WAKE] = "wake",
		[PERFMARK_KIND_CLOCK_READING] = "clock_reading",
		[PERFMARK_KIND_TRACK_SPAN] = "track_span",
	};

	return kind < ARRAY_SIZE(names) ? names[kind] : NULL;
}

static void clear_meaning(struct perfmark_mark *mark)
{
	memset((char *)mark + offsetof(struct perfmark_mark, kind), 0,
	       sizeof(*mark) - offsetof(struct perfmark_mark, kind));
}

/* Returns false if a parser refused it. */
static bool run_parser(struct perfmark_mark *mark, const struct pm_table *parsers)
{
	struct pm_bytes payload = pm_bytes_of(mark->data, mark->size);

	if (mark->type >= ARRAY_SIZE(well_known)) {
		const struct parser *own = pm_table_get(parsers, mark->type);

		return !own || own->parse(mark, own->context) >= 0;
	}
	mark->kind = well_known[mark->type].kind;
	if (well_known[mark->type].parse)
		well_known[mark->type].parse(mark, &payload);
	return !payload.overrun;
}

void pm_mark_parse(struct perfmark_mark *mark, const struct pm_table *parsers)
{
	clear_meaning(mark);
	if (run_parser(mark, parsers))
		return;
	clear_meaning(mark);
	mark->flags |= PERFMARK_IS_MALFORMED;
}

int pm_parsers_add(struct pm_table *parsers, uint32_t type, perfmark_parser *parse, void *context)
{
	struct parser *parser;

	if (type < PERFMARK_TYPE_APPLICATION || !parse)
		return -EINVAL;
	if (pm_table_get(parsers, type))
		return -EEXIST;
	parser = pm_table_add(parsers, type, sizeof(*parser));
	if (!parser)
		return -ENOMEM;
	*parser = (struct parser){ parse, context };
	return 0;
}
