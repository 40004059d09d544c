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

static inline bool take_entry(const struct pm_batch *batch, struct pm_bytes *bytes,
			      struct wide_entry *wide)
{
	int age_bits = batch->head.version == PERFMARK_BATCH_PACKED ? 31 : 32;
	struct perfmark_entry entry;

	pm_take_copy(bytes, &entry, sizeof(entry));
	wide->type = entry.flags & PERFMARK_ENTRY_WIDE_TYPE ? pm_take_u32(bytes) : entry.type;
	wide->age_ns = entry.age_ns;
	if (entry.flags & PERFMARK_ENTRY_WIDE_AGE)
		wide->age_ns |= (uint64_t)pm_take_u32(bytes) << age_bits;
	wide->size = entry.size;
	wide->is_shared = entry.flags & PERFMARK_ENTRY_SHARED;
	wide->data = pm_take(bytes, wide->is_shared ? PERFMARK_SHARED_HEAD : (entry.size + 3) & ~3);
	return !bytes->overrun && !(entry.flags & ~KNOWN_ENTRY_FLAGS);
}

/* Takes the entry at @offset, which must come before the current one, to be patched. */
static inline bool take_original(struct pm_batch *batch, size_t offset, const void *patch,
				 uint32_t patch_size, struct wide_entry *original)
{
	struct pm_bytes earlier = pm_bytes_of(batch->entries, batch->next);

	memcpy(batch->entry.patch, patch, patch_size);
	batch->entry.patch_size = patch_size;
	pm_take(&earlier, offset);
	return take_entry(batch, &earlier, original) && !original->is_shared &&
	       original->size >= patch_size;
}

static bool take_repeat(struct pm_batch *batch, struct pm_bytes *bytes, struct wide_entry *wide)
{
	uint32_t repeat = pm_take_u32(bytes) & ~PERFMARK_REPEAT, ns = repeat & PERFMARK_REPEAT_NS;
	uint32_t step = repeat >> PERFMARK_REPEAT_STEP_SHIFT & PERFMARK_REPEAT_STEP;

	batch->word = step == PERFMARK_REPEAT_STEP ? pm_take_u32(bytes) :
						     batch->word + step - PERFMARK_REPEAT_BIAS;
	batch->age_ns = ns == PERFMARK_REPEAT_NS ? pm_take_u32(bytes) : pm_sub(batch->age_ns, ns);
	return !bytes->overrun &&
	       take_original(batch, (repeat >> PERFMARK_REPEAT_ENTRY_SHIFT) * sizeof(uint32_t),
			     &batch->word, sizeof(batch->word), wide);
}

static bool take_plain(struct pm_batch *batch, struct pm_bytes *bytes, struct wide_entry *wide)
{
	bool is_sound = take_entry(batch, bytes, wide);
	uint32_t type = wide->type;

	batch->age_ns = wide->age_ns;
	batch->entry.patch_size = 0;
	if (is_sound && wide->is_shared)
		is_sound = take_original(batch, wide->size, wide->data, PERFMARK_SHARED_HEAD, wide);
	wide->type = type;
	return is_sound;
}

static int read_entry(struct pm_batch *batch)
{
	struct pm_bytes unread = pm_bytes_of(batch->entries + batch->next, batch->size - batch->next);
	struct pm_entry *entry = &batch->entry;
	struct pm_bytes peek = unread;
	struct wide_entry wide;
	bool repeats = batch->head.version == PERFMARK_BATCH_PACKED &&
		       pm_take_u32(&peek) & PERFMARK_REPEAT;

	if (!(repeats ? take_repeat(batch, &unread, &wide) : take_plain(batch, &unread, &wide)) ||
	    wide.size > PERFMARK_MAX_PAYLOAD)
		return -EBADMSG;
	entry->raw_ns = pm_sub(batch->head.raw_ns, batch->age_ns);
	entry->type = wide.type;
	entry->size = wide.size;
	entry->original_size = wide.size;
	entry->data = wide.data;
	batch->next = batch->size - unread.left;
	batch->nr_left--;
	return 0;
}

int pm_batch_advance(struct pm_batch *batch)
{
	batch->entry.seq++;
	return read_entry(batch);
}

int pm_batch_open(struct pm_batch *batch, const void *data, size_t size)
{
	const struct perfmark_batch *head = &batch->head;
	struct pm_bytes raw = pm_bytes_of(data, size), peek = raw;

	if (pm_take_u32(&peek) != PERFMARK_BATCH_MAGIC)
		return -ENOMSG;
	if (peek.left && *peek.at != PERFMARK_BATCH_VERSION && *peek.at != PERFMARK_BATCH_PACKED)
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
	batch->next = 0;
	batch->age_ns = 0;
	batch->word = 0;
	return read_entry(batch);
}

const void *pm_batch_payload(const struct pm_batch *batch, uint8_t scratch[PERFMARK_MAX_PAYLOAD])
{
	const struct pm_entry *entry = &batch->entry;

	if (!entry->patch_size)
		return entry->data;
	memcpy(scratch, entry->data, entry->size);
	memcpy(scratch, entry->patch, entry->patch_size);
	return scratch;
}
