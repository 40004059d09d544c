// SPDX-License-Identifier: MIT
/* Where in a line its stamp is. */
#include <ctype.h>
#include <strings.h>

#include "stamp.h"

/* A date further into the line than this is part of the message. */
#define MAX_PREFIX 120

/* The likelier first. Case does not matter. */
static const char *const usual_keys[] = {
	"@timestamp", "timestamp", "__REALTIME_TIMESTAMP", "timeUnixNano", "time_ns",
	"timestamp_ns", "ts_ns", "time_us", "timestamp_us", "ts_us", "time_ms", "timestamp_ms",
	"ts_ms", "timeMillis", "time", "ts", "@t", "t", "asctime", "datetime", "date", "$date",
	"created", "epoch",
};

/* The best stamp so far. A lower rank is better. */
struct search {
	const char *key;
	unsigned int forms;
	unsigned int rank;
	struct pm_stamp *stamp;
};

#define NOT_FOUND (~0U)
#define ANY_KEY ARRAY_SIZE(usual_keys)

static void offer(struct search *search, const struct pm_stamp *stamp, unsigned int rank)
{
	if (search->forms & 1U << stamp->form && rank < search->rank) {
		*search->stamp = *stamp;
		search->rank = rank;
	}
}

static bool key_is(const char *key, size_t size, const char *name)
{
	return !strncasecmp(key, name, size) && !name[size];
}

static unsigned int rank_of_key(const struct search *search, const char *key, size_t size)
{
	if (search->key)
		return key_is(key, size, search->key) ? 0 : NOT_FOUND;
	for (size_t i = 0; i < ARRAY_SIZE(usual_keys); i++)
		if (key_is(key, size, usual_keys[i]))
			return i;
	return ANY_KEY;
}

/* "time" may be a duration, so a value that could be a wall time wins under any usual key. */
static void offer_value(struct search *search, const char *value, unsigned int rank, bool is_nested)
{
	struct pm_stamp stamp;
	bool is_doubtful;

	value += *value == '"';
	if (pm_stamp_scan_date(value, &stamp))
		is_doubtful = stamp.form == PM_STAMP_TIME_OF_DAY;
	else if (rank != ANY_KEY && pm_stamp_scan_number(value, &stamp))
		is_doubtful = stamp.whole < 100000000;
	else
		return;
	offer(search, &stamp, rank + (ANY_KEY + 1) * (is_nested + 2 * is_doubtful));
}

static const char *end_of_string(const char *quote)
{
	const char *at = quote + 1;

	while (*at && *at != '"')
		at += *at == '\\' && at[1] ? 2 : 1;
	return at;
}

/* It need not be valid JSON: a line that was cut off still has its stamp. */
static void search_json(struct search *search, const char *at)
{
	for (int depth = 0; *at; at++) {
		const char *key = at + 1, *value;
		unsigned int rank;

		depth += (*at == '{') - (*at == '}');
		if (*at != '"')
			continue;
		at = end_of_string(at);
		if (!*at)
			return;
		value = at + 1 + strspn(at + 1, " \t");
		if (*value++ != ':')
			continue;
		rank = rank_of_key(search, key, at - key);
		if (rank != NOT_FOUND)
			offer_value(search, value + strspn(value, " \t"), rank, depth > 1);
	}
}

static void search_pairs(struct search *search, const char *at)
{
	while (*at) {
		size_t size = strcspn(at, "= \t");
		unsigned int rank = at[size] == '=' ? rank_of_key(search, at, size) : NOT_FOUND;

		if (rank < ANY_KEY)
			offer_value(search, at + size + 1, rank, false);
		at += strcspn(at, " \t");
		at += strspn(at, " \t");
	}
}

/* Past colours, a priority such as "<6>", and opening brackets and quotes. */
static const char *skip_decoration(const char *at)
{
	for (;;) {
		size_t digits = *at == '<' ? strspn(at + 1, "0123456789") : 0;

		if (at[0] == '\033' && at[1] == '[') {
			at += 2 + strspn(at + 2, "0123456789;");
			at += *at == 'm';
		} else if (digits && digits <= 3 && at[digits + 1] == '>') {
			at += digits + 2;
		} else if (*at && strchr("[(<\"'| \t", *at)) {
			at++;
		} else {
			return at;
		}
	}
}

/* "PRIORITY,SEQUENCE,MICROSECONDS,FLAGS;" */
static bool scan_kmsg(const char *at, struct pm_stamp *stamp)
{
	for (int field = 0; field < 2; field++) {
		size_t digits = strspn(at, "0123456789");

		if (!digits || at[digits] != ',')
			return false;
		at += digits + 1;
	}
	at = pm_stamp_scan_number(at, stamp);
	if (!at || at[0] != ',' || !at[1] || !strchr("-c+", at[1]) ||
	    (at[2] != ';' && at[2] != ','))
		return false;
	stamp->form = PM_STAMP_KERNEL;
	stamp->unit_ns = NSEC_PER_USEC;
	return true;
}

/* The kernel pads its seconds to five places, and has not been up for thirty years. */
static bool is_dmesg(const char *line, const char *start, const char *end,
		     const struct pm_stamp *stamp)
{
	while (start > line && start[-1] == ' ')
		start--;
	return start > line && start[-1] == '[' && *end == ']' && end - start >= 12 &&
	       stamp->resolution == NSEC_PER_USEC && stamp->whole < 1000000000;
}

static void search_start(struct search *search, const char *line, const char *start)
{
	struct pm_stamp stamp;
	const char *end;

	if (scan_kmsg(start, &stamp) || pm_stamp_scan_date(start, &stamp)) {
		offer(search, &stamp, stamp.form);
		return;
	}
	end = pm_stamp_scan_number(start, &stamp);
	if (!end)
		return;
	if (is_dmesg(line, start, end, &stamp)) {
		stamp.form = PM_STAMP_KERNEL;
		stamp.unit_ns = NSEC_PER_SEC;
	}
	offer(search, &stamp, stamp.form);
}

static void search_later(struct search *search, const char *start)
{
	struct pm_stamp stamp;

	for (const char *at = start + 1; at[-1] && *at && at - start < MAX_PREFIX; at++) {
		bool follows_colour = at[-1] == 'm' && isdigit((unsigned char)*at);

		if (!isalnum((unsigned char)*at) ||
		    (isalnum((unsigned char)at[-1]) && !follows_colour) ||
		    !pm_stamp_scan_date(at, &stamp) || stamp.form != PM_STAMP_DATE)
			continue;
		stamp.form = PM_STAMP_LATER_DATE;
		offer(search, &stamp, stamp.form);
		return;
	}
}

bool pm_stamp_find(const char *line, const char *key, unsigned int forms, struct pm_stamp *stamp)
{
	struct search search = { key, forms, NOT_FOUND, stamp };
	const char *start = skip_decoration(line);

	if (*start == '{')
		search_json(&search, start);
	else if (key || start[strcspn(start, "= \t")] == '=')
		search_pairs(&search, start);
	else
		search_start(&search, line, start);
	if (key || *start == '{' || (search.rank != NOT_FOUND && stamp->form < PM_STAMP_LATER_DATE))
		return search.rank != NOT_FOUND;
	/* What is indented goes on from the line above, whatever dates it mentions. */
	if (forms & 1U << PM_STAMP_LATER_DATE && *line != '\t' && strncmp(line, "  ", 2))
		search_later(&search, start);
	return search.rank != NOT_FOUND;
}
