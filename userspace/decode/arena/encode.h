/* SPDX-License-Identifier: MIT */
/* Builds a batch as the module does; see <linux/perfmark_record.h>. */
#ifndef PERFMARK_ARENA_ENCODE_H
#define PERFMARK_ARENA_ENCODE_H

#include <linux/perfmark_record.h>

#include "base/util.h"

struct pm_encoder {
	/* The batch is ->size bytes from here on. */
	struct perfmark_batch head;
	uint8_t rest[PERFMARK_MAX_PAYLOAD + 64];
	uint32_t size;

	uint32_t last_age_ns;
	uint32_t last_word;
	/* Entries that later marks may repeat, by a hash of their payloads. */
	struct pm_encoded {
		const uint8_t *data;
		uint32_t type;
		uint16_t size;
		uint16_t entry;
	} seen[64];
};

/* @head has all but what describes the layout. @weight may be NULL. */
void pm_encoder_start(struct pm_encoder *encoder, const struct perfmark_batch *head,
		      const uint64_t *weight, const struct perfmark_timens *timens);
/* @age_ns is under 2^31. Returns false if the batch is full, which an empty one never is. */
bool pm_encoder_add(struct pm_encoder *encoder, uint32_t age_ns, uint32_t type, const void *data,
		    uint32_t size);

#endif
