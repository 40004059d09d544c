// SPDX-License-Identifier: GPL-2.0
/*
 * The one way into a perf ring: the event's overflow handler. Unlike
 * perf_tp_event() it works under the scheduler's locks, leaves the record's bytes
 * alone, never turns a weight into many samples, and lets each listener have ids
 * of its own PID namespace.
 */

#include <linux/irq_work.h>
#include <linux/sched/task_stack.h>

#include "emit.h"

/* A small sample takes about as long as copying this much. */
#define LEAST_COST	SZ_1K

/*
 * What a CPU has written since its interrupts were last known to be on. When half of
 * the budget is spent it interrupts itself, and that starts the count again.
 */
static DEFINE_PER_CPU(unsigned long, spent);
static DEFINE_PER_CPU(struct irq_work, renewals);

/* All that comes before the data. */
struct head {
	struct perfmark_batch batch;
	u8 rest[sizeof(u64) + sizeof(struct perfmark_sender) + sizeof(struct perfmark_timens) +
		sizeof(struct perfmark_entry) + sizeof(u32)];
	u32 size;
	bool written;
};

static __always_inline void head_append(struct head *head, const void *data, size_t size)
{
	memcpy(head->rest + head->size - sizeof(head->batch), data, size);
	head->size += size;
}

static void head_add_extensions(struct head *head, const struct perfmark_record *record,
				const struct pid_namespace *ns)
{
	struct perfmark_timens offsets = perfmark_time_offsets();

	if (record->weighted) {
		head->batch.flags |= PERFMARK_BATCH_WEIGHT;
		head_append(head, &record->weight, sizeof(record->weight));
	}
	if (record->postmark) {
		struct perfmark_sender sender = { .raw_ns = record->postmark->raw_ns };

		perfmark_ids_in(&record->postmark->ids, ns, &sender.pid, &sender.tid);
		head->batch.flags |= PERFMARK_BATCH_SENDER;
		head_append(head, &sender, sizeof(sender));
	}
	if (offsets.mono_ns || offsets.boot_ns) {
		head->batch.flags |= PERFMARK_BATCH_TIMENS;
		head_append(head, &offsets, sizeof(offsets));
	}
	head->batch.header_size = head->size;
}

static void head_add_entry(struct head *head, const struct perfmark_record *record)
{
	bool wide = record->type > U8_MAX;
	struct perfmark_entry entry = {
		.size = record->size,
		.type = wide ? 0 : record->type,
		.flags = wide ? PERFMARK_ENTRY_WIDE_TYPE : 0,
	};

	head_append(head, &entry, sizeof(entry));
	if (wide)
		head_append(head, &record->type, sizeof(record->type));
}

static void head_init(struct head *head, const struct perfmark_listener *root,
		      const struct perfmark_record *record)
{
	struct pid_namespace *ns = root->event->ns;
	struct perfmark_batch *batch = &head->batch;
	bool neighbour;

	*batch = (struct perfmark_batch) {
		.magic = PERFMARK_BATCH_MAGIC,
		.version = record->source == PERFMARK_SOURCE_BUFFER ? PERFMARK_BATCH_PACKED :
								      PERFMARK_BATCH_VERSION,
		.source = record->source,
		.nr_marks = record->nr_marks,
		.cpu = smp_processor_id(),
		.raw_ns = record->stamp.raw_ns,
		.sched_ns = record->stamp.sched_ns,
		.seq = record->seq,
		.lost = atomic64_read(&root->lost),
		.width_ns = record->stamp.width_ns,
	};
	perfmark_own_ids(&batch->ns_pid, &batch->ns_tid, &batch->pidns);
	neighbour = batch->pidns == ns->ns.inum;
	batch->pid = neighbour ? batch->ns_pid : pid_nr_ns(task_tgid(current), ns);
	batch->tid = neighbour ? batch->ns_tid : pid_nr_ns(task_pid(current), ns);
	head->size = sizeof(*batch);
	head->written = false;

	head_add_extensions(head, record, ns);
	if (record->source != PERFMARK_SOURCE_BUFFER)
		head_add_entry(head, record);
}

