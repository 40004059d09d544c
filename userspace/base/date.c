// SPDX-License-Identifier: MIT
#include "date.h"

#define DIGITS "0123456789"
#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define DIRECTIVES "YymbBaAdeHIMSFTsfLNpzZi[_*%"
/* No zone is one minute east. */
#define AMBIGUOUS 1

static const char *const months[] = {
	"January", "February", "March", "April", "May", "June", "July", "August", "September",
	"October", "November", "December", NULL
};

static const char *const weekdays[] = {
	"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", NULL
};

/* The abbreviations of the time zone database, and Java's commonest others, by their offsets. */
static const struct {
	int minutes_east;
	const char *names;
} zones[] = {
	{ -660, " SST " }, { -600, " HST " }, { -540, " AKST HDT " }, { -480, " PST AKDT " },
	{ -420, " MST PDT " }, { -360, " MDT " }, { -300, " EST CDT COT " }, { -240, " EDT " },
	{ -210, " NST " }, { -180, " ADT ART BRT " }, { -150, " NDT " }, { 0, " WET " },
	{ 60, " CET MET BST WAT WEST " }, { 120, " CEST MEST EET CAT SAST " },
	{ 180, " EEST MSK EAT IDT TRT " }, { 300, " PKT " }, { 420, " WIB ICT " },
	{ 480, " AWST HKT WITA SGT MYT PHT " }, { 540, " JST KST WIT " }, { 570, " ACST " },
	{ 600, " AEST ChST " }, { 630, " ACDT " }, { 660, " AEDT " }, { 720, " NZST " },
	{ 780, " NZDT " }, { AMBIGUOUS, " AST CST IST " },
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool scan_text(const char **text, const char *wanted)
{
	size_t length = strlen(wanted);

	if (strncasecmp(*text, wanted, length))
		return false;
	*text += length;
	return true;
}

static bool scan_word(const char **text, const char *word)
{
	const char *at = *text;

	if (!scan_text(&at, word) || isalnum((unsigned char)*at))
		return false;
	*text = at;
	return true;
}

/* Locales and word processors write no-break spaces: in UTF-8, wide or narrow, or in Latin-1. */
static const char *skip_blanks(const char *text)
{
	do
		text += strspn(text, " \t\xa0");
	while (!isascii(*text) && (scan_text(&text, "\u00a0") || scan_text(&text, "\u202f")));
	return text;
}

static bool scan_digits(const char **text, int least, int most, int *number)
{
	int count = 0;

	for (*number = 0; count < most && is_digit(**text); count++)
		*number = *number * 10 + *(*text)++ - '0';
	return count >= least;
}

/* Takes one of @names, or three or more of its first letters. */
static bool scan_name(const char **text, const char *const *names, int *index)
{
	size_t length = 0;

	while (isalpha((unsigned char)(*text)[length]))
		length++;
	for (*index = 0; length >= 3 && names[*index]; (*index)++) {
		if (!strncasecmp(*text, names[*index], length)) {
			*text += length;
			return true;
		}
	}
	return false;
}

static bool scan_decimals(const char **text, struct pm_date *date)
{
	const char *start = *text;

	for (; is_digit(**text); (*text)++) {
		if (date->resolution == 1)
			continue;
		date->resolution /= 10;
		date->fraction += (**text - '0') * date->resolution;
	}
	return *text > start;
}

/* Takes a count of the units of which a second has 10^@places. It may lack its leading zeros. */
static bool scan_count(const char **text, int places, struct pm_date *date)
{
	int count;

	if (!scan_digits(text, 1, places, &count))
		return false;
	for (date->resolution = NSEC_PER_SEC; places--;)
		date->resolution /= 10;
	date->fraction = count * date->resolution;
	return true;
}

/* Takes the fraction of a second that may follow the seconds of a time. */
static void scan_fraction(const char **text, struct pm_date *date)
{
	char mark = **text;
	size_t count = mark && strchr(".,:", mark) ? strspn(*text + 1, DIGITS) : 0;

	if (!count)
		return;
	/* Unless three, six or nine digits follow, a comma or a colon may begin the next field. */
	if (count % 3 && ((mark == ',' && (*text)[count + 1] == ',') ||
			  (mark == ':' && (count > 3 || strspn(*text + count + 1, ":.")))))
		return;
	(*text)++;
	if (mark == ':' && count < 3)
		scan_count(text, 3, date);
	else
		scan_decimals(text, date);
}

/* Takes what follows the first digit of "1.766653091123e+09". */
static bool scan_scientific(const char **text, struct pm_date *date)
{
	const char *digit = *text + (**text == '.'), *end = digit + strspn(digit, DIGITS);
	const char *at = end;
	int exponent;

	if (date->whole > 9 || !(scan_text(&at, "e+") || scan_text(&at, "e")) ||
	    !scan_digits(&at, 1, 3, &exponent) || exponent > 18)
		return false;
	while (exponent--)
		date->whole = date->whole * 10 + (digit < end ? *digit++ - '0' : 0);
	scan_decimals(&digit, date);
	*text = at;
	return true;
}

static bool scan_number(const char **text, bool with_fraction, struct pm_date *date)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	const char *start = *text, *after;
	int64_t ns = 1;

	for (date->is_number = true; is_digit(**text); (*text)++)
		if (__builtin_mul_overflow(date->whole, 10, &date->whole) ||
		    __builtin_add_overflow(date->whole, **text - '0', &date->whole))
			return false;
	if (*text == start || !with_fraction || scan_scientific(text, date))
		return *text > start;
	/* Before the last column of a table, or another, a comma is no decimal comma. */
	after = **text == ',' ? *text + 1 + strspn(*text + 1, DIGITS) : "";
	if (**text == '.' || (*after && strchr(" \t;:|])\"", *after)))
		scan_fraction(text, date);
	for (size_t i = 0; i < ARRAY_SIZE(units) && !date->unit_ns; i++, ns *= 1000)
		if (scan_word(text, units[i]))
			date->unit_ns = ns;
	return true;
}

