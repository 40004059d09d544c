// SPDX-License-Identifier: MIT
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "cli/ui/progress.h"
#include "cli/ui/recording.h"
#include "walk.h"

#define FEW_SAMPLES 100
#define MAX_EXACT_IN_JSON (1LL << 53)

int walk_open(struct walk *walk)
{
	return recording_open(&walk->clocks, PM_SPANS_READ | PM_READ_REWINDABLE);
}

int walk_failed(const struct walk *walk, int err)
{
	const char *cause = perfmark_reader_error(walk->clocks.reader);

	progress_clear();
	return cli_error("%s: %s", recording_name(walk->clocks.path),
			 *cause && !walk->clocks.damage ? cause : strerror(-err));
}

static int begin_pass(struct walk *walk, unsigned int flags)
{
	int err = walk->needs_rewind ? pm_reader_rewind(walk->clocks.reader, flags) : 0;

	walk->needs_rewind = true;
	walk->clocks.damage = 0;
	return err;
}

static bool next_item(struct walk *walk, struct pm_item *item, const char *what)
{
	walk->clocks.activity = what;
	return pm_recording_next(&walk->clocks, item);
}

static int end_pass(const struct walk *walk, int err)
{
	progress_clear();
	return err && err != -ECANCELED ? walk_failed(walk, err) : 0;
}

int walk_spans(struct walk *walk, struct pm_spans *spans, const char *what)
{
	int err = begin_pass(walk, PM_SPANS_READ);
	struct pm_item item;

	if (err)
		return walk_failed(walk, err);
	pm_spans_start(spans, walk->clocks.reader);
	while (next_item(walk, &item, what) && !pm_spans_take(spans, &item))
		walk->has_track_spans |= item.mark && item.mark->kind == PERFMARK_KIND_TRACK_SPAN;
	return end_pass(walk, pm_spans_finish(spans));
}

int walk_fit_clocks(struct walk *walk)
{
	struct pm_recording *clocks = &walk->clocks;
	int err;

	if (clocks->correlator)
		return 0;
	clocks->has_been_read = walk->needs_rewind;
	walk->needs_rewind = true;
	err = pm_recording_fit_clocks(clocks);
	return err ? walk_failed(walk, err) : 0;
}

int walk_track_spans(struct walk *walk, int clock, track_span_handler *handler, void *context)
{
	const struct pm_clock_view view = { .clock = clock };
	struct perfmark_instant ends[2];
	uint64_t nr_unplaced = 0;
	struct pm_item item;
	int err;

	if (!walk->has_track_spans)
		return 0;
	if (walk_fit_clocks(walk))
		return EXIT_FAILURE;
	err = begin_pass(walk, PM_SPANS_READ);
	while (!err && next_item(walk, &item, "reading tracks")) {
		if (!item.mark || item.mark->kind != PERFMARK_KIND_TRACK_SPAN)
			continue;
		if (pm_clocks_track_span(walk->clocks.correlator, &item, view, ends))
			nr_unplaced++;
		else
			err = handler(item.mark, ends[0].ns, ends[1].ns, context);
	}
	progress_clear();
	if (nr_unplaced)
		cli_warn("%" PRIu64 " span%s on tracks left out: %s", nr_unplaced,
			 cli_plural(nr_unplaced),
			 perfmark_correlator_error(walk->clocks.correlator));
	return end_pass(walk, err);
}

int walk_report(struct walk *walk, const struct pm_spans *spans)
{
	if (spans->nr_evicted)
		cli_warn("%" PRIu64 " span%s cut off early: over %d deep, or over %d MB open",
			 spans->nr_evicted, cli_plural(spans->nr_evicted), PM_SPANS_MAX_DEPTH,
			 PM_SPANS_BUDGET >> 20);
	if (spans->nr_dropped_args)
		cli_warn("%" PRIu64 " argument%s dropped: a span keeps %d", spans->nr_dropped_args,
			 cli_plural(spans->nr_dropped_args), PM_SPAN_MAX_ARGS);
	return recording_report(&walk->clocks);
}

void walk_advise_on_samples(const struct pm_spans *spans, uint64_t count)
{
	if (!pm_roles_have(&spans->sleeps.roles, PM_ROLE_PROFILE))
		cli_note("the recording has no CPU samples; perfmark record takes them");
	else if (count < FEW_SAMPLES)
		cli_note(
			"only %u CPU sample%s, too few to trust; record for longer, sample faster (-F 20000) or choose more spans%s",
			(unsigned int)count, cli_plural(count),
			pm_roles_have_sleeps(&spans->sleeps.roles) ?
				"" :
				"; if they wait, record with --sleep");
}

void json_span_args(struct out *out, const struct pm_span_arg *args)
{
	for (const struct pm_span_arg *arg = args; arg; arg = arg->next) {
		json_text_key(out, arg->key, arg->key_size);
		if (arg->text) {
			json_text(out, NULL, arg->text, arg->text_size);
		} else if (arg->value >= -MAX_EXACT_IN_JSON && arg->value <= MAX_EXACT_IN_JSON) {
			json_i64(out, NULL, arg->value);
		} else {
			json_key(out, NULL);
			out_printf(out, "\"%" PRId64 "\"", arg->value);
		}
	}
}
