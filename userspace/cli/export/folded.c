// SPDX-License-Identifier: MIT
/* One line for each stack: its frames joined by ';', a space and its weight. */
#include <errno.h>
#include <stdlib.h>

#include "cli/ui/cli.h"
#include "cli/ui/progress.h"
#include "export.h"

/* Beyond this the sums so far are printed. Readers of the format add up equal lines. */
#define BUDGET (48 << 20)

struct line {
	struct pm_dict_entry entry;
	uint64_t weight;
};

struct folded {
	struct export *export;
	struct strbuf root;
	struct pm_dict lines;
	int status;
};

static void add_span_frames(struct strbuf *root, const struct pm_span_thread *thread)
{
	const struct pm_span *around[PM_SPANS_MAX_DEPTH];
	size_t count = 0;

	if (thread->entered)
		frames_add(root, thread->entered->name, thread->entered->name_size);
	for (const struct pm_span *span = thread->top; span; span = span->parent)
		around[count++] = span;
	while (count--)
		frames_add(root, around[count]->name, around[count]->name_size);
}

static int add(struct folded *folded, struct stack_note note, const struct pm_span_thread *thread,
	       const struct pm_record *sample)
{
	struct export *export = folded->export;
	struct strbuf *root = &folded->root;
	bool is_in_span = thread && (thread->top || thread->entered);

	root->size = 0;
	if (export->by_thread || (!sample && !is_in_span)) {
		const char *name = pm_threads_name(&export->walk.clocks.reader->threads, note.tid);

		name = *name ? name : "[unknown]";
		frames_add(root, name, strlen(name));
		if (export->by_thread)
			strbuf_addf(root, "-%d", note.tid);
	}
	if (is_in_span)
		add_span_frames(root, thread);
	return stacks_add(&export->stacks, note, root, sample) ? 0 : -ECANCELED;
}

static int take_item(struct pm_spans *spans, const struct pm_item *item,
		     const struct pm_span_thread *thread)
{
	struct folded *folded = spans->context;
	struct export *export = folded->export;
	struct stack_note note = { .tid = item->record->tid, .weight = 1 };

	stacks_follow(&export->stacks, item);
	if (!export_is_sample(export, item) || !selector_wants(&export->selector, spans, thread))
		return 0;
	if (export->kinds & EXPORT_SLEEP)
		note.weight = export_sample_ns(item->record);
	else if (export->event)
		note.weight = item->mark ? item->mark->weight : item->record->sample.period;
	if (!note.weight && export->kinds & EXPORT_SLEEP) {
		progress_clear();
		folded->status = cli_error("samples of %s stand for no length of time, so sleeps cannot be added to them; record with -F",
					   item->record->event->name);
		return -ECANCELED;
	}
	export->nr_samples++;
	return add(folded, note, thread, item->record);
}

/* Beside the CPU's samples, preemption makes the widths add up to the time that passed. */
static int take_wait(struct pm_spans *spans, const struct perfmark_wait *wait,
		     const struct pm_span_thread *thread)
{
	struct folded *folded = spans->context;
	struct export *export = folded->export;
	struct stack_note note = {
		.tid = wait->tid,
		.weight = pm_wait_ns(wait),
		.leaf = export_wait_leaf(wait),
	};

	if (!(export->kinds & EXPORT_SLEEP) ||
	    (wait->state == PERFMARK_SLEEP_PREEMPTED && wait->flags & PERFMARK_WAIT_DERIVED &&
	     !(export->kinds & EXPORT_CPU)))
		return 0;
	if (wait->flags & PERFMARK_WAIT_SKIPPED)
		return spans->chosen ? 0 : add(folded, note, NULL, NULL);
	note.weight = selector_wanted_ns(&export->selector, spans, thread, wait);
	return note.weight ? add(folded, note, thread, spans->sleeps.stack) : 0;
}

static bool print_lines(struct folded *folded)
{
	struct line **lines = (struct line **)pm_dict_sorted(&folded->lines, pm_dict_by_key);
	struct out *out = folded->export->out;

	progress_clear();
	if (!lines)
		folded->status = walk_failed(&folded->export->walk, -ENOMEM);
	for (size_t i = 0; lines && lines[i]; i++) {
		out_bytes(out, lines[i]->entry.key, lines[i]->entry.key_size);
		out_char(out, ' ');
		out_u64(out, lines[i]->weight);
		out_char(out, '\n');
	}
	free(lines);
	pm_dict_clear(&folded->lines, NULL);
	return !folded->status && !out->error;
}

static bool add_line(const struct stack_note *note, const struct strbuf *frames, void *context)
{
	struct folded *folded = context;
	struct line *line = pm_dict_get(&folded->lines, 0, frames->at, frames->size) ?:
			    pm_dict_add(&folded->lines, 0, frames->at, frames->size, sizeof(*line));

	if (!line) {
		folded->status = walk_failed(&folded->export->walk, -ENOMEM);
		return false;
	}
	line->weight = pm_add(line->weight, note->weight);
	return folded->lines.bytes < BUDGET || print_lines(folded);
}

int export_folded(struct export *export)
{
	static const struct pm_span_ops ops = { .item = take_item, .wait = take_wait };
	struct folded folded = { .export = export };
	int status;

	export->spans.ops = &ops;
	export->spans.context = &folded;
	status = stacks_open(&export->stacks, &export->walk) ?:
		 walk_spans(&export->walk, &export->spans, "reading") ?: folded.status ?:
		 stacks_resolve(&export->stacks, add_line, &folded);
	if (!status && !folded.status)
		print_lines(&folded);
	pm_dict_clear(&folded.lines, NULL);
	free(folded.root.at);
	return status ?: folded.status;
}
