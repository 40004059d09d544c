// SPDX-License-Identifier: MIT
#include <math.h>

#include "base/grid.h"
#include "cli/ui/recording.h"
#include "cli/ui/selector.h"
#include "words.h"

static const char help[] =
	"Usage: perfmark diff OLD NEW [--span NAME] [--fail-above PERCENT] [OPTION...]\n"
	"Say which spans became slower or faster between two recordings, and why.\n"
	"\n"
	"      --fail-above P%    exit with 1 if a span has become slower by more than that\n"
	"      --format FMT       text, or json for one object a line\n"
	"\n"
	SELECTOR_MATCH_HELP
	"Here --longer-than takes only a time, since p99 is compared in any case.\n"
	"\n"
	"Example:\n"
	"  perfmark diff before.data after.data --span request --fail-above 10%\n";

static const char *const verdicts[] = { "too_few", "same", "slower", "faster" };
static const char *const measures[] = { "typical", "p99", "mean" };

struct job {
	/* The new recording follows it. */
	struct pm_recording old;
	struct pm_selector selector;
	struct pm_explain explain;
	/* 0 for none. */
	double limit;
	bool json;
};

static void take_limit(const struct cli_option *option, const char *text)
{
	char *end;
	double percent = strtod(text, &end);

	if (end == text || (*end && strcmp(end, "%")) || !(percent >= 0 && percent <= 1e6))
		cli_usage_error("--fail-above takes a percentage such as 10%%, not '%s'", text);
	*(double *)option->context = 1 + percent / 100;
}

static void parse_options(int argc, char **argv, struct job *job)
{
	const struct cli_option input = { .context = &job->old }, options[] = {
		{ "format", .json = &job->json },
		{ "fail-above", .take = take_limit, .context = &job->limit },
		SELECTOR_MATCH_OPTIONS(&job->selector),
		{}
	};
	bool has_options = true;
	int count = 0;

	while (optind < argc) {
		if (has_options)
			cli_take_options(argc, argv, options, help);
		has_options &= strcmp(argv[optind - 1], "--") != 0;
		if (optind < argc && count++ < 2)
			recording_take_path(&input, argv[optind]);
		optind += optind < argc;
	}
	if (count != 2)
		cli_usage_error("name two recordings, the old one first");
	if (job->selector.percentile)
		cli_usage_error("--longer-than takes a time here; p99 is compared in any case");
}

static uint64_t count_of(const struct pm_subject *subject, enum pm_side side)
{
	return subject->durations[side].histogram.count;
}

static void print_json(const struct pm_subject *subject)
{
	static const char *const keys[][3] = {
		{ "old_spans", "old_p50_ns", "old_p99_ns" }, { "new_spans", "new_p50_ns", "new_p99_ns" },
	};
	const struct pm_change *change = &subject->change;
	struct out *out = &out_stdout;

	json_begin_line(out);
	json_text(out, "span", subject->entry.key, subject->entry.key_size);
	for (int side = 0; side < PM_NR_SIDES; side++) {
		json_u64(out, keys[side][0], count_of(subject, side));
		for (int i = 1; i <= 2; i++) {
			if (count_of(subject, side))
				json_u64(out, keys[side][i],
					 histogram_percentile(&subject->durations[side].histogram,
							      i == 1 ? 500 : 990));
			else
				json_str(out, keys[side][i], NULL);
		}
	}
	json_str(out, "verdict", verdicts[change->verdict]);
	if (change->verdict != PM_TOO_FEW) {
		json_str(out, "measure", measures[change->measure]);
		json_rounded(out, "ratio", change->ratio);
		json_rounded(out, "ratio_low", change->low);
		json_rounded(out, "ratio_high", change->high);
	}
	json_end_line(out);
	if (subject->is_wanted)
		causes_print_json(subject, true);
}

static struct short_text format_change(double ratio)
{
	struct short_text text;

	if (ratio >= 10)
		snprintf(text.text, sizeof(text.text), "x%.0f", ratio);
	else
		snprintf(text.text, sizeof(text.text), "%+.0f%%", round(100 * ratio - 100) + 0.0);
	return text;
}

static void add_row(struct grid *grid, const struct pm_subject *subject)
{
	const struct pm_change *change = &subject->change;

	grid_add_text(grid, subject->entry.key, subject->entry.key_size, ESCAPE_TERMINAL);
	grid_addf(grid, "%" PRIu64 "/%" PRIu64, count_of(subject, PM_BASE), count_of(subject, PM_CHOSEN));
	for (int i = 0; i < 2 * PM_NR_SIDES; i++) {
		const struct histogram *histogram = &subject->durations[i % 2].histogram;

		grid_add(grid, histogram->count ?
				format_duration(histogram_percentile(histogram, i < 2 ? 500 : 990)).text : "-");
	}
	if (!count_of(subject, PM_BASE) || !count_of(subject, PM_CHOSEN))
		grid_add(grid, count_of(subject, PM_BASE) ? "gone" : "new");
	else if (change->verdict == PM_TOO_FEW)
		grid_add(grid, "too few to tell");
	else
		grid_addf(grid, "%s: %s %s (%s to %s)", verdicts[change->verdict],
			  measures[change->measure], format_change(change->ratio).text,
			  format_change(change->low).text, format_change(change->high).text);
}