/* The overflow handler returns nothing, but it calls this only if the ring has room. */
static unsigned long head_copy(void *to, const void *from, unsigned long offset, unsigned long size)
{
	((struct head *)from)->written = true;
	memcpy(to, from + offset, size);
	return 0;
}

static void output(struct perf_event *event, struct perf_sample_data *sample, struct pt_regs *regs)
{
	READ_ONCE(event->overflow_handler)(event, sample, regs);
}

static bool output_raw(struct perfmark_listener *listener, const struct perfmark_record *record,
		       struct perf_sample_data *sample, struct pt_regs *regs)
{
	static const u8 zeros[8];
	struct head head __uninitialized;
	struct perf_raw_frag padding = { .data = (void *)zeros };
	struct perf_raw_frag data = {
		.next = &padding, .data = (void *)record->data, .size = record->size,
	};
	struct perf_raw_record raw = {
		.frag = { .next = &data, .copy = head_copy, .data = &head },
	};

	head_init(&head, listener->root, record);
	raw.frag.size = head.size;
	/* perf would skip over its own padding, and leave old bytes in it. */
	padding.size = -(sizeof(u32) + head.size + record->size) % sizeof(u64);

	perf_sample_save_raw_data(sample, listener->event, &raw);
	output(listener->event, sample, regs);
	return head.written;
}

void perfmark_emit_renew(struct irq_work *work)
{
	this_cpu_write(spent, 0);
}

bool perfmark_emit_has_room(void)
{
	return this_cpu_read(spent) <= PERFMARK_EMIT_BUDGET / 2;
}

/* Charges the most that a sample with @size bytes of data can be, if it may be written. */
static bool budget_charge(const struct perf_event *event, u64 size)
{
	const struct perf_event_attr *attr = &event->attr;
	unsigned long sum;

	size += sizeof(struct head) + event->header_size + event->id_header_size;
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
		size += attr->sample_max_stack * sizeof(u64);
	/*
	 * A sample's size has 16 bits, and perf trims only the next two to fit them.
	 * The margin is for registers, context markers and the like.
	 */
	if (size > SZ_64K - SZ_4K)
		return false;
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		size += attr->sample_stack_user;
	if (attr->sample_type & PERF_SAMPLE_AUX)
		size += attr->aux_sample_size;

	sum = this_cpu_add_return(spent, min_t(u64, size + LEAST_COST, SZ_64K));
	if (unlikely(sum > PERFMARK_EMIT_BUDGET / 2))
		irq_work_queue(this_cpu_ptr(&renewals));
	return sum <= PERFMARK_EMIT_BUDGET;
}

static bool clock_is_usable(const struct perf_event *event)
{
	return !event->attr.use_clockid || !in_nmi() ||
	       event->attr.clockid == CLOCK_MONOTONIC || event->attr.clockid == CLOCK_MONOTONIC_RAW;
}

static void emit(struct perfmark_listener *listener, const struct perfmark_record *record,
		 struct pt_regs *regs)
{
	struct perfmark_listener *root = listener->root;
	struct perf_event *event = listener->event;
	struct perf_sample_data sample __uninitialized;

	if (event->hw.state || listener->surplus || !clock_is_usable(event) ||
	    !budget_charge(event, record->size)) {
		perfmark_emit_lost(listener, record->nr_marks);
		return;
	}

	perf_sample_data_init(&sample, 0, record->weighted ? record->weight : record->nr_marks);
	sample.time = perfmark_stamp_in_event_clock(&record->stamp, event);
	sample.sample_flags |= PERF_SAMPLE_TIME;

	if (!(event->attr.sample_type & PERF_SAMPLE_RAW)) {
		output(event, &sample, regs);
	} else if (!output_raw(listener, record, &sample, regs) && READ_ONCE(root->event->rb)) {
		atomic64_add(record->nr_marks, &root->lost);
		perfmark_emit_settle(listener);
		if (record->source == PERFMARK_SOURCE_BUFFER)
			perfmark_task_new_era(listener->task);
	}
}

static noinline void emit_as_kernel(struct perfmark_listener *listener,
				    const struct perfmark_record *record)
{
	struct pt_regs regs = {};

	if (listener->event->attr.exclude_kernel)
		return;
	perf_fetch_caller_regs(&regs);
	emit(listener, record, &regs);
}

