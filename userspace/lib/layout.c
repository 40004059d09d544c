// SPDX-License-Identifier: MIT
/*
 * The layouts of the program's types. A thread sends one ahead of its first record of
 * that type, and again in each new era: see struct perfmark_buffer.
 *
 * They are copied, since a plug-in that gave one may be unloaded, and never freed, since
 * any thread may be sending one.
 */

#include <perfmark.h>

#include "base/util.h"
#include "emit.h"

#define NR_TYPES	256
#define LONGEST		4000

struct layout {
	uint32_t type;
	uint32_t size;
	char text[];
};

static const struct layout *layouts[NR_TYPES];
static uint32_t pool[NR_TYPES * 256];
static size_t pool_used;
/* A layout that is replaced begins an era too. */
static uint32_t nr_added;

static __thread struct {
	uint64_t era;
	uint64_t bits[NR_TYPES / 64];
} sent;

/* Returns the index of @type's place or of a free one, or -1. */
static int find(uint32_t type, const struct layout **layout)
{
	for (uint32_t i = 0; i < NR_TYPES; i++) {
		*layout = __atomic_load_n(&layouts[(type + i) % NR_TYPES], __ATOMIC_ACQUIRE);
		if (!*layout || (*layout)->type == type)
			return (int)((type + i) % NR_TYPES);
	}
	return -1;
}

static void describe(uint32_t type)
{
	const struct perfmark_thread *thread = perfmark_thread();
	const struct perfmark_buffer *buffer = thread->buffer;
	uint64_t era = thread->epoch + ((uint64_t)(nr_added + (buffer ? buffer->era : 0)) << 32);
	const struct layout *layout;
	int i = find(type, &layout);

	if (sent.era != era) {
		memset(sent.bits, 0, sizeof(sent.bits));
		sent.era = era;
	}
	/* While marks are being dropped, it would only add to their count. */
	if (i < 0 || !layout || sent.bits[i / 64] >> i % 64 & 1 || (buffer && buffer->lost))
		return;
	perfmark_do_write(PERFMARK_TYPE_LAYOUT, layout->text, layout->size);
	sent.bits[i / 64] |= (uint64_t)!(buffer && buffer->lost) << i % 64;
}

int perfmark_do_layout(uint32_t type, const char *description)
{
	char text[LONGEST];
	size_t size = description ? snprintf(text, sizeof(text), "%#x=%s", type, description) : 0;
	size_t words = (sizeof(struct layout) + size) / sizeof(*pool) + 1, at;
	const struct layout *old;
	struct layout *layout;
	int i = find(type, &old);

	if (type < PERFMARK_TYPE_APPLICATION || !size || size >= sizeof(text))
		return size >= sizeof(text) ? -EMSGSIZE : -EINVAL;
	/* One in a header comes once for each file that includes it. */
	if (old && !strcmp(old->text, text))
		return 0;
	at = __atomic_fetch_add(&pool_used, words, __ATOMIC_RELAXED);
	if (at + words > ARRAY_SIZE(pool))
		return -ENOSPC;
	layout = memcpy(&pool[at], &(struct layout) { type, (uint32_t)size }, sizeof(*layout));
	memcpy(layout->text, text, size);
	while (i >= 0 && !__atomic_compare_exchange_n(&layouts[i], &old, layout, false,
						      __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		i = find(type, &old);
	__atomic_fetch_add(&nr_added, 1, __ATOMIC_RELEASE);
	perfmark_describe = describe;
	return i < 0 ? -ENOSPC : 0;
}

int perfmark_do_struct(uint32_t type, const char *name, size_t size,
		       const struct perfmark_member *member)
{
	char text[2 * LONGEST], *end = text;

	end += snprintf(end, LONGEST, "%.200s size=%zu", name, size);
	for (; member->name && end < text + LONGEST; member++) {
		/* What is wider than any number, such as a long double, is shown as bytes. */
		size_t each = member->element_size > sizeof(uint64_t) ? 1 : member->element_size;

		end += snprintf(end, LONGEST / 2, " %.200s:", member->name);
		if (member->kind == 'c')
			end = stpcpy(end, "char");
		else
			end += snprintf(end, LONGEST / 8, "%c%zu",
					each < member->element_size ? 'u' : member->kind, 8 * each);
		if (member->is_array || each < member->size)
			end += snprintf(end, LONGEST / 8, "[%zu]", member->size / each);
		end += snprintf(end, LONGEST / 8, "@%zu", member->offset);
	}
	return perfmark_do_layout(type, text);
}
