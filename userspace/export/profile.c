// SPDX-License-Identifier: MIT
/*
 * A profile: the weights of equal stacks added up, each under the spans that it was in.
 *
 * With labels, nothing is added up. A span may get its arguments after its samples, so the frames
 * then begin with two that are taken off again: the thread, and the serials of the spans.
 */
#include "analysis/balance.h"
#include "export.h"

/* Beyond this the sums so far are handed over. */
#define BUDGET (48 << 20)

static const char throttled[] = "[throttled]";

struct line {
	struct pm_dict_entry entry;
	uint64_t weight;
};

struct profile {
	struct pm_export *export;
	struct strbuf root;
	/* All weights are nanoseconds; and a span's stacks add up to its time. */
	bool is_in_ns, adds_up;
	/* By serial, where the arguments of each span that has a sample go when it ends. */
	struct pm_table labels;
	bool has_samples;
	double unit_ns;
	struct pm_dict balances;
};

static void add_span_frames(struct strbuf *root, const struct pm_span_thread *thread)
{
	const struct pm_span *around[PM_SPANS_MAX_DEPTH + 2];
	size_t count = 0;

	pm_for_each_span(span, thread)
		around[count++] = span;
	while (count--)
		pm_frames_add(root, around[count]->name, around[count]->name_size);
}

static bool is_in_span(const struct pm_span_thread *thread)
{
	return thread && pm_thread_next_span(thread, NULL);
}

/* A wait that has neither a stack nor a span would say nothing without its thread. */
static void make_root(struct profile *profile, int32_t tid, const struct pm_span_thread *thread,
		      bool stands_alone)
{
	struct pm_export *export = profile->export;
	struct strbuf *root = &profile->root;

	root->size = 0;
	if (export->format->sample) {
		const char *name = pm_recording_thread_name(export->pass.recording, tid);

		pm_frames_add(root, name, strlen(name));
		strbuf_add(root, ";", 1);
		pm_for_each_span(span, thread)
			if (pm_table_get(&profile->labels, span->serial) ||
			    pm_table_add(&profile->labels, span->serial, sizeof(void *)))
				strbuf_addf(root, " %" PRIu64, span->serial);
			else
				root->error = -ENOMEM;
	}
	if (export->by_thread || (!stands_alone && !is_in_span(thread))) {
		const char *name = pm_recording_thread_name(export->pass.recording, tid);

		name = *name ? name : "[unknown]";
		pm_frames_add(root, name, strlen(name));
		if (export->by_thread)
			strbuf_addf(root, "-%d", tid);
	}
	if (is_in_span(thread))
		add_span_frames(root, thread);
}

static int add(struct profile *profile, struct pm_stack_note note,
	       const struct pm_span_thread *thread, const struct pm_record *sample)
{
	make_root(profile, note.tid, thread, sample || note.leaf == throttled);
	return profile->root.error ?:
	       pm_stacks_add(&profile->export->stacks, note, &profile->root, sample);
}

/* That of the root that has just been made, or NULL. */
static struct pm_balance *balance_of(struct profile *profile, const struct pm_span_thread *thread)
{
	if (!profile->export->pass.spans.wants_running || !is_in_span(thread))
		return NULL;
	return pm_balance_get(&profile->balances, profile->root.at, profile->root.size);
}

static int take_running(void *context, const struct pm_span_thread *thread, uint64_t ns)
{
	struct profile *profile = context;
	struct pm_export *export = profile->export;
	struct pm_balance *balance;

	if (!pm_selector_wants(&export->selector, &export->pass.spans, thread))
		return 0;
	make_root(profile, thread->tid, thread, false);
	balance = balance_of(profile, thread);
	if (balance)
		balance->running_ns = pm_add(balance->running_ns, ns);
	return 0;
}

