// SPDX-License-Identifier: GPL-2.0
/*
 * Marks for another thread's recordings. A sample takes the ids, registers and
 * stack of whoever writes it, so a mark waits in its target's queue until the
 * target is on a CPU.
 */

#include <linux/cred.h>
#include <linux/irq_work.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "deliver.h"
#include "probe.h"
#include "send.h"
#include "tick.h"

/* The pause before the next part of a queue that was too much for one go. */
#define REST_NS		(100 * NSEC_PER_USEC)

struct letter {
	struct perfmark_postmark postmark;
	struct perfmark_record record;
	u8 data[];
};

/**
 * struct perfmark_queue - what waits for one thread, under its task's lock
 * @nr_marks: those of @letters that have yet to be delivered
 * @first: the offset of the first of them
 * @used: the bytes of @letters
 * @nr_refused: marks that found no room
 * @cpu: the thread's, when the first of them was sent
 * @seq: the next mark's place in the sequence of those sent to the thread
 * @letters: allocated ahead, because delivery cannot free
 */
struct perfmark_queue {
	u32 nr_marks;
	u32 first;
	u32 used;
	u64 nr_refused;
	int cpu;
	u64 seq;
	u8 letters[PERFMARK_QUEUE_BYTES] __aligned(8);
};

static DEFINE_PER_CPU(struct irq_work, deliveries);
/* The marks that were ever sent to threads of a CPU, less those that were delivered. */
static DEFINE_PER_CPU(atomic64_t, undelivered);

static size_t letter_size(u32 size)
{
	return ALIGN(offsetof(struct letter, data) + size, __alignof__(struct letter));
}

static bool has_mail(const struct perfmark_task *task)
{
	const struct perfmark_queue *queue = READ_ONCE(task->queue);

	return queue && READ_ONCE(queue->nr_marks);
}

static bool takes_sent_marks(const struct perfmark_listener *listener)
{
	return perfmark_event_of(listener->event) == PERFMARK_EVENT_MARK &&
	       perfmark_takes(listener, PERFMARK_SOURCE_SENT);
}

/* A thread that has slept since its recording began has not been told of that yet. */
static bool is_watched(struct perfmark_task *task)
{
	struct perfmark_listener *listener;

	lockdep_assert_held(&task->lock);
	list_for_each_entry(listener, &task->listeners, node)
		if (takes_sent_marks(listener) && perfmark_is_installed(listener))
			return true;
	return READ_ONCE(perfmark_nr_global);
}

/* Whether the listener would get a mark, if its thread ran on @cpu now. */
static bool awaits(const struct perfmark_listener *listener, int cpu)
{
	const struct perf_event *event = listener->event;

	return takes_sent_marks(listener) && (event->cpu < 0 || event->cpu == cpu) &&
	       perfmark_is_installed(listener) &&
	       READ_ONCE(event->state) > PERF_EVENT_STATE_OFF &&
	       READ_ONCE(READ_ONCE(event->group_leader)->state) > PERF_EVENT_STATE_OFF;
}

/* No call comes when a sleeping thread's recording ends, so the loss is counted ahead. */
static void count_as_waiting(struct perfmark_task *task)
{
	struct perfmark_listener *listener;
	int cpu = task_cpu(task->thread);

	list_for_each_entry(listener, &task->listeners, node) {
		if (awaits(listener, cpu)) {
			listener->mark.waiting++;
			perfmark_emit_waiting(listener, 1);
		}
	}
}

/* The listener is active; or it is for another CPU, and its recorder's event for this one is. */
static bool was_served(const struct perfmark_listener *listener)
{
	int cpu = listener->event->cpu;

	if (cpu < 0 || cpu == smp_processor_id())
		return !hlist_unhashed(&listener->active);
	return awaits(listener, cpu);
}

