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
/* What an entry may write beside its payload's own bytes. */
#define MAX_ENTRY_HEAD	(sizeof(struct perfmark_entry) + 2 * sizeof(u32) + sizeof(u64))
#define SEEN_BITS	6
#define SCALE_BITS	28

/* A word of a payload: entries are aligned to 4 bytes only. */
struct word {
	u64 value;
} __packed __aligned(4);

/* A slot's type and size, to be read and compared as one. */
union kind {
	struct {
		u32 type;
		u32 size;
	};
	u64 both;
};

/* An entry that later marks may repeat: where its slot's payload is, and a repeat's fixed bits. */
struct seen {
	union kind kind;
	u32 offset;
	u32 repeat;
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
 * @slots: the buffer's
 * @offset: of the next slot
 * @end: of the slots
 * @age: that of the previous mark
 * @now: the batches' raw_ns, as the thread would read it
 * @ticks: the cycle counter a moment later, with PERFMARK_SLOT_TICKS
 * @lag_ns: that moment
 * @scale: the nanoseconds in a tick, with SCALE_BITS of fraction. That leaves room for a
 *	minute between two drains, and a running thread has several in a second.
 */
struct drain {
	const void *slots;
	u64 offset;
	u64 end;
	s64 age;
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
static s64 age_of(const struct drain *drain, u64 time)
{
	s64 age = likely(time & PERFMARK_SLOT_TICKS) ?
		  ((drain->ticks - time) * drain->scale >> SCALE_BITS) - drain->lag_ns :
		  drain->now - time;

	return likely((u64)age <= drain->age) ? age : age < 0 ? 0 : drain->age;
}

/* Payloads that differ only in their first four bytes, their word, have one place. */
static struct seen *place_of(struct scratch *scratch, union kind kind, const u64 *data, u64 words)
{
	u64 hash = kind.both + ((u32 *)data)[1];

	if (words > 1)
		hash += data[1] + (data[words - 1] << 1);
	return &scratch->seen[hash_64(hash, SEEN_BITS)];
}

/* A thread that changes its slots meanwhile only makes its own marks wrong. */
static bool differ(const u64 *data, const u64 *earlier, u64 words)
{
	while (--words)
		if (data[words] != earlier[words])
			return true;
	return ((u32 *)data)[1] != ((u32 *)earlier)[1];
}

/* Both return the end of what they wrote. */
static u32 *put_repeat(u32 *out, u32 repeat, u32 word, u32 step, u32 age, u64 ns)
{
	u32 *place = out++;

	if (unlikely(step >= PERFMARK_REPEAT_STEP)) {
		step = PERFMARK_REPEAT_STEP;
		*out++ = word;
	}
	if (unlikely(ns >= PERFMARK_REPEAT_NS)) {
		ns = PERFMARK_REPEAT_NS;
		*out++ = age;
	}
	*place = repeat | step << PERFMARK_REPEAT_STEP_SHIFT | ns;
	return out;
}

/* NULL if the payload is not valid. */
static u32 *put_entry(u32 *out, union kind kind, const u64 *data, u64 words, u64 age)
{
	struct perfmark_entry *entry = (void *)out;
	u64 i;

	*entry = (struct perfmark_entry) { age & ~PERFMARK_REPEAT, kind.size, kind.type };
	out = (u32 *)(entry + 1);
	if (kind.type > U8_MAX) {
		entry->type = 0;
		entry->flags = PERFMARK_ENTRY_WIDE_TYPE;
		*out++ = kind.type;
	}
	if (unlikely(age >= PERFMARK_REPEAT)) {
		entry->flags |= PERFMARK_ENTRY_WIDE_AGE;
		*out++ = age / PERFMARK_REPEAT;
	}
	for (i = 0; i < words; i++)
		((struct word *)out)[i].value = READ_ONCE(data[i]);
	memset((void *)out + kind.size, 0, sizeof(u32));
	if (!perfmark_payload_is_valid(kind.type, (char *)out, kind.size))
		return NULL;
	return out + DIV_ROUND_UP(kind.size, sizeof(u32));
}

/* Encodes slots until they end or the batch is full. False at one that is not valid. */
static noinline bool encode_batch(struct drain *result, struct scratch *scratch,
				  struct perfmark_record *record)
{
	u32 *out = scratch->entries, *full = (void *)out + BATCH_BYTES - MAX_ENTRY_HEAD;
	u32 nr_marks = 0, last_word = -PERFMARK_REPEAT_BIAS;
	struct drain drain = *result;
	bool valid = true;

	/* The thread's own bytes follow the slots, so one that is cut short can still be read. */
	for (; drain.offset < drain.end && out < full; nr_marks++) {
		const struct perfmark_slot *slot = drain.slots + drain.offset;
		union kind kind = { .both = READ_ONCE(*(u64 *)&slot->type) };
		u64 words = DIV_ROUND_UP((u64)kind.size, sizeof(u64));
		u64 next = drain.offset + sizeof(*slot) + words * sizeof(u64);
		s64 age = age_of(&drain, READ_ONCE(slot->raw_ns));
		struct seen *seen;

		valid = next <= drain.end;
		if (unlikely(!valid))
			break;
		seen = place_of(scratch, kind, slot->data, words);
		if (likely(seen->kind.both == kind.both && age <= U32_MAX) &&
		    likely(!differ(slot->data, drain.slots + seen->offset, words))) {
			u32 word = READ_ONCE(*(u32 *)slot->data);

			out = put_repeat(out, seen->repeat, word, word - last_word, age,
					 drain.age - age);
			last_word = word - PERFMARK_REPEAT_BIAS;
		} else {
			u32 *end, at = out - scratch->entries;

			valid = kind.size <= PERFMARK_MAX_BUFFERED_PAYLOAD;
			if (!valid || kind.size > (void *)full - (void *)out)
				break;
			end = put_entry(out, kind, slot->data, words, age);
			valid = end;
			if (!valid)
				break;
			/* Text must have its NUL beyond the word. */
			if (kind.size >= sizeof(u32) + (kind.type == PERFMARK_TYPE_TEXT))
				*seen = (struct seen) { kind, drain.offset + sizeof(*slot),
					PERFMARK_REPEAT | at << PERFMARK_REPEAT_ENTRY_SHIFT };
			out = end;
		}
		drain.offset = next;
		drain.age = age;
	}
	result->offset = drain.offset;
	result->age = drain.age;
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
		.slots = buffer->shared->slots,
		.offset = buffer->tail,
		.end = head,
		.age = max_t(s64, now->raw_ns - buffer->floor_ns, 0),
		.now = now->raw_ns + perfmark_time_offsets().mono_ns,
		.ticks = buffer->ticks | PERFMARK_SLOT_TICKS,
		.lag_ns = buffer->ticks_ns - now->raw_ns,
		.scale = ((buffer->ticks_ns - ns) << SCALE_BITS) / (buffer->ticks - ticks ?: 1),
	};
	while (valid && drain.offset < head) {
		/* No slot that fits in the buffer has such a size. */
		memset(scratch->seen, 0xff, sizeof(scratch->seen));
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
