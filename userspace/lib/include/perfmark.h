/* SPDX-License-Identifier: MIT */
/*
 * libperfmark: let a program speak into perf recordings.
 *
 * There is no set-up call. Every call returns 0 or a negative errno, leaves errno
 * alone and prints nothing. No module, no permission and no listener are success,
 * and then a mark is one load and a branch: its arguments are not even checked.
 *
 * All calls are safe across threads and fork(), and all but the printf ones in
 * signal handlers. None keeps a pointer: a name's buffer may be reused at once.
 * Each call that takes a string has a twin, ending in _n, that takes a pointer and
 * a length. Every call is also a symbol of the library, for other languages.
 *
 * With PERFMARK_DISABLE defined, all of it compiles to nothing. With PERFMARK=off in
 * the environment, it does nothing.
 *
 * A program may cut itself off from the device, with seccomp or chroot(). Its marks
 * then still succeed, and those that cannot be delivered are counted as lost.
 *
 * Errors common to all marks:
 *	-EINVAL		a NULL name, or text without its NUL
 *	-EMSGSIZE	more than PERFMARK_MAX_PAYLOAD bytes, with the name's prefix
 *	-ENOMEM		the module could not allocate
 */
#ifndef PERFMARK_H
#define PERFMARK_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/types.h>

#include <perfmark/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As in <linux/perfmark_record.h>; the compiler checks that where both are included. */
#define PERFMARK_MAX_PAYLOAD	32768

/* The scope of a gate. */
#define PERFMARK_THREAD		0
#define PERFMARK_PROCESS	1

/* The library compiles the inline calls once more, as its own symbols. */
#ifndef PERFMARK_INLINE
#define PERFMARK_INLINE static inline
#endif

#pragma GCC visibility push(default)

/*
 * What the inline calls are made of. This is ABI, but not for programs to use.
 *
 * The library maps the module's status page over perfmark_page, so that one load
 * from a fixed address tells whether anyone listens.
 */
#if defined(__x86_64__) || defined(__i386__)
#define PERFMARK_PAGE_SIZE	4096
#else
#define PERFMARK_PAGE_SIZE	65536
#endif

extern uint32_t perfmark_page[PERFMARK_PAGE_SIZE / sizeof(uint32_t)];

/* Binding a call at its first use would count in the first span. */
#if defined(__GNUC__) && !defined(__clang__)
#define PERFMARK_BIND_NOW	__attribute__((noplt))
#else
#define PERFMARK_BIND_NOW
#endif

int perfmark_do_write(uint32_t type, const void *data, size_t size);
int perfmark_do_write_weighted(uint64_t weight, uint32_t type, const void *data, size_t size);
int perfmark_do_send(pid_t tid, uint64_t weight, uint32_t type, const void *data, size_t size);
int perfmark_do_text(const char *text, size_t size);
int perfmark_do_vprintf(const char *format, va_list args) __attribute__((format(printf, 1, 0)));
PERFMARK_BIND_NOW int perfmark_do_begin(const char *name, size_t size);
PERFMARK_BIND_NOW int perfmark_do_begin_string(const char *name, uint64_t *token);
PERFMARK_BIND_NOW int perfmark_do_end(void);
PERFMARK_BIND_NOW int perfmark_do_scope_begin(const char *name, size_t size, uint64_t *token);
PERFMARK_BIND_NOW int perfmark_do_scope_end(const uint64_t *token);
int perfmark_do_arg(uint32_t type, const char *key, size_t key_size, const void *value,
		    size_t value_size);
int perfmark_do_named(uint32_t type, uint64_t value, const char *name, size_t size);
int perfmark_do_layout(uint32_t type, const char *description);
int perfmark_do_gate(unsigned int id, int scope, int open);
int perfmark_do_connect(void);
int perfmark_do_prepare_thread(void);

#ifdef __cplusplus
#define PERFMARK_CAST(type, value)	static_cast<type>(value)
#else
#define PERFMARK_CAST(type, value)	((type)(value))
#endif

#if defined(__cplusplus) && __cplusplus >= 201103L
#define PERFMARK_NULL			nullptr
#else
#define PERFMARK_NULL			NULL
#endif

