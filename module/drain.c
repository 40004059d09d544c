// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the slots of a thread's buffer into batches. Other threads can write to
 * the buffer meanwhile, so each word of it is read once, and checked as a copy.
 */

#include <linux/hash.h>
#include <linux/percpu.h>
#include <linux/timex.h>

#include "deliver.h"
#include "drain.h"

/* With perf's part, a sample stays within a ring of two pages. */
#define BATCH_BYTES	7168
#define MAX_ENTRY_HEAD	(sizeof(struct perfmark_entry) + 2 * sizeof(u32))
#define SEEN_BITS	6
#define SCALE_BITS	28

/* An entry that later marks may repeat: its slot's payload, and its place in the batch. */
struct seen {
	const u64 *data;
	u32 type;
	u16 size;
	u16 entry;
};

struct scratch {
	u32 entries[BATCH_BYTES / sizeof(u32)];
	struct seen seen[1 << SEEN_BITS];
};

static struct scratch __percpu *scratches;

/* Counts the CPU-wide listeners that have begun. */
atomic_t perfmark_era;

/**
 * struct drain - one pass over a buffer
 * @slot: the next slot
 * @end: the end of the slots
 * @age: that of the previous mark
 * @now: the batches' raw_ns, as the thread would read it
 * @ticks: the cycle counter, a moment later
 * @lag_ns: that moment
 * @scale: the nanoseconds in a tick, with SCALE_BITS of fraction
 */
struct drain {
	const struct perfmark_slot *slot;
	const void *end;
	u64 age;
	u64 now;
	u64 ticks;
	u64 lag_ns;
	u64 scale;
};

/*
 * A slot that is completed after a drain was being made at that drain, and after
 * the slots before it. Clamping therefore moves an honest time only within its own
 * call, keeps a thread in order, and leaves a dishonest one nothing to gain.
 */
static u64 age_of(const struct drain *drain, u64 time)
{
	s64 age = drain->now - time;

	/* The shift drops the flag. */
	if (time & PERFMARK_SLOT_TICKS)
		age = mul_u64_u64_shr((drain->ticks - time) << 1, drain->scale, SCALE_BITS + 1) -
		      drain->lag_ns;
	return min_t(u64, max_t(s64, age, 0), drain->age);
}

/*
 * Returns where a payload is remembered, and sets *@is_there if it is but for its word.
 * A thread that changes its slots meanwhile only makes its own marks wrong.
 */
static struct seen *look_up(struct scratch *scratch, u32 type, u32 size, const u64 *data,
			    bool *is_there)
{
	u32 i = (size - 1) / sizeof(u64), second = READ_ONCE(((u32 *)data)[1]);
	u64 hash = type + second;
	struct seen *seen;

	if (i)
		hash += data[1] + (data[i] << 1);
	seen = &scratch->seen[hash_64(hash, SEEN_BITS)];
	*is_there = seen->size == size && seen->type == type && ((u32 *)seen->data)[1] == second;
	for (; *is_there && i; i--)
		*is_there = data[i] == seen->data[i];
	return seen;
}

/* Both return the end of what they wrote. */
static u32 *put_repeat(u32 *out, const struct seen *seen, u32 word, u32 step, u64 age, u64 ns)
{
	u32 *next = out + 1;

	if (unlikely(step >= PERFMARK_REPEAT_STEP)) {
		step = PERFMARK_REPEAT_STEP;
		*next++ = word;
	}
	if (unlikely(ns >= PERFMARK_REPEAT_NS)) {
		ns = PERFMARK_REPEAT_NS;
		*next++ = age;
	}
	*out = PERFMARK_REPEAT | seen->entry << PERFMARK_REPEAT_ENTRY_SHIFT |
	       step << PERFMARK_REPEAT_STEP_SHIFT | ns;
	return next;
}

/* NULL if the payload is not valid. */
static noinline u32 *put_entry(u32 *out, u32 type, u32 size, const void *data, u64 age)
{
	struct perfmark_entry *entry = (void *)out;

	*entry = (struct perfmark_entry) { age & ~PERFMARK_REPEAT, size, type > U8_MAX ? 0 : type };
	out = (u32 *)(entry + 1);
	if (type > U8_MAX) {
		entry->flags |= PERFMARK_ENTRY_WIDE_TYPE;
		*out++ = type;
	}
	if (unlikely(age >= PERFMARK_REPEAT)) {
		entry->flags |= PERFMARK_ENTRY_WIDE_AGE;
		*out++ = age / PERFMARK_REPEAT;
	}
	out[size / sizeof(u32)] = 0;
	memcpy(out, data, size);
	if (!perfmark_payload_is_valid(type, (char *)out, size))
		return NULL;
	return out + DIV_ROUND_UP(size, sizeof(u32));
}

