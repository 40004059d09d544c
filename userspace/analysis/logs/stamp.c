// SPDX-License-Identifier: MIT
#include <math.h>

#include "stamp.h"

/* A time further into the line than this is part of the message, unless it has a key. */
#define MAX_PREFIX 200
/* A number in the middle of a line is a time since 1970 only if it is this near the recording. */
#define NEAR_NS (366.0 * 86400 * NSEC_PER_SEC)
/* No pid, status or duration is as large. */
#define LARGE 100000000

#define TELLING PM_SPELLING_TELLING
#define UNORDERED PM_SPELLING_UNORDERED

/* The first that fits is taken. The directives are those of --log-format. */
static const struct pm_spelling spellings[] = {
	{ PM_DATE_YEAR_FIRST, 0 },
	{ "%Y%[-/.]%m%[-/.]%d%_%H%[-.]%M%[-.]%S", 0 },		/* Db2, Unreal */
	{ "%F time=%T", 0 },					/* after date= */
	{ "%F%_%H:%M", 0 },
	{ "%Y%m%d%_%-T", 0 },
	{ "%Y%m%d%_%H%M%S", 0 },				/* ISO 8601's basic form */
	{ "%Y%m%d%H%M%S", 0 },
	{ "[%d/%b/%Y%_%T", TELLING },				/* access logs, Django */
	{ "%i:%[CMSX] %d %b %Y %T", TELLING },			/* Redis */
	{ "%d%_%b%_%Y%_%T", 0 },				/* Tomcat, PHP, mail */
	{ "%d-%b-%y%_%T", 0 },
	{ "%d%_%b%_%T", 0 },
	{ "%Y%_%b%_%d%_%T", 0 },				/* Boost */
	{ "%b%_%d%_%Y%_%T", 0 },				/* java.util.logging */
	{ "%a %b %d %T %Y", 0 },				/* ctime(), Apache, dmesg -T */
	{ "%a %b %d %T %z %Y", 0 },				/* date, Java's Date */
	{ "%a %b %d %T %p %z %Y", 0 },
	{ "%b%_%d%_%T", 0 },					/* syslog, journalctl */
	{ "%[IWEFD]%Y%m%d %T", 0 },				/* glog */
	{ "%[IWEFD]%m%d %T", 0 },				/* older glog, klog */
	{ "%m%d/%H%M%S.%f", 0 },				/* Chromium */
	{ "%T", 0 },						/* strace, tcpdump, logback */
	{ "%H:%M %p", 0 },					/* zerolog */
	{ "[ %s] %[^ :] kernel:", PM_SPELLING_MONO },		/* journalctl -o short-monotonic */
	{ "[ %s] %[^ :] %[^ []%[[]%i]:", PM_SPELLING_MONO },
	{ "[ %s %[<]", PM_SPELLING_SCHED },			/* dmesg -d */
	{ "[ %s]", PM_SPELLING_SCHED },				/* dmesg */
	{ "%i,%i,%s,%[-c+]%[;,]", PM_SPELLING_SCHED | PM_SPELLING_MICROSECONDS }, /* /dev/kmsg */
	{ "%s, \"nanoOfSecond\": %N", 0 },			/* Log4j 2 */
	{ "%s, \"nanos%[^:]: %N", 0 },				/* protobuf, Rust's SystemTime */
	{ "%s", 0 },
};

const struct pm_spelling pm_stamp_orders[] = {
	{ "%d%[-/.]%m%[-/.]%Y%_%T", UNORDERED },
	{ "%m%[-/.]%d%[-/.]%Y%_%T", UNORDERED },
	{ "%d%[-/.]%m%[-/.]%y%_%T", UNORDERED },
	{ "%m%[-/.]%d%[-/.]%y%_%T", UNORDERED },
	{ "%y%[-/.]%m%[-/.]%d%_%T", UNORDERED },		/* Spark */
	{ "%m%[-/.]%d%_%T", UNORDERED },			/* logcat */
	{ "%d%[-/.]%m%_%T", UNORDERED },
};

/* The likelier come first. Case does not matter. */
static const char *const usual_keys[] = {
	"@timestamp", "timestamp", "__REALTIME_TIMESTAMP", "timeUnixNano", "time_ns",
	"timestamp_ns", "ts_ns", "time_us", "timestamp_us", "ts_us", "time_ms", "timestamp_ms",
	"ts_ms", "timeMillis", "time", "ts", "@t", "t", "asctime", "datetime", "date", "$date",
	"created", "epoch", "epochSecond", "seconds", "secs_since_epoch",
};