#ifdef PERFMARK_DISABLE
#define PERFMARK_LISTENING	0
#define PERFMARK_ALWAYS(call)	(0 ? (call) : 0)
#else
#define PERFMARK_LISTENING	(__atomic_load_n(perfmark_page, __ATOMIC_RELAXED) != 0)
#define PERFMARK_ALWAYS(call)	(call)
#endif

#define PERFMARK_IF_LISTENING(call)	(__builtin_expect(PERFMARK_LISTENING, 0) ? (call) : 0)
#define PERFMARK_LENGTH(string)		((string) ? strlen(string) : 0)
/* Other names of spans are measured by the library, which keeps that work out of the counts. */
#define PERFMARK_HAS_KNOWN_LENGTH(name)	__builtin_constant_p(PERFMARK_LENGTH(name))

/**
 * perfmark_enabled() - is it worth preparing a mark?
 *
 * Return: 0 if a mark of this process is surely not recorded, 1 if it may be.
 */
PERFMARK_INLINE int perfmark_enabled(void)
{
	return PERFMARK_LISTENING;
}

/**
 * perfmark_write() - mark with a payload of any type
 * @type: 0 for a string whose size includes its NUL. Applications use types from
 *	PERFMARK_TYPE_APPLICATION on; perfmark(5) says how to pick one.
 * @data: the payload
 * @size: its bytes
 */
PERFMARK_INLINE int perfmark_write(uint32_t type, const void *data, size_t size)
{
	return PERFMARK_IF_LISTENING(perfmark_do_write(type, data, size));
}

/**
 * perfmark_layout() - PERFMARK_LAYOUT() at run time, and for other languages
 * @type: as for perfmark_write()
 * @description: such as "io lba:u64 len:u32 op:u8"; perfmark(5) has the rules
 *
 * Not for signal handlers. It replaces an earlier layout of @type.
 *
 * Return: -EINVAL for a type below 256; -EMSGSIZE for a text of about 4,000 bytes or more;
 * -ENOSPC after 256 types or 256 KB of text.
 */
PERFMARK_INLINE int perfmark_layout(uint32_t type, const char *description)
{
	return PERFMARK_ALWAYS(perfmark_do_layout(type, description));
}

/* Marks with text, as it is. */
PERFMARK_INLINE int perfmark_text(const char *text)
{
	return PERFMARK_IF_LISTENING(perfmark_do_text(text, PERFMARK_LENGTH(text)));
}

PERFMARK_INLINE int perfmark_text_n(const char *text, size_t size)
{
	return PERFMARK_IF_LISTENING(perfmark_do_text(text, size));
}

/**
 * perfmark_printf() - mark with formatted text
 * @format: as for printf()
 *
 * A macro: while nobody listens, its arguments are not evaluated.
 */
