// SPDX-License-Identifier: MIT
/* span: triggers. A window lies just inside its span, so that it holds none of libperfmark. */
#include <dlfcn.h>
#include <perfmark.h>

#include "hooks.h"

static int (*next_begin)(const char *name, size_t size);
static int (*next_begin_string)(const char *name, uint64_t *token);
static int (*next_end)(void);
static int (*next_scope_begin)(const char *name, size_t size, uint64_t *token);
static int (*next_scope_end)(const uint64_t *token);

static THREAD_LOCAL unsigned int depth;
/* By trigger: the span that it is in, or 0. A scope is known by its token, another by its depth. */
static THREAD_LOCAL uintptr_t inside[TRIGGER_MAX];

static void __attribute__((constructor(102))) find_library(void)
{
	next_begin = dlsym(RTLD_NEXT, "perfmark_do_begin");
	next_begin_string = dlsym(RTLD_NEXT, "perfmark_do_begin_string");
	next_end = dlsym(RTLD_NEXT, "perfmark_do_end");
	next_scope_begin = dlsym(RTLD_NEXT, "perfmark_do_scope_begin");
	next_scope_end = dlsym(RTLD_NEXT, "perfmark_do_scope_end");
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

static void enter(const char *name, size_t size, uintptr_t span)
{
	uint32_t set = 0;

	for_each_bit(i, name ? triggers.of_kind[TRIGGER_SPAN] : 0) {
		const struct trigger *trigger = &triggers.at[i];

		/* A scope in the place of an open one shows that longjmp() has left that. */
		if ((inside[i] && inside[i] != span) || strlen(trigger->name) != size ||
		    memcmp(trigger->name, name, size))
			continue;
		inside[i] = trigger->role == TRIGGER_DURING ? span : 0;
		set |= BIT(i);
	}
	if (set)
		report(set, false);
}

static void leave(uintptr_t span)
{
	uint32_t set = 0;

	for_each_bit(i, span ? triggers.of_kind[TRIGGER_SPAN] : 0) {
		if (inside[i] == span) {
			inside[i] = 0;
			set |= BIT(i);
		}
	}
	if (set)
		report(set, true);
}

int perfmark_do_begin(const char *name, size_t size)
{
	int err;

	if (!next_begin)
		find_library();
	err = next_begin(name, size);
	enter(name, size, ++depth);
	return err;
}

int perfmark_do_begin_string(const char *name, uint64_t *token)
{
	int err;

	if (!next_begin_string)
		find_library();
	err = next_begin_string(name, token);
	enter(name, PERFMARK_LENGTH(name), token ? (uintptr_t)token : ++depth);
	return err;
}

int perfmark_do_end(void)
{
	if (!next_end)
		find_library();
	leave(depth);
	depth -= !!depth;
	return next_end();
}

int perfmark_do_scope_begin(const char *name, size_t size, uint64_t *token)
{
	int err;

	if (!next_scope_begin)
		find_library();
	err = next_scope_begin(name, size, token);
	enter(name, size, (uintptr_t)token);
	return err;
}

int perfmark_do_scope_end(const uint64_t *token)
{
	if (!next_scope_end)
		find_library();
	leave((uintptr_t)token);
	return next_scope_end(token);
}