/* Of a line's candidates the lowest rank wins. A usual key adds its place in the list. */
enum {
	RANK_MODEL,
	RANK_KEY,
	RANK_BARE = RANK_KEY + ARRAY_SIZE(usual_keys),
	RANK_OTHER_KEY,
	RANK_NESTED_KEY,
	RANK_WEAK = RANK_NESTED_KEY + ARRAY_SIZE(usual_keys) + 1,
	RANK_NONE = 2 * RANK_WEAK,
};

/* The way through one line. */
struct search {
	const struct pm_stamp_rules *rules;
	const char *line;
	bool is_indented;
	/* Of the text so far. A pid, "[tags]" and the "web-1 |" of a container are no words. */
	int nr_words;
	int nr_words_outside;
	bool is_in_word;
	bool has_text;
	bool has_keys;
	int depth;

	int nr_other_keys;
	int rank;
	struct pm_stamp *best;
};

int64_t pm_stamp_guess_unit(uint64_t whole, int64_t near_ns, double reach_ns)
{
	for (int64_t unit = NSEC_PER_SEC; unit; unit /= 1000)
		if (fabs((double)whole * (double)unit - (double)near_ns) <= reach_ns)
			return unit;
	return 0;
}

/* Whether a match of @stamp, which ends at @end, is more than a part of something else. */
static bool is_whole(const struct pm_stamp *stamp, const char *end)
{
	const struct pm_date *date = &stamp->date;
	const char *bracket;

	if (date->has_year)
		return date->tm.tm_year >= 0 && date->tm.tm_year < 2262 - 1900;
	if (!date->is_number)
		return date->has_day || *end != ':' || !isxdigit((unsigned char)end[1]) ||
		       date->resolution < NSEC_PER_SEC;
	/* The kernel pads its seconds to five places, and has not been up for thirty years. */
	if (*stamp->start == '[') {
		bracket = stamp->start + strcspn(stamp->start, "]<");
		return bracket - stamp->start > 12 && date->resolution == NSEC_PER_USEC &&
		       date->whole < 1000000000;
	}
	/* A hash, an address, a version and a date begin with a number too. */
	return stamp->spelling->flags ||
	       !(isalnum((unsigned char)*end) ||
		 (*end && strchr(date->whole < LARGE ? "./-:" : "./-", *end) &&
		  isdigit((unsigned char)end[1])));
}

static const char *scan_any(const char *text, const struct pm_spelling *list, size_t count,
			    struct pm_stamp *stamp)
{
	for (stamp->spelling = list; count--; stamp->spelling++) {
		const char *end = pm_date_scan(text, stamp->spelling->pattern, &stamp->date);

		if (end && is_whole(stamp, end))
			return end;
	}
	return NULL;
}

/* Returns the end of the stamp that @text begins with, or NULL. */
static const char *scan(const struct pm_stamp_rules *rules, const char *text,
			struct pm_stamp *stamp)
{
	stamp->start = text;
	if (rules->format.pattern) {
		stamp->spelling = &rules->format;
		return pm_date_scan(text, rules->format.pattern, &stamp->date);
	}
	return scan_any(text, spellings, ARRAY_SIZE(spellings), stamp) ?:
	       scan_any(text, rules->order ?: pm_stamp_orders, rules->order ? 1 : PM_NR_ORDERS,
			stamp);
}

static bool same_spelling(const struct pm_stamp *a, const struct pm_stamp *b)
{
	return a->spelling == b->spelling ||
	       a->spelling->flags & b->spelling->flags & (UNORDERED | PM_SPELLING_MONO);
}

bool pm_stamp_same_form(const struct pm_stamp *a, const struct pm_stamp *b)
{
	if (a->key[0] || b->key[0])
		return !strcmp(a->key, b->key) && a->is_nested == b->is_nested &&
		       a->is_weak == b->is_weak;
	return same_spelling(a, b) && a->is_weak == b->is_weak &&
	       (a->nr_words == b->nr_words || a->spelling->flags & TELLING);
}

/* Whether @stamp, which has not the form of @model, is a stamp all the same. It ends at @end. */
static bool is_admitted(const struct search *search, const struct pm_stamp *model,
			struct pm_stamp *stamp, const char *end)
{
	const struct pm_date *date = &stamp->date;
	bool leads = !stamp->nr_words && !search->is_indented;

