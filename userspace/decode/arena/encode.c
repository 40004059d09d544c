// SPDX-License-Identifier: MIT
#include "encode.h"

/* A reader holds a batch of each thread at a time, so they are no larger than the module's. */
#define BATCH_BYTES 7168
#define WORD ((uint32_t)sizeof(uint32_t))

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
	encoder->head.version = head->source == PERFMARK_SOURCE_BUFFER ? PERFMARK_BATCH_PACKED :
									 PERFMARK_BATCH_VERSION;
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
	encoder->last_word = 0;
	memset(encoder->seen, 0, sizeof(encoder->seen));
}

/* What follows the word, the middle and the end tell a payload from most others. */
static struct pm_encoded *place_of(struct pm_encoder *encoder, uint32_t type, const uint8_t *data,
				   uint32_t size)
{
	uint32_t hash = type + size * 31;

	if (size > WORD)
		hash += ((data[WORD] * 31 + data[(size + WORD) / 2]) * 31 + data[size - 1]) << 10;
	return &encoder->seen[hash * 0x9e3779b9U >> 26];
}

static void put_repeat(struct pm_encoder *encoder, const struct pm_encoded *seen, uint32_t word,
		       uint32_t age_ns)
{
	uint32_t step = pm_min(word - encoder->last_word + PERFMARK_REPEAT_BIAS, PERFMARK_REPEAT_STEP);
	uint32_t ns = pm_min(encoder->last_age_ns - age_ns, PERFMARK_REPEAT_NS);
	uint32_t repeat = PERFMARK_REPEAT | seen->entry << PERFMARK_REPEAT_ENTRY_SHIFT |
			  step << PERFMARK_REPEAT_STEP_SHIFT | ns;

	append(encoder, &repeat, WORD);
	if (step == PERFMARK_REPEAT_STEP)
		append(encoder, &word, WORD);
	if (ns == PERFMARK_REPEAT_NS)
		append(encoder, &age_ns, WORD);
	encoder->last_word = word;
}

bool pm_encoder_add(struct pm_encoder *encoder, uint32_t age_ns, uint32_t type, const void *data,
		    uint32_t size)
{
	struct perfmark_entry entry = { age_ns, size, type > UINT8_MAX ? 0 : type,
					type > UINT8_MAX ? PERFMARK_ENTRY_WIDE_TYPE : 0 };
	struct pm_encoded *seen = place_of(encoder, type, data, size);
	uint32_t word, offset = encoder->size - encoder->head.header_size;

	if (encoder->head.nr_marks && encoder->size + size > BATCH_BYTES)
		return false;
	encoder->head.nr_marks++;
	if (size >= WORD && seen->size == size && seen->type == type &&
	    !memcmp(seen->data + WORD, (const char *)data + WORD, size - WORD)) {
		memcpy(&word, data, WORD);
		put_repeat(encoder, seen, word, age_ns);
	} else {
		append(encoder, &entry, sizeof(entry));
		append(encoder, &type, entry.flags ? WORD : 0);
		*seen = (struct pm_encoded){ append(encoder, data, size), type, size, offset / WORD };
		append(encoder, &(uint32_t){ 0 }, -size % WORD);
	}
	encoder->last_age_ns = age_ns;
	return true;
}