static bool scan_half_of_day(const char **text, struct tm *tm)
{
	const char *at = skip_blanks(*text);
	bool is_late = scan_word(&at, "PM");

	if (!(is_late || scan_word(&at, "AM")) || !tm->tm_hour || tm->tm_hour > 12)
		return false;
	tm->tm_hour = tm->tm_hour % 12 + 12 * is_late;
	*text = at;
	return true;
}

/* Returns the length of the offset that @text begins with, or 0. Its hours have @least digits. */
static size_t scan_offset(const char *text, int least, int *seconds_east)
{
	const char *at = text + 1;
	int hours, minutes = 0;
	bool has_colon;

	if ((*text != '+' && *text != '-') || !scan_digits(&at, least, 2, &hours))
		return 0;
	has_colon = at[0] == ':' && is_digit(at[1]);
	at += has_colon;
	if ((is_digit(*at) && !scan_digits(&at, 2, 2, &minutes)) || isalnum((unsigned char)*at) ||
	    (*at == '.' && is_digit(at[1])) || hours > 14 || minutes > 59 ||
	    (!has_colon && minutes % 15))
		return 0;
	*seconds_east = (*text == '-' ? -60 : 60) * (hours * 60 + minutes);
	return at - text;
}

/* Returns the length of the zone's name that @text begins with, or 0. */
static size_t scan_zone_name(const char *text, struct pm_date *date)
{
	size_t length = strspn(text, LETTERS DIGITS "/_");
	char word[sizeof(date->zone_name) + 2] = " ";

	if (length >= sizeof(date->zone_name) || !isupper((unsigned char)*text))
		return 0;
	memcpy(date->zone_name, text, length);
	if (memchr(text, '/', length)) {
		date->zone = PM_ZONE_UNSETTLED;
		return length;
	}
	*(char *)mempcpy(word + 1, text, length) = ' ';
	for (size_t i = 0; i < ARRAY_SIZE(zones); i++) {
		if (!strstr(zones[i].names, word))
			continue;
		date->zone = zones[i].minutes_east == AMBIGUOUS ? PM_ZONE_UNSETTLED : PM_ZONE_NAME;
		date->seconds_east = zones[i].minutes_east * 60;
		return length;
	}
	return 0;
}

static bool scan_zone(const char **text, struct pm_date *date)
{
	const char *at = skip_blanks(*text);
	bool is_apart = at > *text;
	size_t length = scan_offset(at, 2, &date->seconds_east);

	if (length) {
		date->zone = is_apart && length == 3 ? PM_ZONE_HOURS : PM_ZONE_CERTAIN;
	} else if (scan_word(&at, "UTC") || scan_word(&at, "GMT")) {
		date->zone = PM_ZONE_CERTAIN;
		length = scan_offset(at, 1, &date->seconds_east);
	} else if (scan_word(&at, "Z")) {
		date->zone = is_apart ? PM_ZONE_NAME : PM_ZONE_CERTAIN;
	} else {
		length = scan_zone_name(at, date);
	}
	if (date->zone)
		*text = at + length;
	return date->zone;
}

