// SPDX-License-Identifier: MIT
#include "encode.h"

/* A reader holds a batch of each thread at a time, so they are no larger than the module's. */
#define BATCH_BYTES 7168

static uint8_t *append(struct pm_encoder *encoder, const void *data, size_t size)
{
	uint8_t *place = (uint8_t *)encoder + encoder->size;

	encoder->size += size;
	return memcpy(place, data, size);
}

void pm_encoder_start(struct pm_encoder *encoder, const struct perfmark_batch *head,
		      const uint64_t *weight, const struct perfmark_timens *timens)
{
	encoder->head = *head;
	encoder->head.magic = PERFMARK_BATCH_MAGIC;
	encoder->head.version = PERFMARK_BATCH_VERSION;
	encoder->size = sizeof(*head);
	if (weight) {
		encoder->head.flags |= PERFMARK_BATCH_WEIGHT;
		append(encoder, weight, sizeof(*weight));
	}
	if (timens->mono_ns || timens->boot_ns) {
		encoder->head.flags |= PERFMARK_BATCH_TIMENS;
		append(encoder, timens, sizeof(*timens));
	}
	encoder->head.header_size = encoder->size;
	memset(encoder->seen, 0, sizeof(encoder->seen));
}

/* A name's first and last bytes tell it from most others. */
static struct pm_encoded *place_of(struct pm_encoder *encoder, const uint8_t *data, uint32_t size)
{
	uint32_t hash = (size * 31 + data[PERFMARK_SHARED_HEAD]) * 31 + data[size - 1];

	return &encoder->seen[hash % ARRAY_SIZE(encoder->seen)];
}

bool pm_encoder_add(struct pm_encoder *encoder, uint32_t age_ns, uint32_t type, const void *data,
		    uint32_t size)
{
	struct perfmark_entry entry = { .age_ns = age_ns, .size = size, .type = type };
	uint8_t *entries = (uint8_t *)encoder + encoder->head.header_size, *place, *copy;
	static const uint8_t zeros[sizeof(uint32_t)];

	if (encoder->head.nr_marks && encoder->size + size > BATCH_BYTES)
		return false;
	encoder->head.nr_marks++;
	place = append(encoder, &entry, sizeof(entry));
	if (type > UINT8_MAX) {
		entry.type = 0;
		entry.flags = PERFMARK_ENTRY_WIDE_TYPE;
		append(encoder, &type, sizeof(type));
	}
	copy = append(encoder, data, size);

	if (size > PERFMARK_SHARED_HEAD) {
		struct pm_encoded *seen = place_of(encoder, copy, size);

		if (seen->size == size &&
		    !memcmp(entries + seen->data + PERFMARK_SHARED_HEAD, copy + PERFMARK_SHARED_HEAD,
			    size - PERFMARK_SHARED_HEAD)) {
			entry.flags |= PERFMARK_ENTRY_SHARED;
			entry.size = seen->entry;
			encoder->size -= size - PERFMARK_SHARED_HEAD;
		} else {
			*seen = (struct pm_encoded){ place - entries, copy - entries, size };
		}
	}
	memcpy(place, &entry, sizeof(entry));
	memcpy((uint8_t *)encoder + encoder->size, zeros, sizeof(zeros));
	encoder->size += -encoder->size % sizeof(zeros);
	return true;
}