	if (stamp->spelling->flags & PM_SPELLING_BOOT)
		return model->spelling->flags & PM_SPELLING_BOOT;
	if (stamp->spelling->flags & UNORDERED && !search->rules->order)
		return false;
	/* Several programs, or a program's several loggers, may write to one file. */
	if (stamp->spelling->flags & TELLING || (leads && date->has_day && !stamp->key[0]))
		return true;
	stamp->is_stray = true;
	if (stamp->key[0])
		return leads && !stamp->is_weak && !stamp->is_nested;
	/* The words before a stamp may vary in number, but a message follows it. */
	while (*end && isascii(*end) && !isalnum(*end))
		end++;
	return model->nr_words && !date->is_number && same_spelling(stamp, model) &&
	       date->resolution == model->date.resolution && *end;
}

static void offer(struct search *search, struct pm_stamp *stamp, int rank, const char *end)
{
	const struct pm_stamp *model = search->rules->model;

	if (!search->rules->is_wall && !stamp->date.is_number)
		return;
	/* A count may grow out of being weak. */
	if (model && model->is_weak && stamp->date.is_number)
		stamp->is_weak = true;
	if (model && pm_stamp_same_form(stamp, model))
		rank = RANK_MODEL;
	else if (model && !is_admitted(search, model, stamp, end))
		return;
	else if (stamp->is_weak)
		rank += RANK_WEAK;
	if (rank < search->rank) {
		*search->best = *stamp;
		search->rank = rank;
	}
}

static bool is_near(const struct pm_stamp_rules *rules, const struct pm_date *number)
{
	if (rules->is_wall)
		return pm_stamp_guess_unit(number->whole, rules->near_ns, NEAR_NS);
	return number->resolution <= NSEC_PER_MSEC &&
	       pm_stamp_guess_unit(number->whole, rules->near_ns, 0.9 * (double)rules->near_ns) ==
		       NSEC_PER_SEC;
}

/* Whether the time of day at @at is the end of an address, or of a date in an unknown spelling. */
static bool follows_number(const struct search *search, const char *at)
{
	const char *digit = at;

	while (digit > search->line && !isalnum((unsigned char)digit[-1]))
		digit--;
	if (!search->nr_words || digit == search->line || !isdigit((unsigned char)digit[-1]))
		return false;
	while (digit > search->line && isdigit((unsigned char)digit[-1]))
		digit--;
	return at[-1] == ':' || at - digit <= 6;
}

/* Returns the end of a stamp that is at @at and has no key, or NULL. */
static const char *try_bare(struct search *search, const char *at)
{
	const struct pm_stamp_rules *rules = search->rules;
	struct pm_stamp stamp = { .nr_words = search->nr_words };
	const char *end = scan(rules, at, &stamp);
	const struct pm_date *date = &stamp.date;

	if (!end || (!date->is_number && !date->has_day && follows_number(search, at)))
		return NULL;
	if (date->is_number && !stamp.spelling->flags && !is_near(rules, date)) {
		const struct pm_stamp *model = rules->model;

		/* Far from the recording, a number must begin its line or look like the model. */
		if (search->has_text && !(model && date->resolution == model->date.resolution &&
					  date->resolution < NSEC_PER_SEC))
			return NULL;
		stamp.is_weak = date->resolution == NSEC_PER_SEC && !date->unit_ns &&
				(rules->is_wall || (date->whole < LARGE && !rules->knows_unit));
	}
	offer(search, &stamp, RANK_BARE, end);
	/* A number may be a pid, which must be counted as one. */
	return date->is_number ? NULL : end;
}

static int rank_of_key(const struct search *search, const char *key)
{
	int base = search->depth > 1 ? RANK_NESTED_KEY : RANK_KEY;

	if (search->rules->key)
		return strcasecmp(key, search->rules->key) ? RANK_NONE : base;
	for (size_t i = 0; i < ARRAY_SIZE(usual_keys); i++)
		if (!strcasecmp(key, usual_keys[i]))
			return base + (int)i;
	return search->depth > 1 ? RANK_WEAK - 1 : RANK_OTHER_KEY;
}

static const char *skip_string(const char *quote)
{
	const char *at = quote + 1;

	while (*at && *at != '"')
		at += *at == '\\' && at[1] ? 2 : 1;
	return at + !!*at;
}