/* Takes what parts two fields: blanks and up to three marks, or the T of ISO 8601. */
static bool scan_separator(const char **text)
{
	const char *start = *text;

	if (scan_text(text, "T"))
		return true;
	*text = skip_blanks(*text);
	for (int i = 0; i < 3 && ispunct((unsigned char)**text); i++)
		*text = skip_blanks(*text + 1);
	return *text > start;
}

/* @set is what follows the "%[" of a pattern. */
static bool scan_set(const char **text, const char *set)
{
	bool is_inverse = *set == '^';
	size_t size = strcspn(set += is_inverse, "]");
	const char *start = *text;

	while (**text && !memchr(set, **text, size) == is_inverse)
		(*text)++;
	return *text > start;
}

/* One step of a pattern. */
struct directive {
	/* It is NUL where the pattern has plain text, or ends too soon. */
	char letter;
	/* What is between the percent sign and the letter: a width, "-" or ":". */
	char flag;
	const char *set;
	const char *rest;
};

static struct directive read_directive(const char *pattern)
{
	struct directive step = { .rest = pattern + 1 };

	if (*pattern != '%')
		return step;
	if (is_digit(*step.rest) || *step.rest == '-' || *step.rest == ':')
		step.flag = *step.rest++;
	step.letter = *step.rest;
	step.set = step.rest + 1;
	if (step.letter == '[')
		step.rest = strchrnul(step.rest, ']');
	if (*step.rest)
		step.rest++;
	else
		step.letter = '\0';
	return step;
}

static bool begins_with(const char *pattern, const char *letters)
{
	char letter = read_directive(pattern).letter;

	return letter && strchr(letters, letter);
}

/* Takes a number from @low to @high. Unless @is_padded, it may lack its leading zero. */
static bool scan_field(const char **text, bool is_padded, int low, int high, int *field)
{
	return scan_digits(text, 1 + is_padded, 2, field) && *field >= low && *field <= high;
}

static bool scan_year(const char **text, int digits, struct pm_date *date)
{
	int year;

	date->has_year = scan_digits(text, digits, digits, &year);
	date->tm.tm_year = digits == 4 ? year - 1900 : year < 69 ? year + 100 : year;
	return date->has_year;
}

static bool scan_month(const char **text, bool is_padded, struct tm *tm)
{
	bool is_found = scan_field(text, is_padded, 1, 12, &tm->tm_mon);

	tm->tm_mon--;
	return is_found;
}

static bool scan_directive(const char **text, struct directive step, struct pm_date *date)
{
	/* A leading zero may be left out only where something else ends the number. */
	bool is_padded = begins_with(step.rest, "YymdHMSFT");
	/* The pattern may say for itself what follows the seconds. */
	bool has_fraction = !begins_with(step.rest, "fLN*") &&
			    !(*step.rest && *step.rest != ' ' && begins_with(step.rest + 1, "fLNi*"));
	struct tm *tm = &date->tm;
	int places = step.letter == 'L' ? 3 : 9;

	switch (step.letter) {
	case 'Y':
	case 'y':
		return scan_year(text, step.letter == 'Y' ? 4 : 2, date);
	case 'm':
		return scan_month(text, is_padded, tm);
	case 'b':
	case 'B':
		return scan_name(text, months, &tm->tm_mon);
	case 'a':
	case 'A':
		return scan_name(text, weekdays, &tm->tm_wday);
	case 'F':
		if (!scan_year(text, 4, date) || !scan_text(text, "-") ||
		    !scan_month(text, false, tm) || !scan_text(text, "-"))
			return false;
		__attribute__((fallthrough));
	case 'd':
	case 'e':
		date->has_day = true;
		return scan_field(text, is_padded, 1, 31, &tm->tm_mday);
	case 'H':
	case 'I':
		return scan_field(text, is_padded, 0, 23, &tm->tm_hour);
	case 'M':
		date->resolution = 60 * NSEC_PER_SEC;
		return scan_field(text, step.flag != '-', 0, 59, &tm->tm_min);
	case 'T':
		if (!scan_field(text, false, 0, 23, &tm->tm_hour) || !scan_text(text, ":") ||
		    !scan_field(text, step.flag != '-', 0, 59, &tm->tm_min) || !scan_text(text, ":"))
			return false;
		__attribute__((fallthrough));
	case 'S':
		date->resolution = NSEC_PER_SEC;
		if (!scan_field(text, step.flag != '-', 0, 60, &tm->tm_sec))
			return false;
		if (has_fraction)
			scan_fraction(text, date);
		return true;
	case 's':
		return scan_number(text, has_fraction, date);
	case 'f':
		return scan_decimals(text, date);
	case 'L':
	case 'N':
		return scan_count(text, is_digit(step.flag) ? step.flag - '0' : places, date);
	case 'p':
		return scan_half_of_day(text, tm);
	case 'z':
	case 'Z':
		if (!scan_zone(text, date))
			return false;
		if (date->zone != PM_ZONE_UNSETTLED)
			date->zone = PM_ZONE_CERTAIN;
		return true;
	case 'i':
		return scan_set(text, DIGITS);
	case '[':
		return scan_set(text, step.set);
	case '_':
		return scan_separator(text);
	default:
		return step.letter == '%' && scan_text(text, "%");
	}
}