int perfmark_printf(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* So that the compiler does not warn of a result that is unused. */
static inline int perfmark_unchecked(int result)
{
	return result;
}

#define perfmark_printf(...) perfmark_unchecked(PERFMARK_IF_LISTENING(perfmark_printf(__VA_ARGS__)))

__attribute__((format(printf, 1, 0)))
PERFMARK_INLINE int perfmark_vprintf(const char *format, va_list args)
{
	return PERFMARK_IF_LISTENING(perfmark_do_vprintf(format, args));
}

/**
 * perfmark_begin() - open a span on this thread
 * @name: spans of one name are added up in reports
 *
 * Spans nest. Call perfmark_end() once for each call, whatever it returned.
 */
PERFMARK_INLINE int perfmark_begin(const char *name)
{
	return PERFMARK_IF_LISTENING(PERFMARK_HAS_KNOWN_LENGTH(name) ?
				     perfmark_do_begin(name, PERFMARK_LENGTH(name)) :
				     perfmark_do_begin_string(name, PERFMARK_NULL));
}

PERFMARK_INLINE int perfmark_begin_n(const char *name, size_t size)
{
	return PERFMARK_IF_LISTENING(perfmark_do_begin(name, size));
}

/* Closes this thread's innermost span, or on a fiber that fiber's. */
PERFMARK_INLINE int perfmark_end(void)
{
	return PERFMARK_IF_LISTENING(perfmark_do_end());
}

/**
 * PERFMARK_SCOPE() - a span from here to the end of the enclosing block
 * @name: as for perfmark_begin()
 *
 * A declaration. The span ends on return, break and goto too, and longjmp() cuts it off.
 * It knows which span it ends, so it suits fibers and coroutines. C++ also has the
 * class perfmark::scope.
 */
#define PERFMARK_SCOPE(name)	PERFMARK_SCOPE_IN(PERFMARK_JOIN(perfmark_scope_, __COUNTER__), name)

#define PERFMARK_SCOPE_IN(token, name)						\
	uint64_t token __attribute__((cleanup(perfmark_end_scope))) = 0,	\
		 PERFMARK_JOIN(token, _begun) __attribute__((unused)) =		\
			 perfmark_begin_scope(&(token), name)

#define PERFMARK_JOIN(a, b)	PERFMARK_PASTE(a, b)
#define PERFMARK_PASTE(a, b)	a##b

static inline uint64_t perfmark_begin_scope(uint64_t *token, const char *name)
{
	return !PERFMARK_IF_LISTENING(PERFMARK_HAS_KNOWN_LENGTH(name) ?
				      perfmark_do_scope_begin(name, PERFMARK_LENGTH(name), token) :
				      perfmark_do_begin_string(name, token));
}

static inline void perfmark_end_scope(const uint64_t *token)
{
	(void)PERFMARK_IF_LISTENING(perfmark_do_scope_end(token));
}

/* Describe this thread's innermost span. Reports select and group by these. */
PERFMARK_INLINE int perfmark_arg_int_n(const char *key, size_t size, int64_t value)
{
	return PERFMARK_IF_LISTENING(perfmark_do_arg(PERFMARK_TYPE_ARG_INT, key, size, &value,
						     sizeof(value)));
}

PERFMARK_INLINE int perfmark_arg_int(const char *key, int64_t value)
{
	return PERFMARK_IF_LISTENING(perfmark_arg_int_n(key, PERFMARK_LENGTH(key), value));
}

PERFMARK_INLINE int perfmark_arg_str_n(const char *key, size_t key_size, const char *value,
				       size_t value_size)
{
	return PERFMARK_IF_LISTENING(perfmark_do_arg(PERFMARK_TYPE_ARG_STR, key, key_size, value,
						     value_size));
}

PERFMARK_INLINE int perfmark_arg_str(const char *key, const char *value)
{
	return PERFMARK_IF_LISTENING(perfmark_do_arg(PERFMARK_TYPE_ARG_STR, key,
						     PERFMARK_LENGTH(key), value,
						     PERFMARK_LENGTH(value)));
}

/**
 * perfmark_async_begin() - open a span that belongs to no thread
 * @name: with @id, tells it from the others that are open in this process
 * @id: a request's number, say
 *
 * Any thread of the process may end it, with the same name and id.
 */
PERFMARK_INLINE int perfmark_async_begin(const char *name, uint64_t id)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_ASYNC_BEGIN, id,
						       name, PERFMARK_LENGTH(name)));
}

PERFMARK_INLINE int perfmark_async_begin_n(const char *name, size_t size, uint64_t id)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_ASYNC_BEGIN, id, name, size));
}

PERFMARK_INLINE int perfmark_async_end(const char *name, uint64_t id)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_ASYNC_END, id,
						       name, PERFMARK_LENGTH(name)));
}

PERFMARK_INLINE int perfmark_async_end_n(const char *name, size_t size, uint64_t id)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_ASYNC_END, id, name, size));
}

/* This thread works for that async span until it leaves it, or enters another. */
PERFMARK_INLINE int perfmark_async_enter(const char *name, uint64_t id)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_ASYNC_ENTER, id,
						       name, PERFMARK_LENGTH(name)));
}

PERFMARK_INLINE int perfmark_async_enter_n(const char *name, size_t size, uint64_t id)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_ASYNC_ENTER, id, name, size));
}

PERFMARK_INLINE int perfmark_async_leave(void)
{
	return perfmark_write(PERFMARK_TYPE_ASYNC_LEAVE, PERFMARK_NULL, 0);
}

