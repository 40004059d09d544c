// SPDX-License-Identifier: MIT
/*
 * Windows as marks, sent to a thread that is being held: the module writes them
 * before it goes on. A thread's --during is a nested span. The others can overlap
 * and change threads, so they are async spans, which their threads enter.
 */
#include <perfmark.h>

#include "base/proc.h"
#include "keeper.h"

static void send_mark(pid_t tid, uint32_t type, const void *head, size_t head_size,
		      const char *name)
{
	char payload[sizeof(uint64_t) + TRIGGER_MAX_TEXT];
	char *end = mempcpy(mempcpy(payload, head, head_size), name, strlen(name));
	int err = perfmark_send(tid, 1, type, payload, end - payload);

	/* A sleeper's queue fills up with windows that it has no part in. */
	if (err && err != -ESRCH && (err != -ENOBUFS || type != PERFMARK_TYPE_ASYNC_ENTER))
		report_fault(NULL, "cannot mark a window of thread %d: %s", tid, strerror(-err));
}

static void send_async(pid_t tid, uint32_t type, const struct trigger *trigger, uint32_t serial)
{
	uint64_t id = PERFMARK_SENT_ID | serial;

	send_mark(tid, type, &id, sizeof(id), trigger->text);
}

void marks_enter(pid_t tid, const struct trigger *trigger, uint32_t serial)
{
	send_async(tid, PERFMARK_TYPE_ASYNC_ENTER, trigger, serial);
}

void marks_begin(const struct hit *hit, const struct trigger *trigger, uint32_t serial)
{
	const struct perfmark_span_begin span = { .id = PERFMARK_SENT_ID | serial };
	struct pm_tids threads PM_FREE = {};

	if (marks_are_nested(hit->plan, trigger)) {
		send_mark(hit->tid, PERFMARK_TYPE_BEGIN, &span, sizeof(span), trigger->text);
		return;
	}
	send_async(hit->tid, PERFMARK_TYPE_ASYNC_BEGIN, trigger, serial);
	marks_enter(hit->tid, trigger, serial);
	if (hit->plan->whole_process && !pm_proc_tids(&threads, hit->pid))
		for (size_t i = 0; i < threads.nr; i++)
			if (threads.tids[i] != hit->tid)
				marks_enter(threads.tids[i], trigger, serial);
}

void marks_end(const struct hit *hit, const struct trigger *trigger, uint32_t serial)
{
	const struct perfmark_span_end span = { .id = PERFMARK_SENT_ID | serial };

	if (marks_are_nested(hit->plan, trigger))
		send_mark(hit->tid, PERFMARK_TYPE_END, &span, sizeof(span), "");
	else
		send_async(hit->tid, PERFMARK_TYPE_ASYNC_END, trigger, serial);
}
