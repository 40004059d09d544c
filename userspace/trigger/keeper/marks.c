// SPDX-License-Identifier: MIT
/*
 * Windows as marks. A thread's --during is a nested span. The others can overlap and
 * change threads, so they are async spans, which their threads enter.
 *
 * They go into a file with their times, and perfmark adds them to the recording at its end.
 * Where it cannot, they are sent to the thread, which is being held and writes them first.
 */
#include <perfmark.h>

#include "base/out.h"
#include "base/proc.h"
#include "base/table.h"
#include "keeper.h"

static struct out file;

static void add(struct strbuf *marks, const struct hit *hit, uint32_t type, const void *head,
		size_t head_size, const char *name, const void *tail, size_t tail_size)
{
	const struct trigger_mark mark = {
		hit->time ?: keeper_now(), hit->pid, hit->tid, type,
		head_size + strlen(name) + tail_size,
	};

	strbuf_add(marks, (const char *)&mark, sizeof(mark));
	strbuf_add(marks, head, head_size);
	strbuf_add(marks, name, strlen(name));
	strbuf_add(marks, tail, tail_size);
}

static void add_async(struct strbuf *marks, const struct hit *hit, uint32_t type,
		      const struct window_name *window)
{
	uint64_t id = PERFMARK_SENT_ID | window->serial;

	add(marks, hit, type, &id, sizeof(id), report_name(window->index), "", 0);
}

/* An empty string cannot be told from a bad pointer, and is missing too. */
static void add_args(struct strbuf *marks, const struct hit *hit, unsigned int index, uint32_t serial)
{
	for_each_bit(i, hit->plan->args_of[index]) {
		const struct trigger_arg *arg = &hit->plan->args[i];
		const struct perfmark_span_arg head = { PERFMARK_SENT_ID | serial, strlen(arg->key) };
		struct value value = hit->call ? (struct value){ true, hit->call->args[arg->number], NULL } :
						 hit->values[i];
		char text[TRIGGER_MAX_STRING] = "";

		if (arg->type == ARG_INT)
			value.number = (int32_t)value.number;
		if (value.is_known && arg->type == ARG_STRING && !value.text) {
			call_peek(hit->tid, value.number, text, sizeof(text));
			value.text = text;
		}
		if (value.text && *value.text)
			add(marks, hit, PERFMARK_TYPE_ARG_STR, &head, sizeof(head), arg->key, value.text,
			    strnlen(value.text, sizeof(text)));
		else if (value.is_known && !value.text)
			add(marks, hit, PERFMARK_TYPE_ARG_INT, &head, sizeof(head), arg->key,
			    &value.number, sizeof(value.number));
	}
}

void marks_enter(struct strbuf *marks, const struct hit *hit, pid_t tid,
		 const struct window_name *window)
{
	struct hit other = *hit;

	other.tid = tid;
	add_async(marks, &other, PERFMARK_TYPE_ASYNC_ENTER, window);
}

static void enter_others(struct strbuf *marks, const struct hit *hit, const struct window_name *window)
{
	struct pm_tids threads PM_FREE = {};
	const struct hit *other;
	size_t i = 0;

	if (!hit->threads)
		pm_proc_tids(&threads, hit->pid);
	for (; i < threads.nr; i++)
		if (threads.tids[i] != hit->tid)
			marks_enter(marks, hit, threads.tids[i], window);
	while (hit->threads && (other = pm_table_next(hit->threads, &i)))
		if (other->pid == hit->pid && other->tid != hit->tid)
			marks_enter(marks, hit, other->tid, window);
}

void marks_begin(struct strbuf *marks, const struct hit *hit, const struct window_name *window)
{
	const struct perfmark_span_begin span = { .id = PERFMARK_SENT_ID | window->serial };

	if (marks_are_nested(hit->plan, window->index)) {
		add(marks, hit, PERFMARK_TYPE_BEGIN, &span, sizeof(span), report_name(window->index), "", 0);
	} else {
		add_async(marks, hit, PERFMARK_TYPE_ASYNC_BEGIN, window);
		marks_enter(marks, hit, hit->tid, window);
	}
	add_args(marks, hit, window->index, window->serial);
	if (hit->plan->whole_process)
		enter_others(marks, hit, window);
}

void marks_end(struct strbuf *marks, const struct hit *hit, const struct window_name *window,
	       bool is_whole)
{
	const uint32_t end[] = {
		PERFMARK_SENT_ID | window->serial,
		PERFMARK_END_EXACT | (is_whole ? 0 : PERFMARK_END_CUT_OFF),
	};
	bool has_stop = !(hit->plan->during & BIT(window->index));

	if (marks_are_nested(hit->plan, window->index)) {
		add(marks, hit, PERFMARK_TYPE_END, end, sizeof(end), "", "", 0);
	} else if (is_whole) {
		/* An argument finds an async span through its thread. */
		if (has_stop && hit->plan->args_of[window->index + 1]) {
			marks_enter(marks, hit, hit->tid, window);
			add_args(marks, hit, window->index + 1, window->serial);
		}
		add_async(marks, hit, PERFMARK_TYPE_ASYNC_END, window);
	}
}

void marks_write(const struct trigger_plan *plan, struct strbuf *marks)
{
	struct pm_bytes left = pm_bytes_of(marks->at, marks->size);
	struct trigger_mark mark;

	file.fd = plan->marks_fd;
	if (plan->has_marks_file && left.left)
		out_bytes(&file, left.at, left.left);
	while (!plan->has_marks_file && left.left) {
		int err;

		pm_take_copy(&left, &mark, sizeof(mark));
		err = perfmark_send(mark.tid, 1, mark.type, pm_take(&left, mark.size), mark.size);
		/* A sleeper's queue fills up with windows that it has no part in. */
		if (err && err != -ESRCH && (err != -ENOBUFS || mark.type != PERFMARK_TYPE_ASYNC_ENTER))
			report_fault(NULL, "cannot mark a window of thread %d: %s", mark.tid, strerror(-err));
	}
	file.error = file.error ?: marks->error;
	marks->size = 0;
}

void marks_finish(void)
{
	if (out_flush(&file))
		report_fault(NULL, "cannot keep the windows in a temporary file: %s; set TMPDIR",
			     strerror(-file.error));
}
