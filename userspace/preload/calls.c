// SPDX-License-Identifier: MIT
/*
 * lib: triggers, and trace_marker. These functions take only integers and pointers,
 * which 64-bit Linux passes in registers, so one prototype serves them all.
 */
#include <dlfcn.h>
#include <linux/perfmark.h>
#include <perfmark.h>

#include "hooks.h"

#define SIX_ARGUMENTS long a, long b, long c, long d, long e, long f

struct hook {
	const char *symbol;
	const char *name;
	enum { RETURNS_INT, RETURNS_LONG, RETURNS_STREAM } returns;
	long (*next)(long a, long b, long c, long d, long e, long f);
	uint32_t triggers;
	/* If not 0: the argument, from 1, that may name trace_marker. */
	int opens;
};

#define HOOK_ID(name, symbol, ...) HOOK_##symbol,
#define HOOK_ROW(name, symbol, returns) { #symbol, #name, RETURNS_##returns, NULL, 0, 0 },

enum { PRELOAD_CALLS(HOOK_ID) };

static struct hook hooks[] = { PRELOAD_CALLS(HOOK_ROW) };

static int opening_argument(const char *name)
{
	if (!strcmp(name, "openat"))
		return 2;
	return strstr(name, "open") || !strcmp(name, "creat");
}

/* Now, because dlsym() has no place in a window or a signal handler. */
static void __attribute__((constructor(102))) set_up_hooks(void)
{
	const char *wish = secure_getenv(PRELOAD_TRACE_MARKER);
	bool takes_marker = wish && !strcmp(wish, "1") && !perfmark_connect();
	int saved_errno = errno;

	for (struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		hook->next = dlsym(RTLD_NEXT, hook->symbol);
		hook->opens = takes_marker ? opening_argument(hook->name) : 0;
		for_each_bit(i, triggers.of_kind[TRIGGER_LIB])
			if (!strcmp(triggers.at[i].name, hook->name))
				hook->triggers |= BIT(i);
	}
	errno = saved_errno;
}

static long in_place_of_marker(long path)
{
	const char *tail = path ? strstr((const char *)path, "/tracing/trace_marker") : NULL;

	return tail && !tail[strlen("/tracing/trace_marker")] ? (long)PERFMARK_DEVICE : path;
}

/* Only the keeper knows the open windows that a stop may refer to. */
static bool may_match(const struct trigger *trigger, const struct trigger_call *call)
{
	return trigger->start_fields || trigger_matches(trigger, call, NULL);
}

/* Returns the triggers that want to hear of the return. */
static uint32_t report_entry(struct preload_hit *hit, uint32_t set)
{
	uint32_t later = 0;

	call_describe(&hit->call, &triggers, set, getpid(), gettid(), false);
	hit->triggers = 0;
	hit->returned = false;
	for_each_bit(i, set) {
		const struct trigger *trigger = &triggers.at[i];
		bool is_late = trigger_needs_result(trigger),
			       lasts = trigger->role == TRIGGER_DURING;

		if (!is_late && !may_match(trigger, &hit->call))
			continue;
		hit->triggers |= lasts || !is_late ? BIT(i) : 0;
		later |= lasts || is_late ? BIT(i) : 0;
	}
	tell_keeper(hit);
	return later;
}

static void report_return(struct preload_hit *hit, uint32_t set)
{
	call_describe(&hit->call, &triggers, set, getpid(), gettid(), true);
	hit->triggers = 0;
	hit->returned = true;
	for_each_bit(i, set)
		if (triggers.at[i].role == TRIGGER_DURING || may_match(&triggers.at[i], &hit->call))
			hit->triggers |= BIT(i);
	tell_keeper(hit);
}

/* As the system call would give it. */
static int64_t plain_result(const struct hook *hook, long result)
{
	if (hook->returns == RETURNS_STREAM)
		return result ? fileno((FILE *)result) : -errno;
	if (hook->returns == RETURNS_INT)
		result = (int)result;
	return result < 0 ? -errno : result;
}

static __attribute__((noinline)) long watch_call(const struct hook *hook, long *args)
{
	int saved_errno = errno;
	struct preload_hit hit;
	uint32_t later = 0;
	long result;

	memset(&hit, 0, offsetof(struct preload_hit, call.path));
	for (int i = 0; i < TRIGGER_NR_ARGS; i++)
		hit.call.args[i] = args[i];
	if (hook == &hooks[HOOK_fclose])
		hit.call.args[0] = fileno((FILE *)args[0]);
	if (hook->triggers)
		later = report_entry(&hit, hook->triggers);
	if (hook->opens)
		args[hook->opens - 1] = in_place_of_marker(args[hook->opens - 1]);

	errno = saved_errno;
	result = hook->next(args[0], args[1], args[2], args[3], args[4], args[5]);
	saved_errno = errno;

	if (later) {
		hit.call.ret = plain_result(hook, result);
		report_return(&hit, later);
	}
	errno = saved_errno;
	return result;
}

static inline long pass_on(struct hook *hook, SIX_ARGUMENTS)
{
	/* Another library's constructor may run before ours. */
	if (!hook->next)
		hook->next = dlsym(RTLD_NEXT, hook->symbol);
	if (hook->triggers || hook->opens)
		return watch_call(hook, (long[]){ a, b, c, d, e, f });
	return hook->next(a, b, c, d, e, f);
}

#define HOOK_FUNCTION(name, symbol, ...) \
	EXPORT long hook_##symbol(SIX_ARGUMENTS) __asm__(#symbol); \
	long hook_##symbol(SIX_ARGUMENTS) \
	{ \
		return pass_on(&hooks[HOOK_##symbol], a, b, c, d, e, f); \
	}

PRELOAD_CALLS(HOOK_FUNCTION)
