// SPDX-License-Identifier: MIT
#include "batch.h"

#define KNOWN_ENTRY_FLAGS \
	(PERFMARK_ENTRY_WIDE_TYPE | PERFMARK_ENTRY_WIDE_AGE | PERFMARK_ENTRY_SHARED)

struct wide_entry {
	uint64_t age_ns;
	uint32_t type;
	uint16_t size;
	bool is_shared;
	const uint8_t *data;
};

static inline bool take_entry(struct pm_bytes *bytes, struct wide_entry *wide)
{
	struct perfmark_entry entry;

	pm_take_copy(bytes, &entry, sizeof(entry));
	wide->type = entry.flags & PERFMARK_ENTRY_WIDE_TYPE ? pm_take_u32(bytes) : entry.type;
	wide->age_ns = entry.age_ns;
	if (entry.flags & PERFMARK_ENTRY_WIDE_AGE)
		wide->age_ns |= (uint64_t)pm_take_u32(bytes) << 32;
	wide->size = entry.size;
	wide->is_shared = entry.flags & PERFMARK_ENTRY_SHARED;
	wide->data = pm_take(bytes, wide->is_shared ? PERFMARK_SHARED_HEAD : (entry.size + 3) & ~3);
	return !bytes->overrun && !(entry.flags & ~KNOWN_ENTRY_FLAGS);
}

/* Takes the size and the rest of the payload from the entry at @offset, before @limit. */
static bool resolve_shared(struct pm_batch *batch, size_t offset, size_t limit)
{
	struct pm_bytes earlier = pm_bytes_of(batch->entries, limit);
	struct wide_entry original;

	pm_take(&earlier, offset);
	if (!take_entry(&earlier, &original) || original.is_shared ||
	    original.size < PERFMARK_SHARED_HEAD)
		return false;
	batch->entry.size = original.size;
	batch->entry.rest = original.data + PERFMARK_SHARED_HEAD;
	return true;
}

/* Reads the entry at @offset. */
static int read_entry(struct pm_batch *batch, size_t offset)
{
	struct pm_bytes unread = pm_bytes_of(batch->entries + offset, batch->size - offset);
	struct pm_entry *entry = &batch->entry;
	struct wide_entry wide;

	if (!take_entry(&unread, &wide))
		return -EBADMSG;
	entry->raw_ns = pm_sub(batch->head.raw_ns, wide.age_ns);
	entry->type = wide.type;
	entry->size = wide.size;
	entry->data = wide.data;
	entry->rest = NULL;
	if (wide.is_shared && !resolve_shared(batch, wide.size, offset))
		return -EBADMSG;
	if (entry->size > PERFMARK_MAX_PAYLOAD)
		return -EBADMSG;
	entry->original_size = entry->size;
	batch->next = batch->size - unread.left;
	batch->nr_left--;
	return 0;
}

int pm_batch_advance(struct pm_batch *batch)
{
	batch->entry.seq++;
	return read_entry(batch, batch->next);
}

int pm_batch_open(struct pm_batch *batch, const void *data, size_t size)
{
	const struct perfmark_batch *head = &batch->head;
	struct pm_bytes raw = pm_bytes_of(data, size), peek = raw;

	if (pm_take_u32(&peek) != PERFMARK_BATCH_MAGIC)
		return -ENOMSG;
	if (peek.left && *peek.at != PERFMARK_BATCH_VERSION)
		return -EPROTONOSUPPORT;
	pm_take_copy(&raw, &batch->head, sizeof(batch->head));
	batch->weight = head->flags & PERFMARK_BATCH_WEIGHT ? pm_take_u64(&raw) : 1;
	batch->sender = (struct perfmark_sender){};
	if (head->flags & PERFMARK_BATCH_SENDER)
		pm_take_copy(&raw, &batch->sender, sizeof(batch->sender));
	batch->timens = (struct perfmark_timens){};
	if (head->flags & PERFMARK_BATCH_TIMENS)
		pm_take_copy(&raw, &batch->timens, sizeof(batch->timens));
	if (raw.overrun || head->header_size < size - raw.left || head->header_size > size ||
	    !head->nr_marks)
		return -EBADMSG;
	batch->entries = (const uint8_t *)data + head->header_size;
	batch->size = size - head->header_size;
	batch->nr_left = head->nr_marks;
	batch->entry.seq = head->seq;
	return read_entry(batch, 0);
}

const void *pm_batch_payload(const struct pm_batch *batch, uint8_t scratch[PERFMARK_MAX_PAYLOAD])
{
	const struct pm_entry *entry = &batch->entry;

	if (!entry->rest)
		return entry->data;
	memcpy(scratch, entry->data, PERFMARK_SHARED_HEAD);
	memcpy(scratch + PERFMARK_SHARED_HEAD, entry->rest, entry->size - PERFMARK_SHARED_HEAD);
	return scratch;
}
