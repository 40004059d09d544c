// SPDX-License-Identifier: MIT
/* span: triggers. A window lies just inside its span, so that it holds none of libperfmark. */
#include <dlfcn.h>
#include <perfmark.h>

#include "hooks.h"

static int (*next_begin)(const char *name, size_t size);
static int (*next_end)(void);

static THREAD_LOCAL unsigned int depth;
/* By trigger: the depth of the span that it is in, or 0. */
static THREAD_LOCAL unsigned int depths[TRIGGER_MAX];

static void __attribute__((constructor(102))) find_library(void)
{
	next_begin = dlsym(RTLD_NEXT, "perfmark_do_begin");
	next_end = dlsym(RTLD_NEXT, "perfmark_do_end");
}

static __attribute__((noinline)) void report(uint32_t set, bool returned)
{
	int saved_errno = errno;
	struct preload_hit hit;

	memset(&hit, 0, offsetof(struct preload_hit, call.path));
	hit.triggers = set;
	hit.returned = returned;
	tell_keeper(&hit);
	errno = saved_errno;
}

int perfmark_do_begin(const char *name, size_t size)
{
	uint32_t set = 0;
	int err;

	if (!next_begin)
		find_library();
	err = next_begin(name, size);
	depth++;
	for_each_bit(i, name ? triggers.of_kind[TRIGGER_SPAN] : 0) {
		const struct trigger *trigger = &triggers.at[i];

		if (depths[i] || strlen(trigger->name) != size || memcmp(trigger->name, name, size))
			continue;
		depths[i] = trigger->role == TRIGGER_DURING ? depth : 0;
		set |= BIT(i);
	}
	if (set)
		report(set, false);
	return err;
}

int perfmark_do_end(void)
{
	uint32_t set = 0;

	if (!next_end)
		find_library();
	for_each_bit(i, depth ? triggers.of_kind[TRIGGER_SPAN] : 0) {
		if (depths[i] == depth) {
			depths[i] = 0;
			set |= BIT(i);
		}
	}
	if (set)
		report(set, true);
	depth -= !!depth;
	return next_end();
}