/* Outside spans, the CPU's stacks alone are what perf report shows, which has no throttles. */
static int take_item(void *context, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	struct profile *profile = context;
	struct pm_export *export = profile->export;
	struct pm_stack_note note = { .tid = item->record->tid };
	bool is_sample = pm_samples_have(&export->samples, item);
	struct pm_balance *balance;
	int err;

	/* A sample without a time was taken in no span that we know of. */
	thread = item->record->time ? thread : NULL;
	if (is_sample)
		note.weight = pm_sample_weight(item);
	else if (export->samples.throttled_ns && (profile->adds_up || is_in_span(thread)))
		note = (struct pm_stack_note){
			.tid = note.tid, .weight = export->samples.throttled_ns, .leaf = throttled };
	else
		return 0;
	if (!pm_selector_wants(&export->selector, &export->pass.spans, thread))
		return 0;
	export->nr_samples += is_sample;
	profile->has_samples |= is_sample;
	err = add(profile, note, thread, is_sample ? item->record : NULL);
	balance = balance_of(profile, thread);
	if (balance && is_sample)
		balance->weight = pm_add(balance->weight, note.weight);
	else if (balance)
		balance->throttled_ns = pm_add(balance->throttled_ns, note.weight);
	return err;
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
	     !profile->adds_up))
		return 0;
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		return spans->chosen ? 0 : add(profile, note, NULL, NULL);
	note.weight = pm_selector_wanted_ns(&export->selector, spans, thread, wait);
	return note.weight ? add(profile, note, thread, spans->sleeps.stack) : 0;
}

/* An async span's stacks add up to its time with that in which no thread had entered it. */
static int take_end(void *context, struct pm_span *span)
{
	struct profile *profile = context;
	struct pm_export *export = profile->export;
	const struct pm_stack_note note = {
		.tid = span->tid, .weight = span->split.queued_ns, .leaf = "[queued]",
	};
	struct pm_span_arg **labels = pm_table_get(&profile->labels, span->serial);

	if (labels) {
		*labels = span->args;
		span->args = NULL;
	}
	if (!profile->adds_up || !(span->flags & PM_SPAN_ENTERED) ||
	    (export->pass.spans.chosen && pm_span_is_in_chosen(span) == export->selector.invert))
		return 0;
	make_root(profile, span->tid, NULL, true);
	pm_frames_add(&profile->root, span->name, span->name_size);
	return pm_stacks_add(&export->stacks, note, &profile->root, NULL);
}

static int hand_over(struct pm_export *export)
{
	struct line **lines PM_FREE = (void *)pm_dict_sorted(&export->lines, pm_dict_by_key);

	if (!lines)
		return -ENOMEM;
	pm_recording_progress(export->pass.recording, NULL, 0);
	for (size_t i = 0; lines[i]; i++)
		export->format->stack(export->out, lines[i]->entry.key, lines[i]->entry.key_size,
				      lines[i]->weight);
	pm_dict_clear(&export->lines, NULL);
	return export->out->error;
}

static int add_line(struct profile *profile, const struct strbuf *frames, uint64_t weight)
{
	struct pm_dict *lines = &profile->export->lines;
	struct line *line;

	if (!weight)
		return 0;
	line = pm_dict_get(lines, 0, frames->at, frames->size) ?:
	       pm_dict_add(lines, 0, frames->at, frames->size, sizeof(*line));
	if (!line)
		return -ENOMEM;
	line->weight = pm_add(line->weight, weight);
	return lines->bytes < BUDGET ? 0 : hand_over(profile->export);
}

static struct pm_span_arg label(const char *key, const char *text, struct pm_span_arg *next)
{
	return (struct pm_span_arg){
		.next = next, .key = key, .key_size = strlen(key), .text = text,
		.text_size = strcspn(text, ";"),
	};
}

