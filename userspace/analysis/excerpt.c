// SPDX-License-Identifier: MIT
#include <perfmark/types.h>

#include "excerpt.h"

/* A span's marks are copied all or none, wherever its threads are when they make them. */
static int begin_span(void *context, struct pm_span *span)
{
	const struct pm_excerpt *excerpt = context;
	const struct pm_selector *selector = excerpt->selector;

	if (span->flags & PM_SPAN_ASYNC && !selector->all_threads)
		span->is_copied = !!(span->flags & PM_SPAN_CHOSEN) != selector->invert;
	else
		span->is_copied = pm_selector_wants(selector, &excerpt->pass.spans, span->thread);
	span->is_copied &= !(span->flags & PM_SPAN_NO_BEGIN);
	return 0;
}

static enum pm_rewrite fate_of(struct pm_excerpt *excerpt, const struct perfmark_mark *mark,
			       const struct pm_span_thread *thread)
{
	const struct pm_spans *spans = &excerpt->pass.spans;
	bool is_in_copied = thread && thread->entered && thread->entered->is_copied;
	bool keeps = pm_selector_wants(excerpt->selector, spans, thread);
	uint64_t later = pm_add(mark->time_ns, 1);

	if (spans->subject || mark->kind == PERFMARK_KIND_END)
		keeps = spans->subject && spans->subject->is_copied;
	else if (mark->kind == PERFMARK_KIND_ASYNC_LEAVE)
		keeps = is_in_copied;
	if (keeps || mark->kind == PERFMARK_KIND_CLOCK_READING || mark->kind == PERFMARK_KIND_LAYOUT)
		return PM_REWRITE_KEEP;
	/* Without the marks around it a loss would seem longer, and cut off more spans. */
	if (pm_hindsight_finds_loss(spans->hindsight, pm_sub(mark->time_ns, 1), &later))
		return is_in_copied ? PM_REWRITE_KEEP : PM_REWRITE_AS_LEAVE;
	return PM_REWRITE_DROP;
}

static int copy_item(void *context, const struct pm_item *item, const struct pm_span_thread *thread)
{
	const struct pm_record *record = item->record;
	const struct perfmark_mark *mark = item->mark;
	struct pm_excerpt *excerpt = context;
	const struct pm_spans *spans = &excerpt->pass.spans;
	bool is_wanted = pm_selector_wants(excerpt->selector, spans, thread);
	int err = pm_rewriter_advance(&excerpt->marks, item);
	enum pm_role role;

	if (err || record->type != PERF_RECORD_SAMPLE)
		return err ?: pm_writer_add(&excerpt->writer, record, 0);
	role = spans->sleeps.roles.of_event[record->event->index].role;
	if (role == PM_ROLE_PROFILE || role == PM_ROLE_SLEEP) {
		uint64_t *counts = role == PM_ROLE_SLEEP ? excerpt->sleeps : excerpt->samples;

		counts[0] += is_wanted;
		counts[1]++;
	}
	if (mark && mark->source != PERFMARK_SOURCE_MODULE)
		return pm_rewriter_take(&excerpt->marks, item, fate_of(excerpt, mark, thread));
	excerpt->lacks_time |= !record->time || record->tid == PM_UNKNOWN;
	if (is_wanted || (mark && mark->kind == PERFMARK_KIND_SNAPSHOT))
		return pm_writer_add(&excerpt->writer, record, 0);
	return pm_writer_skip(&excerpt->writer, record);
}

int pm_excerpt_write(struct pm_excerpt *excerpt, struct pm_recording *recording, int fd)
{
	struct pm_consumer copier = { .begin = begin_span, .item = copy_item, .context = excerpt };
	int err = pm_writer_start(&excerpt->writer, recording->reader->file, fd), last_err;

	excerpt->pass = (struct pm_pass){ .recording = recording,
					  .spans.chosen = &excerpt->selector->chosen };
	pm_pass_add(&excerpt->pass, &copier);
	pm_rewriter_start(&excerpt->marks, &excerpt->writer, &recording->error);
	if (!err)
		err = pm_pass_run(&excerpt->pass, "writing");
	last_err = pm_rewriter_finish(&excerpt->marks);
	return pm_writer_finish(&excerpt->writer) ?: err ?: last_err;
}
