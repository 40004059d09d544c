// SPDX-License-Identifier: MIT
/*
 * Windows as marks, sent to a thread that is being held: the module writes them
 * before it goes on. A thread's --during is a nested span. The others can overlap
 * and change threads, so they are async spans, which their threads enter.
 */
#include <errno.h>
#include <perfmark.h>
#include <stdlib.h>

#include "base/proc.h"
#include "keeper.h"

static bool is_nested(const struct trigger *trigger)
{
	return trigger->role == TRIGGER_DURING && !trigger_plan.whole_process;
}

static void send_mark(pid_t tid, uint32_t type, const void *head, size_t head_size,
		      const char *name)
{
	char payload[sizeof(uint64_t) + TRIGGER_MAX_TEXT];
	char *end = mempcpy(mempcpy(payload, head, head_size), name, strlen(name));
	int err = perfmark_send(tid, 1, type, payload, end - payload);

	/* A sleeper's queue fills up with windows that it has no part in. */
	if (err && err != -ESRCH && (err != -ENOBUFS || type != PERFMARK_TYPE_ASYNC_ENTER))
		keeper_complain(NULL, "cannot mark a window of thread %d: %s", tid, strerror(-err));
}

static void send_async(pid_t tid, uint32_t type, const struct trigger *trigger, uint32_t serial)
{
	uint64_t id = PERFMARK_SENT_ID | serial;

	send_mark(tid, type, &id, sizeof(id), trigger->text);
}

void marks_enter(const struct trigger *trigger, uint32_t serial, pid_t tid)
{
	if (!is_nested(trigger))
		send_async(tid, PERFMARK_TYPE_ASYNC_ENTER, trigger, serial);
}

void marks_begin(const struct trigger *trigger, uint32_t serial, const struct hit *hit)
{
	const struct perfmark_span_begin span = { .id = PERFMARK_SENT_ID | serial };
	struct pm_tids threads = { 0 };

	if (is_nested(trigger)) {
		send_mark(hit->tid, PERFMARK_TYPE_BEGIN, &span, sizeof(span), trigger->text);
		return;
	}
	send_async(hit->tid, PERFMARK_TYPE_ASYNC_BEGIN, trigger, serial);
	marks_enter(trigger, serial, hit->tid);
	if (trigger_plan.whole_process && !pm_proc_tids(&threads, hit->pid))
		for (size_t i = 0; i < threads.nr; i++)
			if (threads.tids[i] != hit->tid)
				marks_enter(trigger, serial, threads.tids[i]);
	free(threads.tids);
}

void marks_end(const struct trigger *trigger, uint32_t serial, const struct hit *hit)
{
	const struct perfmark_span_end span = { .id = PERFMARK_SENT_ID | serial };

	if (is_nested(trigger))
		send_mark(hit->tid, PERFMARK_TYPE_END, &span, sizeof(span), "");
	else
		send_async(hit->tid, PERFMARK_TYPE_ASYNC_END, trigger, serial);
}
