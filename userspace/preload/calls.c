// SPDX-License-Identifier: MIT
/*
 * lib: triggers, and trace_marker. These functions take only integers and pointers,
 * which 64-bit Linux passes in registers, so one prototype serves them all.
 */
#include <dlfcn.h>
#include <perfmark.h>

#include "hooks.h"

#define SIX_ARGUMENTS long a, long b, long c, long d, long e, long f

/* With these a program tests whether it may write to trace_marker. */
#define TESTS(X) \
	X(access, access, INT) X(access, eaccess, INT) X(access, euidaccess, INT) \
	X(stat, stat, INT) X(stat, stat64, INT) X(stat, lstat, INT) X(stat, lstat64, INT) \
	X(statat, fstatat, INT) X(statat, fstatat64, INT) X(statat, statx, INT) \
	X(accessat, faccessat, INT)
#define HOOKS(X) PRELOAD_CALLS(X) TESTS(X)

struct hook {
	const char *symbol;
	const char *name;
	enum { RETURNS_INT, RETURNS_LONG, RETURNS_STREAM } returns;
	long (*next)(long a, long b, long c, long d, long e, long f);
	uint32_t triggers;
	/* If not 0: the argument, from 1, that may name trace_marker. */
	int path;
};

#define HOOK_ID(name, symbol, ...) HOOK_##symbol,
#define HOOK_ROW(name, symbol, returns) { #symbol, #name, RETURNS_##returns, NULL, 0, 0 },

enum { HOOKS(HOOK_ID) };

static struct hook hooks[] = { HOOKS(HOOK_ROW) };

static bool is_test(const struct hook *hook)
{
	return hook >= &hooks[HOOK_access];
}

static int path_argument(const struct hook *hook)
{
	if (!strcmp(hook->name, "creat"))
		return 1;
	if (!is_test(hook) && !strstr(hook->name, "open"))
		return 0;
	return strlen(hook->name) > strlen("stat") && strstr(hook->name, "at") ? 2 : 1;
}

/* Now, because dlsym() has no place in a window or a signal handler. */
static void __attribute__((constructor(102))) set_up_hooks(void)
{
	const char *wish = secure_getenv(PRELOAD_TRACE_MARKER);
	bool takes_marker = wish && !strcmp(wish, "1") && !perfmark_connect();
	int saved_errno = errno;

	for (struct hook *hook = hooks; hook < hooks + ARRAY_SIZE(hooks); hook++) {
		hook->next = dlsym(RTLD_NEXT, hook->symbol);
		hook->path = takes_marker ? path_argument(hook) : 0;
		for_each_bit(i, triggers.of_kind[TRIGGER_LIB])
			if (!strcmp(triggers.at[i].name, hook->name))
				hook->triggers |= BIT(i);
	}
	errno = saved_errno;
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

static long call_next(const struct hook *hook, const long *args)
{
	return hook->next(args[0], args[1], args[2], args[3], args[4], args[5]);
}

static long call_with_stand_in(const struct hook *hook, long *args)
{
	long *path = &args[hook->path - 1], result;
	int saved_errno = errno;
	const struct stand_in *file = marker_stand_in(hook->path == 2 ? (int)args[0] : AT_FDCWD,
						      (const char *)*path);
	const char *other = !file ? NULL : is_test(hook) ? file->to_test : file->to_open;

	errno = saved_errno;
	if (!other || !file->is_marker || is_test(hook)) {
		result = call_next(hook, args);
		if (!other || plain_result(hook, result) >= 0)
			return result;
	}
	*path = (long)other;
	errno = saved_errno;
	result = call_next(hook, args);
	if (file->is_raw && !is_test(hook) && plain_result(hook, result) >= 0)
		marker_make_raw((int)plain_result(hook, result));
	return result;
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

	errno = saved_errno;
	result = hook->path ? call_with_stand_in(hook, args) : call_next(hook, args);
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
	if (hook->triggers || hook->path)
		return watch_call(hook, (long[]){ a, b, c, d, e, f });
	return hook->next(a, b, c, d, e, f);
}

#define HOOK_FUNCTION(name, symbol, ...) \
	EXPORT long hook_##symbol(SIX_ARGUMENTS) __asm__(#symbol); \
	long hook_##symbol(SIX_ARGUMENTS) \
	{ \
		return pass_on(&hooks[HOOK_##symbol], a, b, c, d, e, f); \
	}

HOOKS(HOOK_FUNCTION)