static bool is_inside_number(const char *start, const char *at)
{
	return at > start && is_digit(at[-1]) && is_digit(*at);
}

static bool is_in_calendar(const struct pm_date *date)
{
	static const int days[] = { 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
	int day = date->tm.tm_mday;

	return day <= days[date->tm.tm_mon] &&
	       !(date->has_year && date->tm.tm_mon == 1 && day == 29 &&
		 !__isleap(date->tm.tm_year + 1900));
}

/* Matches *@pattern up to its end or its next "%*". The text that may be read begins at @start. */
static const char *scan_part(const char *start, const char *text, const char **pattern,
			     struct pm_date *date)
{
	char last = '\0';

	while (**pattern && !begins_with(*pattern, "*")) {
		struct directive step = read_directive(*pattern);

		last = step.letter;
		/* After a point, digits are decimals however many there are. */
		if ((last == 'L' || last == 'N') && text > start && text[-1] == '.')
			step.letter = 'f';
		/* "%s%N" is one number, whose size tells its unit. */
		if (last == 's' && begins_with(step.rest, "fLN"))
			step.rest = read_directive(step.rest).rest;
		if (**pattern == '%') {
			if (!scan_directive(&text, step, date))
				return NULL;
		} else if (**pattern == ' ') {
			text = skip_blanks(text);
			if (is_inside_number(start, text))
				return NULL;
		} else if (*text++ != **pattern) {
			return NULL;
		}
		*pattern = step.rest;
	}
	if (is_inside_number(start, text) || !is_in_calendar(date))
		return NULL;
	if (!**pattern && last && strchr("MSTfLNp", last) && !date->is_number && !date->zone) {
		scan_half_of_day(&text, &date->tm);
		scan_zone(&text, date);
	}
	return text;
}

const char *pm_date_scan(const char *text, const char *pattern, struct pm_date *date)
{
	const char *at;

	*date = (struct pm_date){ .resolution = NSEC_PER_SEC };
	at = scan_part(text, text, &pattern, date);
	/* Each "%*" takes as little as it can, and never takes more later, which bounds the time. */
	while (at && *pattern) {
		const char *part = read_directive(pattern).rest, *from = at;
		const struct pm_date so_far = *date;

		do {
			*date = so_far;
			pattern = part;
			at = is_inside_number(text, from) ? NULL :
							    scan_part(text, from, &pattern, date);
		} while (!at && *from++);
	}
	return at;
}

static bool has_directive(const char *pattern, const char *letters)
{
	while (*pattern && !begins_with(pattern, letters))
		pattern = read_directive(pattern).rest;
	return *pattern;
}

const char *pm_date_check_pattern(const char *pattern)
{
	bool has_day = has_directive(pattern, "Fde");

	for (const char *at = pattern; *at; at = read_directive(at).rest)
		if (*at == '%' && !begins_with(at, DIRECTIVES))
			return "has an unknown directive";
	if (has_directive(pattern, "s"))
		return has_directive(pattern, "FTYymbBdeHIMSp") ? "has both %s and a date" : NULL;
	if (!has_directive(pattern, "T") &&
	    !(has_directive(pattern, "HI") && has_directive(pattern, "M")))
		return "needs %T, or %H and %M, or %s";
	if (has_day != has_directive(pattern, "FmbB") || (has_directive(pattern, "Yy") && !has_day))
		return "needs both a month and a day, or no date at all";
	return NULL;
}
