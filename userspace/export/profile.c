// SPDX-License-Identifier: MIT
/* A profile: the weights of equal stacks added up, each under the spans that it was in. */
#include <stdlib.h>

#include "export.h"

/* Beyond this the sums so far are handed over. */
#define BUDGET (48 << 20)

struct line {
	struct pm_dict_entry entry;
	uint64_t weight;
};

struct profile {
	struct pm_export *export;
	struct strbuf root;
	struct pm_dict lines;
};

static void add_span_frames(struct strbuf *root, const struct pm_span_thread *thread)
{
	const struct pm_span *around[PM_SPANS_MAX_DEPTH];
	size_t count = 0;

	if (thread->entered)
		pm_frames_add(root, thread->entered->name, thread->entered->name_size);
	for (const struct pm_span *span = thread->top; span; span = span->parent)
		around[count++] = span;
	while (count--)
		pm_frames_add(root, around[count]->name, around[count]->name_size);
}

static int add(struct profile *profile, struct pm_stack_note note,
	       const struct pm_span_thread *thread, const struct pm_record *sample)
{
	struct pm_export *export = profile->export;
	struct strbuf *root = &profile->root;
	bool is_in_span = thread && (thread->top || thread->entered);

	root->size = 0;
	if (export->by_thread || (!sample && !is_in_span)) {
		const char *name = pm_recording_thread_name(export->pass.recording, note.tid);

		name = *name ? name : "[unknown]";
		pm_frames_add(root, name, strlen(name));
		if (export->by_thread)
			strbuf_addf(root, "-%d", note.tid);
	}
	if (is_in_span)
		add_span_frames(root, thread);
	return pm_stacks_add(&export->stacks, note, root, sample);
}

static int take_item(void *context, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	struct profile *profile = context;
	struct pm_export *export = profile->export;
	struct pm_stack_note note = { .tid = item->record->tid, .weight = 1 };

	if (!pm_export_is_sample(export, item) ||
	    !pm_selector_wants(&export->selector, &export->pass.spans, thread))
		return 0;
	if (export->kinds & PM_EXPORT_SLEEP)
		note.weight = pm_sample_ns(item->record);
	else if (export->event)
		note.weight = item->mark ? item->mark->weight : item->record->sample.period;
	if (!note.weight && export->kinds & PM_EXPORT_SLEEP)
		return pm_fail(&export->pass.recording->error, -EDOM,
			       "samples of %s stand for no length of time, so sleeps cannot be added to them; record with -F",
			       item->record->event->name);
	export->nr_samples++;
	return add(profile, note, thread, item->record);
}

/* Beside the CPU's samples, preemption makes the widths add up to the time that passed. */
static int take_wait(void *context, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	struct profile *profile = context;
	struct pm_export *export = profile->export;
	const struct pm_spans *spans = &export->pass.spans;
	struct pm_stack_note note = {
		.tid = wait->tid,
		.weight = pm_wait_ns(wait),
		.leaf = pm_wait_leaf(wait),
	};

	if (!(export->kinds & PM_EXPORT_SLEEP) ||
	    (wait->state == PERFMARK_SLEEP_PREEMPTED && wait->flags & PERFMARK_WAIT_DERIVED &&
	     !(export->kinds & PM_EXPORT_CPU)))
		return 0;
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		return spans->chosen ? 0 : add(profile, note, NULL, NULL);
	note.weight = pm_selector_wanted_ns(&export->selector, spans, thread, wait);
	return note.weight ? add(profile, note, thread, spans->sleeps.stack) : 0;
}

static int hand_over(struct profile *profile)
{
	struct line **lines = (struct line **)pm_dict_sorted(&profile->lines, pm_dict_by_key);
	struct pm_export *export = profile->export;

	if (!lines)
		return -ENOMEM;
	pm_recording_progress(export->pass.recording, NULL, 0);
	for (size_t i = 0; lines[i]; i++)
		export->format->stack(export->out, lines[i]->entry.key, lines[i]->entry.key_size,
				      lines[i]->weight);
	free(lines);
	pm_dict_clear(&profile->lines, NULL);
	return export->out->error;
}

static int add_line(void *context, const struct pm_stack_note *note, const struct strbuf *frames)
{
	struct profile *profile = context;
	struct line *line = pm_dict_get(&profile->lines, 0, frames->at, frames->size) ?:
			    pm_dict_add(&profile->lines, 0, frames->at, frames->size, sizeof(*line));

	if (!line)
		return -ENOMEM;
	line->weight = pm_add(line->weight, note->weight);
	return profile->lines.bytes < BUDGET ? 0 : hand_over(profile);
}

int pm_export_profile(struct pm_export *export)
{
	struct profile profile = { .export = export };
	struct pm_consumer consumer = { .item = take_item, .wait = take_wait, .context = &profile };
	int err;

	pm_pass_add(&export->pass, &consumer);
	err = pm_pass_run(&export->pass, "reading");
	if (!err)
		err = pm_stacks_resolve(&export->stacks, add_line, &profile);
	if (!err)
		err = hand_over(&profile);
	pm_dict_clear(&profile.lines, NULL);
	free(profile.root.at);
	return err;
}