/* Returns where to go on after the value at @value, whose key has @size bytes. */
static const char *try_value(struct search *search, const char *key, size_t size, const char *value)
{
	const struct pm_stamp_rules *rules = search->rules;
	struct pm_stamp stamp = { .nr_words = search->nr_words, .is_nested = search->depth > 1 };
	const char *end = NULL;
	bool is_usual;
	int rank;

	search->has_keys = true;
	search->has_text = true;
	memcpy(stamp.key, key, pm_min(size, sizeof(stamp.key) - 1));
	rank = rank_of_key(search, stamp.key);
	is_usual = rank != RANK_OTHER_KEY && rank != RANK_WEAK - 1;
	if (rank != RANK_NONE && size &&
	    (is_usual || !rules->model || !strcmp(stamp.key, rules->model->key)))
		end = scan(rules, value + (*value == '"'), &stamp);
	if (end && (is_usual || stamp.date.has_day)) {
		search->nr_other_keys += rank == RANK_OTHER_KEY;
		/* "time" may be a duration, so a wall time wins under any other key. */
		stamp.is_weak = stamp.date.is_number ? stamp.date.whole < LARGE :
						       !stamp.date.has_day;
		offer(search, &stamp, rank, end);
	}
	return *value == '"' ? skip_string(value) : end ?: value;
}

/* It need not be valid JSON: a line that was cut off still has its stamp. */
static const char *step_in_json(struct search *search, const char *at)
{
	const char *end, *colon;

	search->depth += (*at == '{') - (*at == '}');
	if (*at != '"')
		return at + 1;
	end = skip_string(at);
	colon = end + strspn(end, " \t");
	if (*colon != ':')
		return end;
	return try_value(search, at + 1, end - at - 2, colon + 1 + strspn(colon + 1, " \t"));
}

static void count_words(struct search *search, const char *at)
{
	size_t digits = search->has_text ? 0 : strspn(at, "0123456789");

	if (*at == '[') {
		search->nr_words_outside = search->nr_words;
	} else if (*at == ']') {
		search->nr_words = search->nr_words_outside;
	} else if (*at == '|' && search->nr_words == 1 && isalpha((unsigned char)*search->line)) {
		search->nr_words = 0;
		search->has_text = false;
	} else if (isalnum((unsigned char)*at) && !search->is_in_word) {
		search->nr_words += !digits || !isblank((unsigned char)at[digits]);
		search->is_in_word = true;
		search->has_text = true;
	}
	if (isblank((unsigned char)*at) || *at == ']')
		search->is_in_word = false;
}

static const char *step_in_text(struct search *search, const char *at)
{
	bool is_free = at == search->line || !(isalnum((unsigned char)at[-1]) ||
					       (at[-1] == '.' && isdigit((unsigned char)*at)));
	const char *end = at;
	struct pm_date ignored;

	if (*at == '{' && at[1 + strspn(at + 1, " \t")] == '"')
		return step_in_json(search, at);
	if (at == search->line || isblank((unsigned char)at[-1]))
		end += strcspn(at, "= \t\"[{");
	if (end > at && *end == '=' && isalpha((unsigned char)at[*at == '@' || *at == '_']))
		return try_value(search, at, end - at, end + 1);
	if ((*at == '[' || (is_free && isalnum((unsigned char)*at))) && !search->rules->key &&
	    at - search->line < MAX_PREFIX && search->rank > RANK_BARE) {
		end = try_bare(search, at) ?: pm_date_scan(at, "%a%_", &ignored);
		if (end)
			return end;
	}
	if (!search->has_keys)
		count_words(search, at);
	return at + 1;
}

bool pm_stamp_find(const char *line, const struct pm_stamp_rules *rules, struct pm_stamp *stamp)
{
	struct search search = {
		.rules = rules,
		.is_indented = rules->is_wall && (*line == '\t' || !strncmp(line, "  ", 2)),
		.rank = RANK_NONE,
		.best = stamp,
	};
	const char *at;

	if (rules->format.pattern && !rules->key) {
		*stamp = (struct pm_stamp){};
		return scan(rules, line, stamp);
	}
	/* syslog's priority, such as "<6>", is no part of the text. */
	search.line = pm_date_scan(line, "<%i>", &stamp->date) ?: line;
	at = search.line;
	/* What is indented goes on from the line above, whatever dates it mentions. */
	while (*at && search.rank != RANK_MODEL && search.rank != RANK_BARE &&
	       !(search.is_indented && search.nr_words && !search.has_keys))
		at = search.depth ? step_in_json(&search, at) : step_in_text(&search, at);
	stamp->has_rival = search.rank == RANK_OTHER_KEY && search.nr_other_keys > 1;
	return search.rank != RANK_NONE;
}