static int put_labelled(struct profile *profile, const struct pm_stack_note *note,
			const struct strbuf *frames, uint64_t weight)
{
	struct pm_export *export = profile->export;
	const struct pm_span_arg *lists[PM_SPANS_MAX_DEPTH + 3];
	struct pm_span_arg own[4];
	struct pm_labelled sample = {
		.kind = note->leaf && note->leaf != throttled ? PM_EXPORT_SLEEP : PM_EXPORT_CPU,
		.weight = weight, .labels = lists, .nr_lists = 1,
	};
	char *at = strchr(frames->at, ';') + 1;

	while (*at == ' ')
		lists[sample.nr_lists++] = *(void **)pm_table_get(&profile->labels,
								  strtoull(at, &at, 10));
	sample.frames = ++at;
	sample.size = frames->at + frames->size - at;
	for (size_t i = 2; i < sample.nr_lists; i++)
		at = strchr(at, ';') + 1;
	own[0] = label("span", at, &own[1]);
	own[1] = label("root_span", sample.frames, &own[2]);
	own[2] = label("thread", frames->at, &own[3]);
	own[3] = label("host", pm_recording_host(export->pass.recording) ?: "", NULL);
	lists[0] = &own[sample.nr_lists > 1 ? 0 : 2];
	export->format->sample(export, &sample);
	return export->out->error;
}

static int take_stack(void *context, const struct pm_stack_note *note, const struct strbuf *frames)
{
	struct profile *profile = context;
	struct pm_balance *balance = pm_dict_get(&profile->balances, 0, frames->at, note->root_size);
	uint64_t weight = note->weight;

	if (!note->leaf && profile->is_in_ns)
		weight = pm_scale(weight, profile->unit_ns);
	if (note->leaf == throttled && !profile->is_in_ns)
		weight = profile->unit_ns ? pm_scale(weight, 1 / profile->unit_ns) : 0;
	if (balance && (!note->leaf || note->leaf == throttled))
		weight = pm_balance_share(balance, weight, profile->unit_ns);
	if (profile->export->format->sample)
		return frames->error ?: put_labelled(profile, note, frames, weight);
	return add_line(profile, frames, weight);
}

static int add_unsampled(struct profile *profile)
{
	struct pm_balance **all PM_FREE = (void *)pm_dict_sorted(&profile->balances, pm_dict_by_key);
	struct strbuf *frames = &profile->root;
	int err = all ? 0 : -ENOMEM;

	for (size_t i = 0; !err && all[i]; i++) {
		frames->size = 0;
		strbuf_add(frames, all[i]->entry.key, all[i]->entry.key_size);
		pm_frames_add(frames, "[not sampled]", strlen("[not sampled]"));
		err = add_line(profile, frames, pm_balance_rest(all[i], profile->unit_ns));
	}
	return err;
}

static int weigh(struct profile *profile)
{
	struct pm_export *export = profile->export;
	int err;

	profile->unit_ns = pm_samples_unit_ns(&export->samples);
	if (profile->is_in_ns && profile->has_samples && !profile->unit_ns)
		return pm_fail(&export->pass.recording->error, -EDOM,
			       "samples of %s stand for no length of time, so sleeps cannot be added to them, nor other recordings; record cycles or cpu-clock with -F, or take them as they are with --event",
			       export->samples.event->name);
	err = pm_stacks_resolve(&export->stacks, take_stack, profile);
	if (!err)
		err = add_unsampled(profile);
	return err || export->pass.recording->next ? err : hand_over(export);
}

static void free_labels(void *labels)
{
	pm_span_free_args(*(void **)labels);
	free(labels);
}

int pm_export_profile(struct pm_export *export)
{
	bool has_both = export->kinds == (PM_EXPORT_CPU | PM_EXPORT_SLEEP);
	/* One machine's cycles cannot be added to another's, nor to the ticks of its clock. */
	bool is_shared = export->format->sample || pm_recording_has_others(export->pass.recording);
	struct profile profile = {
		.export = export, .is_in_ns = has_both || (is_shared && !export->samples.name),
		.adds_up = has_both && !export->format->sample,
	};
	struct pm_consumer consumer = {
		.item = take_item, .wait = take_wait, .ran = take_running, .end = take_end,
		.context = &profile,
	};
	int err;

	/* With all threads, another's span can cut off any part of what this one does. */
	export->pass.spans.wants_running = profile.adds_up && !export->selector.all_threads;
	pm_pass_add(&export->pass, &consumer);
	err = pm_pass_run(&export->pass, "reading");
	if (!err)
		err = weigh(&profile);
	pm_table_clear(&profile.labels, free_labels);
	pm_dict_clear(&profile.balances, NULL);
	free(profile.root.at);
	return err;
}
