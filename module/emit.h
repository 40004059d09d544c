/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_EMIT_H
#define PERFMARK_EMIT_H

#include "ids.h"
#include "listener.h"
#include "stamp.h"

/*
 * The most bytes of samples that a CPU writes while its interrupts stay off; the marks
 * of any more count as lost. Half of it holds one record for the most listeners.
 */
#define PERFMARK_EMIT_BUDGET	(2 * 2 * PERFMARK_MAX_WRITERS * SZ_64K)

/* Who sent a mark to another thread, and when. */
struct perfmark_postmark {
	u64 raw_ns;
	struct perfmark_ids ids;
};

/**
 * struct perfmark_record - a batch, before it is written for each listener
 * @stamp: its time
 * @source: who made it
 * @nr_marks: 1, unless it comes from a buffer
 * @type: the one mark's type
 * @size: the bytes at @data
 * @data: the one mark's payload; from a buffer, the encoded entries
 * @seq: the first mark's place in its sequence
 * @weight: if @weighted
 * @weighted: the mark has a weight
 * @postmark: if it was sent
 * @regs: kernel registers, or NULL for the current thread's own
 */
struct perfmark_record {
	struct perfmark_stamp stamp;
	enum perfmark_source source;
	u32 nr_marks;
	u32 type;
	u32 size;
	const void *data;
	u64 seq;
	u64 weight;
	bool weighted;
	const struct perfmark_postmark *postmark;
	struct pt_regs *regs;
};

/* Writes one sample as the current thread. Interrupts are off; an NMI will do. */
void perfmark_emit(struct perfmark_listener *listener, const struct perfmark_record *record);
/* Whether one more record is sure to be within the budget, for all its listeners. */
bool perfmark_emit_has_room(void);
/* Starts the budget again. Only an irq_work knows that interrupts have just been on. */
void perfmark_emit_renew(struct irq_work *work);

void perfmark_emit_lost(struct perfmark_listener *listener, u64 nr_marks);
void perfmark_emit_waiting(struct perfmark_listener *listener, s64 nr_marks);
void perfmark_emit_settle(struct perfmark_listener *listener);
void perfmark_emit_attach(struct perfmark_listener *listener);
void perfmark_emit_detach(struct perfmark_listener *listener);

void perfmark_emit_init(void);
void perfmark_emit_exit(void);

/* The current thread as it sees itself. */
static inline void perfmark_own_ids(u32 *pid, u32 *tid, u32 *pidns)
{
	const struct pid *thread = task_pid(current), *group = task_tgid(current);

	/* A process's threads are all in one namespace. */
	*pid = thread && group ? group->numbers[group->level].nr : 0;
	*tid = thread ? thread->numbers[thread->level].nr : 0;
	*pidns = thread ? thread->numbers[thread->level].ns->ns.inum : 0;
}

#endif /* PERFMARK_EMIT_H */
