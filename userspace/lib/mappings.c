// SPDX-License-Identifier: MIT
/*
 * A plug-in that has the static library in it may be unloaded while its threads live.
 * Its destructor must not unmap their buffers, because it cannot tell that from exit(),
 * during which they go on marking. So it leaves the list to the next copy that is loaded.
 */

#include "base/util.h"
#include "mappings.h"

/* About as many as the module lets a user have. Other releases read this layout too. */
struct perfmark_mappings {
	uint64_t process;
	struct perfmark_mappings *next;
	struct perfmark_buffer *buffers[4094];
};

static struct perfmark_mappings *own;

/* A child of fork() has its parent's list, but none of the buffers. */
static bool is_current(const struct perfmark_mappings *list)
{
	return list && list->process == perfmark_status->process;
}

static struct perfmark_mappings *own_list(void)
{
	struct perfmark_mappings *list = __atomic_load_n(&own, __ATOMIC_ACQUIRE), *fresh;

	if (is_current(list))
		return list;
	fresh = mmap(NULL, sizeof(*fresh), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		     -1, 0);
	if (fresh == MAP_FAILED)
		return NULL;
	fresh->process = perfmark_status->process;
	if (__atomic_compare_exchange_n(&own, &list, fresh, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return fresh;
	munmap(fresh, sizeof(*fresh));
	return list;
}

struct perfmark_buffer **perfmark_mappings_add(struct perfmark_buffer *buffer)
{
	int saved = errno;
	struct perfmark_mappings *list = own_list();

	errno = saved;
	for (size_t i = 0; list && i < ARRAY_SIZE(list->buffers); i++) {
		struct perfmark_buffer *none = NULL;

		if (__atomic_compare_exchange_n(&list->buffers[i], &none, buffer, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return &list->buffers[i];
	}
	return NULL;
}

void perfmark_mappings_retire(void)
{
	struct perfmark_mappings *list = __atomic_load_n(&own, __ATOMIC_ACQUIRE);

	if (!is_current(list))
		return;
	while (!__atomic_compare_exchange_n(&perfmark_common.retired, &list->next, list, false,
					    __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
}

void perfmark_mappings_collect(void)
{
	struct perfmark_mappings *list, *next;

	if (perfmark_forbids(PERFMARK_CALL_MAP))
		return;
	list = __atomic_exchange_n(&perfmark_common.retired, NULL, __ATOMIC_ACQUIRE);
	for (; list; list = next) {
		for (size_t i = 0; i < ARRAY_SIZE(list->buffers); i++)
			if (list->buffers[i])
				munmap(list->buffers[i], perfmark_device_buffer_size());
		next = list->next;
		munmap(list, sizeof(*list));
	}
}
