// SPDX-License-Identifier: MIT
/*
 * Usage: clock_check BRACKETS RECORDING
 *        clock_check BRACKETS CLOCK KEY < JSON
 *
 * Checks the marks of clock_marks against the readings around them: through the
 * library, for every clock and in both directions, or as a command printed them.
 * Prints one JSON object. A miss is an answer that, with its bound, excludes them.
 */
#include <err.h>
#include <inttypes.h>
#include <perfmark/correlator.h>
#include <perfmark/decode.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "clock_marks.h"

#define MAX_MARKS 100000

/* The bounds of the answers of one kind that were not ambiguous. */
struct tally {
	uint64_t *bounds;
	size_t count;
};

static struct bracket brackets[MAX_MARKS];
static struct perfmark_correlator *correlator;
static struct tally own, perf, any_cpu, back;
static size_t nr_marks, nr_misses, nr_ambiguous;

static void judge(struct tally *tally, const struct perfmark_instant *answer, int64_t low,
		  int64_t high)
{
	int64_t error = answer->error_ns;

	if ((answer->ns + error < low || answer->ns - error > high) && nr_misses++ < 5)
		warnx("mark %zu: %" PRId64 " +-%" PRId64 " is not from %" PRId64 " to %" PRId64,
		      nr_marks, answer->ns, error, low, high);
	if (answer->flags & PERFMARK_INSTANT_AMBIGUOUS) {
		nr_ambiguous++;
		return;
	}
	tally->bounds = tally->bounds ?: calloc(MAX_MARKS, NR_CLOCKS * sizeof(*tally->bounds));
	if (!tally->bounds)
		err(1, "calloc");
	tally->bounds[tally->count++] = error;
}

static struct perfmark_instant convert(int from, int to, int64_t ns, int cpu)
{
	const struct perfmark_instant *answer;

	if (perfmark_correlator_convert(correlator, from, to, ns, cpu, &answer))
		errx(1, "%s", perfmark_correlator_error(correlator));
	return *answer;
}

static void check_mark(const struct perfmark_mark *mark, const struct bracket *bracket)
{
	for (int i = 0; i < NR_CLOCKS; i++) {
		int64_t before = bracket->before[i], after = bracket->after[i];
		int clock = PERFMARK_CLOCK_RAW + i;
		struct perfmark_instant answer;

		answer = convert(PERFMARK_CLOCK_RAW, clock, mark->raw_ns, mark->cpu);
		judge(&own, &answer, before, after);
		/* A buffered mark's perf time is itself worked out, and no measurement. */
		if (!(mark->flags & PERFMARK_HAS_SCHED_NS))
			continue;
		answer = convert(PERFMARK_CLOCK_PERF, clock, mark->time_ns, mark->cpu);
		judge(&perf, &answer, before, after);
		answer = convert(PERFMARK_CLOCK_PERF, clock, mark->time_ns, PERFMARK_ANY_CPU);
		judge(&any_cpu, &answer, before, after);
		answer = convert(clock, PERFMARK_CLOCK_PERF, before, mark->cpu);
		judge(&back, &answer, INT64_MIN, mark->time_ns);
	}
}

static void check_recording(const char *path)
{
	struct perfmark_reader *reader = perfmark_reader_new();
	const struct perfmark_mark *mark;
	uint32_t index;

	correlator = perfmark_correlator_new();
	if (perfmark_correlator_load(correlator, path) || perfmark_reader_open(reader, path, 0))
		errx(1, "%s: %s", path, perfmark_correlator_error(correlator));
	while (perfmark_reader_next(reader, &mark) > 0) {
		if (mark->type != MARK_TYPE)
			continue;
		memcpy(&index, mark->data, sizeof(index));
		if (index != nr_marks || index >= MAX_MARKS)
			errx(1, "mark %u came in place of %zu", index, nr_marks);
		check_mark(mark, &brackets[index]);
		nr_marks++;
	}
}

static int64_t value_of(const char *line, const char *key)
{
	char pattern[32];

	snprintf(pattern, sizeof(pattern), "\"%s\":", key);
	line = strstr(line, pattern);
	if (!line)
		errx(1, "line %zu has no %s", nr_marks + 1, key);
	return strtoll(line + strlen(pattern), NULL, 10);
}

static void check_lines(const char *name, const char *key)
{
	int clock = perfmark_correlator_find(perfmark_correlator_new(), name) - PERFMARK_CLOCK_RAW;
	char line[1024];

	for (; clock >= 0 && nr_marks < MAX_MARKS && fgets(line, sizeof(line), stdin); nr_marks++) {
		struct perfmark_instant answer = {
			.ns = value_of(line, key),
			.error_ns = value_of(line, "error_ns"),
			.flags = strstr(line, "\"ambiguous\"") ? PERFMARK_INSTANT_AMBIGUOUS : 0,
		};

		judge(&own, &answer, brackets[nr_marks].before[clock],
		      brackets[nr_marks].after[clock]);
	}
}

static int compare(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void print_tally(const char *name, struct tally *tally)
{
	if (!tally->count)
		return;
	qsort(tally->bounds, tally->count, sizeof(*tally->bounds), compare);
	printf(",\"%s_median_ns\":%" PRIu64 ",\"%s_max_ns\":%" PRIu64, name,
	       tally->bounds[tally->count / 2], name, tally->bounds[tally->count - 1]);
}

int main(int argc, char **argv)
{
	FILE *file = argc == 3 || argc == 4 ? fopen(argv[1], "r") : NULL;

	if (!file || !fread(brackets, sizeof(*brackets), MAX_MARKS, file))
		errx(2, "usage: clock_check BRACKETS (RECORDING | CLOCK KEY)");
	fclose(file);
	if (argc == 3)
		check_recording(argv[2]);
	else
		check_lines(argv[2], argv[3]);
	printf("{\"marks\":%zu,\"misses\":%zu,\"ambiguous\":%zu", nr_marks, nr_misses,
	       nr_ambiguous);
	print_tally("own", &own);
	print_tally("perf", &perf);
	print_tally("any_cpu", &any_cpu);
	print_tally("back", &back);
	puts("}");
	return 0;
}