/* Reports the present value of a quantity, such as a queue's depth. */
PERFMARK_INLINE int perfmark_counter_n(const char *name, size_t size, int64_t value)
{
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_COUNTER,
						       PERFMARK_CAST(uint64_t, value), name, size));
}

PERFMARK_INLINE int perfmark_counter(const char *name, int64_t value)
{
	return PERFMARK_IF_LISTENING(perfmark_counter_n(name, PERFMARK_LENGTH(name), value));
}

/* The same for a quantity that is no integer, such as a load of 0.75. */
PERFMARK_INLINE int perfmark_counter_double_n(const char *name, size_t size, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	return PERFMARK_IF_LISTENING(perfmark_do_named(PERFMARK_TYPE_FRACTION, bits, name, size));
}

PERFMARK_INLINE int perfmark_counter_double(const char *name, double value)
{
	return PERFMARK_IF_LISTENING(perfmark_counter_double_n(name, PERFMARK_LENGTH(name), value));
}

/**
 * perfmark_write_weighted() - perfmark_write() with a weight
 * @weight: bytes, nanoseconds or whatever perf report is to rank call sites by
 * @type: as for perfmark_write()
 * @data: the payload
 * @size: its bytes
 *
 * It is always a sample of its own, and so a system call.
 */
PERFMARK_INLINE int perfmark_write_weighted(uint64_t weight, uint32_t type, const void *data,
					    size_t size)
{
	return PERFMARK_IF_LISTENING(perfmark_do_write_weighted(weight, type, data, size));
}

/**
 * perfmark_send() - put a mark into the recordings that watch another thread
 * @tid: the thread, in the caller's PID namespace
 * @weight: as for perfmark_write_weighted()
 * @type: as for perfmark_write()
 * @data: the payload
 * @size: its bytes
 *
 * It is written when that thread next runs. Only the module knows who listens to
 * the thread, so this is a system call whenever the module is there.
 *
 * Return: also -ESRCH; -EPERM if the thread is another user's and the caller lacks
 * CAP_PERFMON; -ENOBUFS if too much is waiting for it already; -ENOTCONN if the program
 * has cut itself off from the device.
 */
PERFMARK_INLINE int perfmark_send(pid_t tid, uint64_t weight, uint32_t type, const void *data,
				  size_t size)
{
	return PERFMARK_ALWAYS(perfmark_do_send(tid, weight, type, data, size));
}

/**
 * perfmark_gate_open() - start the perf groups behind a gate
 * @id: 0 to 63
 * @scope: PERFMARK_THREAD or PERFMARK_PROCESS; their gates are separate
 *
 * They are running when the call returns. Opens nest. A gate keeps its state while
 * nobody watches, so this is a system call whenever the module is there.
 *
 * Return: -EINVAL for another id or scope; -ENOTCONN as for perfmark_send().
 */
PERFMARK_INLINE int perfmark_gate_open(unsigned int id, int scope)
{
	return PERFMARK_ALWAYS(perfmark_do_gate(id, scope, 1));
}

/* Undoes one perfmark_gate_open(); -EALREADY if the gate is not open. */
PERFMARK_INLINE int perfmark_gate_close(unsigned int id, int scope)
{
	return PERFMARK_ALWAYS(perfmark_do_gate(id, scope, 0));
}

/**
 * perfmark_connect() - look again for a device that was not there at the start
 *
 * Return: 0 if marks can now be recorded; otherwise why not, such as -ENOENT, -EACCES, or
 * -ECANCELED under PERFMARK=off.
 */
PERFMARK_INLINE int perfmark_connect(void)
{
	return PERFMARK_ALWAYS(perfmark_do_connect());
}

/**
 * perfmark_prepare_thread() - set up this thread's buffer ahead of its first mark
 *
 * Return: -ENOMEM, or -EDQUOT if the user has too many buffers. The thread's marks
 * are then system calls.
 */
PERFMARK_INLINE int perfmark_prepare_thread(void)
{
	return PERFMARK_ALWAYS(perfmark_do_prepare_thread());
}

/* The library's version, such as "1.2.3". */
const char *perfmark_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#include <perfmark/clock.h>
#include <perfmark/layout.h>

#if defined(__cplusplus) && __cplusplus >= 201103L
#include <perfmark/scope.hpp>
#endif

#endif /* PERFMARK_H */
