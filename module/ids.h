/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thread's ids, kept for a listener whose PID namespace is not known yet. A
 * struct pid would do, but could not be put under the scheduler's locks.
 */
#ifndef PERFMARK_IDS_H
#define PERFMARK_IDS_H

#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

/* A listener in a namespace nested more deeply sees ids of 0. */
#define PERFMARK_ID_LEVELS	4

struct perfmark_ids {
	struct {
		const struct pid_namespace *ns;	/* only compared */
		u32 pid;
		u32 tid;
	} level[PERFMARK_ID_LEVELS];
};

static inline void perfmark_ids_of_current(struct perfmark_ids *ids)
{
	const struct pid *pid = task_tgid(current), *tid = task_pid(current);
	unsigned int i;

	memset(ids, 0, sizeof(*ids));
	/* A thread has no ids in the last moments of its exit. */
	if (!pid || !tid)
		return;
	for (i = 0; i <= tid->level && i < PERFMARK_ID_LEVELS; i++) {
		ids->level[i].ns = tid->numbers[i].ns;
		ids->level[i].pid = pid->numbers[i].nr;
		ids->level[i].tid = tid->numbers[i].nr;
	}
}

static inline void perfmark_ids_in(const struct perfmark_ids *ids,
				   const struct pid_namespace *ns, u32 *pid, u32 *tid)
{
	bool visible = ns->level < PERFMARK_ID_LEVELS && ids->level[ns->level].ns == ns;

	*pid = visible ? ids->level[ns->level].pid : 0;
	*tid = visible ? ids->level[ns->level].tid : 0;
}

#endif /* PERFMARK_IDS_H */