static void print_text(struct pm_subject *const *subjects)
{
	struct screen screen = { .out = &out_stdout, .width = SIZE_MAX };
	struct grid grid = { .text_columns = 1 << 6 };

	grid_add(&grid, "SPAN", "OLD/NEW", "OLD P50", "NEW P50", "OLD P99", "NEW P99",
		 "VERDICT (99% CONFIDENCE)");
	grid_end_headings(&grid);
	for (size_t i = 0; subjects[i]; i++)
		add_row(&grid, subjects[i]);
	grid_print(&grid, &screen);
	for (const struct pm_subject *subject; (subject = *subjects); subjects++) {
		if (!subject->is_wanted)
			continue;
		out_char(&out_stdout, '\n');
		out_text(&out_stdout, subject->entry.key, subject->entry.key_size);
		out_printf(&out_stdout, " spans now take %s on average, against %s before.\n",
			   format_extra(pm_durations_mean(&subject->durations[PM_CHOSEN])).text,
			   format_extra(pm_durations_mean(&subject->durations[PM_BASE])).text);
		causes_print(subject);
	}
}

static double time_changed(const struct pm_subject *subject)
{
	return fabs(pm_durations_mean(&subject->durations[PM_CHOSEN]) -
		    pm_durations_mean(&subject->durations[PM_BASE])) *
	       (double)count_of(subject, PM_CHOSEN) * subject->is_wanted;
}

/* Those that have changed come first, by how much time that makes in all. */
static int by_change(const void *a, const void *b)
{
	double one = time_changed(*(struct pm_subject *const *)a);
	double other = time_changed(*(struct pm_subject *const *)b);

	return one != other ? (one < other) - (one > other) : pm_dict_by_key(a, b);
}

/* A limit that no span could be held to must not pass in silence. */
static int conclude(const struct job *job, struct pm_subject *const *subjects)
{
	uint64_t nr_cut_off = 0, nr_judged = 0;
	int status = 0;

	if (subjects[0]->is_wanted)
		causes_advise(&job->explain, subjects[0], &job->old);
	pm_for_each_recording(each, &job->old)
		status |= spans_report(each);
	for (const struct pm_subject *subject; (subject = *subjects); subjects++) {
		nr_cut_off += subject->nr_cut_off;
		nr_judged += subject->change.verdict != PM_TOO_FEW;
		if (job->limit && pm_change_exceeds(&subject->change, job->limit))
			status = cli_error("%.200s has become slower by more than %g%%: %s %s",
					   subject->entry.key, 100 * job->limit - 100,
					   measures[subject->change.measure],
					   format_change(subject->change.ratio).text);
	}
	if (nr_cut_off)
		cli_note("%" PRIu64 " span%s left out for lack of a begin or an end", nr_cut_off,
			 cli_plural(nr_cut_off));
	if (!nr_judged && job->limit)
		return cli_error("--fail-above cannot be checked: no span has %d calls in both recordings",
				 PM_LEAST_SPANS);
	if (!nr_judged)
		cli_note("a verdict needs %d spans of a name in both recordings", PM_LEAST_SPANS);
	return status;
}

static int run(struct job *job)
{
	struct pm_subject **subjects PM_FREE = NULL;
	int status = selector_choose(&job->selector, &job->old);
	int err = status ? 0 : pm_explain_count(&job->explain, &job->old);
	bool has_changed = false;
	size_t count = 0;

	subjects = (void *)pm_dict_sorted(&job->explain.subjects, pm_dict_by_key);
	if (status || err || !subjects)
		return status ?: recording_failed(&job->old, err ?: -ENOMEM);
	for (size_t i = 0; subjects[i]; i++) {
		struct pm_subject *subject = subjects[i];

		subject->change = pm_change_of(&subject->durations[PM_BASE],
					       &subject->durations[PM_CHOSEN]);
		subject->is_wanted = subject->change.verdict > PM_SAME;
		has_changed |= subject->is_wanted;
		if (count_of(subject, PM_BASE) || count_of(subject, PM_CHOSEN))
			subjects[count++] = subject;
	}
	subjects[count] = NULL;
	if (!count)
		return cli_error("neither recording has a whole span to compare");
	qsort(subjects, count, sizeof(void *), by_change);
	if (has_changed && causes_find(&job->explain, &job->old))
		return EXIT_FAILURE;
	for (size_t i = 0; job->json && i < count; i++)
		print_json(subjects[i]);
	if (!job->json)
		print_text(subjects);
	out_flush(&out_stdout);
	return conclude(job, subjects);
}

int cmd_diff(int argc, char **argv)
{
	struct job job = { .explain = { .selector = &job.selector, .is_diff = true } };
	int status;

	parse_options(argc, argv, &job);
	status = recording_open_all(&job.old, PM_PASS_READ);
	if (!status)
		status = run(&job);
	pm_explain_clear(&job.explain);
	pm_selector_clear(&job.selector);
	pm_recording_close(&job.old);
	return status;
}