/* Encodes slots until they end or the batch is full. False at one that is not valid. */
static noinline bool encode_batch(struct drain *result, struct scratch *scratch,
				  struct perfmark_record *record)
{
	u32 *out = scratch->entries, *full = out + (BATCH_BYTES - MAX_ENTRY_HEAD) / sizeof(u32) - 1;
	struct drain drain = *result;
	u32 nr_marks = 0, last_word = 0;
	bool valid = true;

	memset(scratch->seen, 0, sizeof(scratch->seen));
	/* The thread's own bytes follow the slots, so a header that is cut short can be read. */
	for (; (void *)drain.slot < drain.end && out < full; nr_marks++) {
		u32 type = READ_ONCE(drain.slot->type), size = READ_ONCE(drain.slot->size);
		const void *next = (void *)drain.slot + PERFMARK_SLOT_SIZE(size);
		u64 age = age_of(&drain, READ_ONCE(drain.slot->raw_ns));
		const u64 *data = drain.slot->data;
		struct seen *seen = NULL;
		bool repeats = false;

		valid = size <= PERFMARK_MAX_BUFFERED_PAYLOAD && next <= drain.end;
		if (unlikely(!valid))
			break;
		if (likely(size >= sizeof(u32)))
			seen = look_up(scratch, type, size, data, &repeats);
		if (likely(repeats && age <= U32_MAX)) {
			u32 word = READ_ONCE(*(u32 *)data);

			out = put_repeat(out, seen, word, word - last_word + PERFMARK_REPEAT_BIAS,
					 age, drain.age - age);
			last_word = word;
		} else {
			u32 *end;

			if (size > (void *)full - (void *)out)
				break;
			end = put_entry(out, type, size, data, age);
			valid = end;
			if (!valid)
				break;
			/* Text of four bytes has its NUL in the word. */
			if (seen && (type != PERFMARK_TYPE_TEXT || size > sizeof(u32)))
				*seen = (struct seen) { data, type, size, out - scratch->entries };
			out = end;
		}
		drain.slot = next;
		drain.age = age;
	}
	*result = drain;
	record->nr_marks = nr_marks;
	record->size = (void *)out - (void *)scratch->entries;
	return valid;
}

/*
 * Raw time is linear in its clock source. So while that is the cycle counter, two
 * readings of both convert all ticks between them exactly, and alike on every CPU.
 */
void perfmark_drain_read_counter(struct perfmark_task_buffer *buffer)
{
	struct system_time_snapshot now;
	u64 before = get_cycles();
	bool is_source;

	ktime_get_snapshot_id(CLOCK_REALTIME, &now);
	is_source = before && now.cycles - before <= get_cycles() - before;
	buffer->ticks = is_source ? now.cycles : before;
	buffer->ticks_ns = now.monoraw;
	WRITE_ONCE(buffer->shared->has_counter, is_source);
}

/* Returns false if the slots from the buffer's tail to @head are not all valid. */
static bool drain_slots(struct perfmark_task *task, u32 head, const struct perfmark_stamp *now)
{
	struct scratch *scratch = this_cpu_ptr(scratches);
	struct perfmark_task_buffer *buffer = task->buffer;
	u64 ticks = buffer->ticks, ns = buffer->ticks_ns;
	struct perfmark_record record = {
		.stamp = *now,
		.source = PERFMARK_SOURCE_BUFFER,
		.data = scratch->entries,
	};
	struct drain drain;
	bool valid = true;

	if (head > PERFMARK_BUFFER_CAPACITY || head < buffer->tail ||
	    !IS_ALIGNED(head | buffer->tail, sizeof(u64)))
		return false;

	perfmark_drain_read_counter(buffer);
	drain = (struct drain) {
		.slot = (void *)buffer->shared->slots + buffer->tail,
		.end = (void *)buffer->shared->slots + head,
		.age = max_t(s64, now->raw_ns - buffer->floor_ns, 0),
		.now = now->raw_ns + perfmark_time_offsets().mono_ns,
		.ticks = buffer->ticks,
		.lag_ns = buffer->ticks_ns - now->raw_ns,
		.scale = ((buffer->ticks_ns - ns) << SCALE_BITS) / (buffer->ticks - ticks ?: 1),
	};
	while (valid && (void *)drain.slot < drain.end) {
		valid = encode_batch(&drain, scratch, &record);
		record.seq = task->seq;
		task->seq += record.nr_marks;
		if (record.nr_marks)
			perfmark_deliver(&record);
	}
	return valid;
}