/*
 * An exiting thread gives up its memory before its events, and may then run on another
 * process's page tables. Older kernels would follow its registers into those, and given
 * kernel registers they fetch the thread's own. So perf gets ones that lead nowhere.
 */
static noinline void emit_without_memory(struct perfmark_listener *listener,
					 const struct perfmark_record *record)
{
	struct pt_regs regs = {};

#ifdef CONFIG_X86
	regs.cs = __USER_CS;
#endif
	if (user_mode(&regs))
		emit(listener, record, &regs);
	else
		perfmark_emit_lost(listener, record->nr_marks);
}

void perfmark_emit(struct perfmark_listener *listener, const struct perfmark_record *record)
{
	u64 wants_user = listener->event->attr.sample_type &
			 (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
	bool is_kthread = current->flags & PF_KTHREAD;

	if (!is_sampling_event(listener->event))
		return;
	if (unlikely(!current->mm) && !is_kthread && (!record->regs || wants_user))
		emit_without_memory(listener, record);
	else if (record->regs)
		emit(listener, record, record->regs);
	else if (!is_kthread && user_mode(task_pt_regs(current)))
		emit(listener, record, task_pt_regs(current));
	else
		emit_as_kernel(listener, record);
}

/* Counts marks that never got as far as the ring. */
void perfmark_emit_lost(struct perfmark_listener *listener, u64 nr_marks)
{
	atomic64_add(nr_marks, &listener->root->lost);
	atomic64_add(nr_marks, &listener->root->event->lost_samples);
}

/* Marks that wait for a thread count as lost, until a negative @nr_marks takes that back. */
void perfmark_emit_waiting(struct perfmark_listener *listener, s64 nr_marks)
{
	struct perfmark_listener *root = listener->root;

	atomic64_add(nr_marks, &root->waiting);
	/* Whoever settles after our own look at the count must see this. */
	smp_mb__after_atomic();
	if (root->event->attr.sample_type & PERF_SAMPLE_RAW)
		perfmark_emit_settle(listener);
	else
		atomic64_add(nr_marks, &root->event->lost_samples);
}

static s64 nr_missing(const struct perfmark_listener *root)
{
	return atomic64_read(&root->lost) + atomic64_read(&root->waiting);
}

/*
 * Makes PERF_FORMAT_LOST a count of marks. perf counts a batch as one, and adds
 * the event's lost mmap, comm and exit records; PERF_RECORD_LOST still has those.
 */
void perfmark_emit_settle(struct perfmark_listener *listener)
{
	struct perfmark_listener *root = listener->root;
	s64 lost;

	if (!(root->event->attr.sample_type & PERF_SAMPLE_RAW))
		return;
	/* Another CPU may be settling an older count: the last to write looks again. */
	while (lost = nr_missing(root), atomic64_read(&root->event->lost_samples) != lost)
		atomic64_xchg(&root->event->lost_samples, lost);
}

static int settle_on_wakeup(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	perfmark_emit_settle(container_of(entry, struct perfmark_listener, wakeups));
	return 0;
}

/*
 * A thread's exit record comes after its last del. An inherited event is then
 * destroyed, but all that happens to a root is that its reader is woken.
 */
void perfmark_emit_attach(struct perfmark_listener *listener)
{
	if (listener->root != listener)
		return;
	init_waitqueue_func_entry(&listener->wakeups, settle_on_wakeup);
	add_wait_queue(&listener->event->waitq, &listener->wakeups);
}

/* After a fork() that fails, older kernels let go of the root before they destroy its heir. */
void perfmark_emit_detach(struct perfmark_listener *listener)
{
	if (listener->root == listener)
		remove_wait_queue(&listener->event->waitq, &listener->wakeups);
	else if (listener->event->hw.target == current)
		perfmark_emit_settle(listener);
}

/* The module loader would not relocate the function in a per-CPU initializer. */
void __init perfmark_emit_init(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(renewals, cpu) = IRQ_WORK_INIT_HARD(perfmark_emit_renew);
}

void perfmark_emit_exit(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(per_cpu_ptr(&renewals, cpu));
}