/* All but the last @nr_left marks have been delivered. */
static void count_as_delivered(struct perfmark_task *task, u32 nr_left)
{
	struct perfmark_listener *listener;

	list_for_each_entry(listener, &task->listeners, node) {
		if (!takes_sent_marks(listener) || listener->mark.waiting <= nr_left)
			continue;
		if (was_served(listener))
			perfmark_emit_waiting(listener, nr_left - listener->mark.waiting);
		listener->mark.waiting = nr_left;
	}
}

static void queue_empty(struct perfmark_queue *queue)
{
	queue->nr_refused = 0;
	queue->first = 0;
	queue->used = 0;
	WRITE_ONCE(queue->nr_marks, 0);
}

void perfmark_queue_deliver(struct perfmark_task *task)
{
	struct perfmark_queue *queue;
	struct letter *letter;

	if (!has_mail(task))
		return;

	queue = task->queue;
	raw_spin_lock(&task->lock);
	atomic64_sub(queue->nr_refused, per_cpu_ptr(&undelivered, queue->cpu));
	/* First, so that these marks' own records tell of the loss. */
	if (queue->nr_refused)
		perfmark_deliver_loss(PERFMARK_SOURCE_SENT, queue->nr_refused);
	queue->nr_refused = 0;
	while (queue->nr_marks && perfmark_emit_has_room()) {
		letter = (void *)queue->letters + queue->first;
		atomic64_dec(per_cpu_ptr(&undelivered, queue->cpu));
		perfmark_stamp(&letter->record.stamp);
		perfmark_deliver(&letter->record);
		queue->first += letter_size(letter->record.size);
		WRITE_ONCE(queue->nr_marks, queue->nr_marks - 1);
	}
	count_as_delivered(task, queue->nr_marks);
	if (queue->nr_marks)
		perfmark_tick_within(REST_NS);
	else
		queue_empty(queue);
	raw_spin_unlock(&task->lock);
}

/*
 * A CPU's listener has no share in any thread's queue. So while it is stopped, all that
 * was sent since its start and still waits counts as lost. Which of that was for a cgroup
 * is not known.
 */
void perfmark_queue_account(struct perfmark_listener *listener, bool active)
{
	s64 now = atomic64_read(this_cpu_ptr(&undelivered)), waiting;

	if (!takes_sent_marks(listener) || perfmark_cgroup_of(listener))
		return;
	if (!listener->mark.next_seq)
		listener->mark.undelivered = now;

	waiting = active ? 0 : max_t(s64, now - listener->mark.undelivered, 0);
	if (waiting != listener->mark.waiting)
		perfmark_emit_waiting(listener, waiting - listener->mark.waiting);
	listener->mark.waiting = waiting;
}

void perfmark_queue_discard(struct perfmark_task *task)
{
	if (!has_mail(task))
		return;
	raw_spin_lock_irq(&task->lock);
	if (!is_watched(task))
		queue_empty(task->queue);
	raw_spin_unlock_irq(&task->lock);
}

static void deliver_to_current(void *unused)
{
	struct perfmark_task *task = perfmark_task_find(current);

	if (task)
		perfmark_queue_deliver(task);
}

/* With a whole budget: a queue that is left half done is lost if its thread exits first. */
static void deliver_from_irq_work(struct irq_work *work)
{
	perfmark_emit_renew(work);
	deliver_to_current(NULL);
}

/* By then the context switch is over, and all the thread's events are active. */
void perfmark_queue_deliver_soon(struct perfmark_task *task)
{
	if (has_mail(task))
		irq_work_queue(this_cpu_ptr(&deliveries));
}

/* CPU-wide listeners and the tracepoint get no call when a thread comes back. */
static void switch_probe(void *unused, bool preempt, struct task_struct *prev,
			 struct task_struct *next, unsigned int prev_state)
{
	struct perfmark_task *task;

	if (!READ_ONCE(perfmark_nr_global))
		return;
	task = perfmark_task_find(next);
	if (task)
		perfmark_queue_deliver_soon(task);
}

static struct perfmark_queue *queue_of(struct perfmark_task *task)
{
	struct perfmark_queue *queue = READ_ONCE(task->queue), *fresh;