/* Delivers a count of marks that a program had to drop, and returns it. */
static u32 drain_losses(u32 *lost)
{
	u32 nr_marks = unlikely(READ_ONCE(*lost)) ? xchg(lost, 0) : 0;

	if (nr_marks)
		perfmark_deliver_loss(PERFMARK_SOURCE_DIRECT, nr_marks);
	return nr_marks;
}

/* The slots up to @head are gone, and none that comes later is older than @now_ns. */
static void drain_finish(struct perfmark_task *task, u32 head, u64 now_ns)
{
	struct perfmark_task_buffer *buffer = task->buffer;
	struct perfmark_buffer *shared = buffer->shared;
	u32 era = atomic_read(&perfmark_era) + (now_ns >> 30);

	if (era != buffer->era)
		perfmark_task_new_era(task);
	buffer->era = era;
	task->seq += drain_losses(&shared->lost);
	/* A thread that may not call for a flush has no other way to get its room back. */
	if (head && (READ_ONCE(shared->flags) & PERFMARK_BUFFER_REWIND) &&
	    !READ_ONCE(shared->busy)) {
		head = 0;
		WRITE_ONCE(shared->head, 0);
	}
	buffer->tail = head;
	buffer->floor_ns = now_ns;
}

void perfmark_drain_at(struct perfmark_task *task, const struct perfmark_stamp *now)
{
	struct perfmark_task_buffer *buffer = task->buffer;
	u32 head;

	if (!buffer)
		return;
	head = READ_ONCE(buffer->shared->head);
	if (head != buffer->tail && !drain_slots(task, head, now)) {
		/* There is no telling how many marks the rest was: count it as one. */
		task->seq++;
		perfmark_deliver_loss(PERFMARK_SOURCE_BUFFER, 1);
	}
	drain_finish(task, head, now->raw_ns);
}

void perfmark_drain(struct perfmark_task *task)
{
	struct perfmark_task_buffer *buffer = READ_ONCE(task->buffer);
	struct perfmark_stamp now;
	unsigned long flags;

	if (!buffer)
		return;

	local_irq_save(flags);
	/* Most context switches find it empty, and need only one clock. */
	if (READ_ONCE(buffer->shared->head) == buffer->tail) {
		perfmark_drain_read_counter(buffer);
		drain_finish(task, buffer->tail, buffer->ticks_ns);
	} else {
		perfmark_stamp(&now);
		perfmark_drain_at(task, &now);
	}
	local_irq_restore(flags);
}

void perfmark_drain_all(struct perfmark_task *task)
{
	struct perfmark_process *process;
	struct perfmark_mailbox *mailbox;
	unsigned long flags;

	if (task)
		perfmark_drain(task);
	process = task ? READ_ONCE(task->process) : perfmark_process_find(current->signal);
	mailbox = process ? READ_ONCE(process->mailbox) : NULL;
	if (!mailbox)
		return;

	local_irq_save(flags);
	/* If nobody listens here, the count is for those who watch another thread. */
	if (!hlist_empty(this_cpu_ptr(&perfmark_active[PERFMARK_EVENT_MARK])))
		drain_losses(&mailbox->lost);
	local_irq_restore(flags);
}

int __init perfmark_drain_init(void)
{
	BUILD_BUG_ON(MAX_ENTRY_HEAD + PERFMARK_MAX_BUFFERED_PAYLOAD >= BATCH_BYTES);

	scratches = __alloc_percpu(sizeof(*scratches), SMP_CACHE_BYTES);
	return scratches ? 0 : -ENOMEM;
}

void perfmark_drain_exit(void)
{
	free_percpu(scratches);
}
