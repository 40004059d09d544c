// SPDX-License-Identifier: GPL-2.0
/*
 * Turns the slots of a thread's buffer into batches. Other threads can write to
 * the buffer meanwhile, so each word of it is read once, and checked as a copy.
 */

#include <linux/hash.h>
#include <linux/percpu.h>

#include "deliver.h"
#include "drain.h"

/* With perf's part, a sample stays within a ring of two pages. */
#define BATCH_BYTES	7168
#define MAX_ENTRY_HEAD	(sizeof(struct perfmark_entry) + 2 * sizeof(u32))
#define SEEN_BITS	6

/* A word of a payload: entries are aligned to 4 bytes only. */
struct word {
	u64 value;
} __packed __aligned(4);

/* An entry whose payload a later one may share. */
struct seen {
	u16 entry;
	u16 data;
	u32 size;
};

struct scratch {
	u8 entries[BATCH_BYTES];
	struct seen seen[1 << SEEN_BITS];
};

static struct scratch __percpu *scratches;

/**
 * struct drain - one pass over a buffer
 * @slot: the next slot
 * @end: the end of the slots
 * @max_age: the age of the previous mark
 * @now: the batches' raw_ns, as the thread would read it
 */
struct drain {
	const u64 *slot;
	const u64 *end;
	u64 max_age;
	u64 now;
};

/*
 * A slot that is completed after a drain was being made at that drain, and after
 * the slots before it. Clamping therefore moves an honest time only within its own
 * call, keeps a thread in order, and leaves a dishonest one nothing to gain.
 */
static u64 clamp_age(struct drain *drain, u64 raw_ns)
{
	s64 age = drain->now - raw_ns;

	drain->max_age = clamp_t(s64, age, 0, drain->max_age);
	return drain->max_age;
}

/* The last word of a payload that has one, with zeros for padding. */
static u64 last_word(const u64 *word, u32 size)
{
	u32 padding = -size % sizeof(u64);

	return READ_ONCE(*word) & (__force u64)cpu_to_le64(U64_MAX >> (8 * padding));
}

/* Copies a payload that has a tail, in whole words. Returns a hash of the tail. */
static u64 copy_and_hash(struct word *to, const u64 *from, u32 size)
{
	const u64 *last = from + (size - 1) / sizeof(u64);
	u64 hash = size, value;

	(to++)->value = READ_ONCE(*from);
	while (++from < last) {
		value = READ_ONCE(*from);
		(to++)->value = value;
		hash = rol64(hash, 7) ^ value;
	}
	value = last_word(last, size);
	to->value = value;
	return rol64(hash, 7) ^ value;
}

/* The last word of @earlier runs into the next entry, so compare it by the half. */
static bool same_tail(const u32 *earlier, const u32 *data, u32 size)
{
	u32 i;

	for (i = PERFMARK_SHARED_HEAD / sizeof(u32); i < DIV_ROUND_UP(size, sizeof(u32)); i++)
		if (earlier[i] != data[i])
			return false;
	return true;
}

/* Returns the bytes of @data that @entry has to keep. */
static u32 share_tail(struct scratch *scratch, struct perfmark_entry *entry, void *data, u32 size,
		      u64 hash)
{
	struct seen *seen = &scratch->seen[hash_64(hash, SEEN_BITS)];

	if (seen->size == size && same_tail((void *)scratch->entries + seen->data, data, size)) {
		entry->flags |= PERFMARK_ENTRY_SHARED;
		entry->size = seen->entry;
		return PERFMARK_SHARED_HEAD;
	}
	seen->entry = (u8 *)entry - scratch->entries;
	seen->data = (u8 *)data - scratch->entries;
	seen->size = size;
	return size;
}

/* Returns where the payload goes. */
static void *encode_entry(struct perfmark_entry *entry, u32 type, u32 size, u64 age)
{
	u32 *next = (u32 *)(entry + 1);

	entry->age_ns = age;
	entry->size = size;
	if (type > U8_MAX) {
		entry->type = 0;
		entry->flags = PERFMARK_ENTRY_WIDE_TYPE;
		*next++ = type;
	} else {
		entry->type = type;
		entry->flags = 0;
	}
	if (unlikely(age > U32_MAX)) {
		entry->flags |= PERFMARK_ENTRY_WIDE_AGE;
		*next++ = upper_32_bits(age);
	}
	return next;
}

/* Encodes slots until they end or the batch is full. False at one that is not valid. */
static bool encode_batch(struct drain *drain, struct scratch *scratch,
			 struct perfmark_record *record)
{
	u8 *out = scratch->entries, *out_end = out + sizeof(scratch->entries);
	bool valid = true;
	u32 nr_marks = 0;

	memset(scratch->seen, 0, sizeof(scratch->seen));
	while (drain->slot < drain->end) {
		const struct perfmark_slot *slot = (const void *)drain->slot;
		size_t left = (void *)drain->end - (void *)slot;
		struct perfmark_entry *entry = (void *)out;
		u32 type, size, kept;
		void *data;

		valid = left >= sizeof(*slot);
		if (unlikely(!valid))
			break;
		type = READ_ONCE(slot->type);
		size = READ_ONCE(slot->size);
		valid = size <= PERFMARK_MAX_BUFFERED_PAYLOAD && PERFMARK_SLOT_SIZE(size) <= left;
		if (unlikely(!valid || MAX_ENTRY_HEAD + ALIGN(size, sizeof(u64)) > out_end - out))
			break;

		data = encode_entry(entry, type, size, clamp_age(drain, READ_ONCE(slot->raw_ns)));
		kept = size;
		if (size > PERFMARK_SHARED_HEAD)
			kept = share_tail(scratch, entry, data, size,
					  copy_and_hash(data, slot->data, size));
		else if (size)
			((struct word *)data)->value = last_word(slot->data, size);
		valid = perfmark_payload_is_valid(type, data, size);
		if (unlikely(!valid))
			break;

		out = data + ALIGN(kept, sizeof(u32));
		drain->slot += PERFMARK_SLOT_SIZE(size) / sizeof(u64);
		nr_marks++;
	}
	record->nr_marks = nr_marks;
	record->size = out - scratch->entries;
	return valid;
}

/* Returns false if the slots from the buffer's tail to @head are not all valid. */
static bool drain_slots(struct perfmark_task *task, u32 head, const struct perfmark_stamp *now)
{
	struct scratch *scratch = this_cpu_ptr(scratches);
	const struct perfmark_task_buffer *buffer = task->buffer;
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

	drain = (struct drain) {
		.slot = buffer->shared->slots + buffer->tail / sizeof(u64),
		.end = buffer->shared->slots + head / sizeof(u64),
		.max_age = max_t(s64, now->raw_ns - buffer->floor_ns, 0),
		.now = now->raw_ns + perfmark_time_offsets().mono_ns,
	};
	while (valid && drain.slot < drain.end) {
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
		drain_finish(task, buffer->tail, ktime_get_raw_fast_ns());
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
	BUILD_BUG_ON(MAX_ENTRY_HEAD + PERFMARK_MAX_BUFFERED_PAYLOAD > BATCH_BYTES);

	scratches = __alloc_percpu(sizeof(*scratches), SMP_CACHE_BYTES);
	return scratches ? 0 : -ENOMEM;
}

void perfmark_drain_exit(void)
{
	free_percpu(scratches);
}