	if (queue)
		return queue;
	fresh = kvzalloc(sizeof(*fresh), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!fresh)
		return NULL;

	queue = cmpxchg(&task->queue, NULL, fresh);
	if (queue)
		kvfree(fresh);
	return queue ?: fresh;
}

static int queue_add(struct perfmark_task *task, const struct perfmark_record *record)
{
	struct perfmark_queue *queue = queue_of(task);
	size_t size = letter_size(record->size);
	struct letter *letter;
	int err = 0;

	if (!queue)
		return -ENOMEM;

	raw_spin_lock_irq(&task->lock);
	count_as_waiting(task);
	if (!queue->nr_marks)
		queue->cpu = task_cpu(task->thread);
	atomic64_inc(per_cpu_ptr(&undelivered, queue->cpu));
	if (queue->nr_marks == PERFMARK_QUEUE_MARKS ||
	    size > sizeof(queue->letters) - queue->used) {
		queue->nr_refused++;
		err = -ENOBUFS;
	} else {
		letter = (void *)queue->letters + queue->used;
		letter->postmark.raw_ns = record->stamp.raw_ns;
		perfmark_ids_of_current(&letter->postmark.ids);
		letter->record = *record;
		letter->record.source = PERFMARK_SOURCE_SENT;
		letter->record.seq = queue->seq;
		letter->record.postmark = &letter->postmark;
		letter->record.data = letter->data;
		memcpy(letter->data, record->data, record->size);
		queue->used += size;
		WRITE_ONCE(queue->nr_marks, queue->nr_marks + 1);
	}
	queue->seq++;
	raw_spin_unlock_irq(&task->lock);
	return err;
}

static int post(struct perfmark_task *task, const struct perfmark_record *record)
{
	bool watched;
	int err;

	raw_spin_lock_irq(&task->lock);
	watched = is_watched(task);
	raw_spin_unlock_irq(&task->lock);
	if (!watched)
		return 0;

	/* It is kept, because our own tracepoint's callbacks could not remove it. */
	if (READ_ONCE(perfmark_nr_global)) {
		err = perfmark_probe_keep(PERFMARK_PROBE_SWITCH_IN, switch_probe);
		if (err)
			return err;
	}
	err = perfmark_task_keep(task);
	if (err)
		return err;
	err = queue_add(task, record);
	if (err)
		return err;

	/* Either the target finds the mark at its next switch or its exit, or this finds it. */
	smp_mb();
	if (READ_ONCE(task->thread->flags) & PF_EXITING)
		return -ESRCH;
	smp_call_function_single(task_cpu(task->thread), deliver_to_current, NULL, true);
	return 0;
}

static struct perfmark_task *get_target(struct task_struct *thread)
{
	const struct cred *cred = get_task_cred(thread);
	bool same_user = uid_eq(cred->uid, current_euid()) && uid_eq(cred->euid, current_euid());

	put_cred(cred);
	if (READ_ONCE(thread->flags) & (PF_KTHREAD | PF_EXITING))
		return ERR_PTR(-ESRCH);
	return same_user || perfmon_capable() ? perfmark_task_get(thread, false) : ERR_PTR(-EPERM);
}

int perfmark_send(pid_t tid, struct perfmark_record *record)
{
	struct perfmark_task *task;
	struct task_struct *thread;
	int err;

	local_irq_disable();
	perfmark_stamp(&record->stamp);
	local_irq_enable();

	rcu_read_lock();
	thread = get_pid_task(find_vpid(tid), PIDTYPE_PID);
	rcu_read_unlock();
	if (!thread)
		return -ESRCH;
	task = get_target(thread);
	err = IS_ERR(task) ? PTR_ERR(task) : post(task, record);
	if (!IS_ERR(task))
		perfmark_task_put(task);
	put_task_struct(thread);
	return err;
}

/* The module loader would not relocate the function in a per-CPU initializer. */
void __init perfmark_send_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(deliveries, cpu) = IRQ_WORK_INIT_HARD(deliver_from_irq_work);
}

void perfmark_send_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&deliveries, cpu));
}
