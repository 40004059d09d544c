/* SPDX-License-Identifier: MIT */
/*
 * Small things that the library and the command share. Names that begin with
 * pm_ are internal: the shared library does not export them.
 *
 * This is also where every file gets the basic headers of the C library.
 */
#ifndef PERFMARK_UTIL_H
#define PERFMARK_UTIL_H

#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif
#define PM_PRINTF(string, first) __attribute__((format(printf, string, first)))

/*
 * Declares a function that has a short name in the source. The linker knows it as pm_NAME,
 * so that it cannot clash with a name in a program that links a static library of ours.
 */
#define PM_SHORT(name, ...) name(__VA_ARGS__) __asm__("pm_" #name)

/*
 * A variable with one of these is released when it goes out of scope, so it needs an initializer.
 * PM_FREE is for a pointer, or for a structure that begins with one, such as a strbuf.
 */
#define PM_FREE __attribute__((cleanup(pm_free_at)))
#define PM_CLOSE __attribute__((cleanup(pm_close_at)))
/* A declaration: errno is as it was when the scope is left. */
#define PM_KEEP_ERRNO \
	const int kept_errno __attribute__((cleanup(pm_restore_errno), unused)) = errno

static inline void pm_free_at(void *variable)
{
	void *memory;

	free(*(void **)memcpy(&memory, variable, sizeof(memory)));
}

static inline void pm_close_at(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

static inline void pm_restore_errno(const int *kept)
{
	errno = *kept;
}

#define PM_IS_BIG_ENDIAN (htobe16(1) == 1)

#define NSEC_PER_USEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL

static inline uint64_t pm_min(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

static inline uint64_t pm_max(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

/* As qsort() wants it, for numbers of any type. */
#define PM_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int pm_compare(uint64_t a, uint64_t b)
{
	return PM_COMPARE(a, b);
}

/* Sums and differences of numbers from a file stop at the ends of the range. */
static inline uint64_t pm_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

static inline uint64_t pm_sub(uint64_t a, uint64_t b)
{
	return a > b ? a - b : 0;
}

static inline size_t pm_align8(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

static inline uint64_t pm_now(clockid_t clock)
{
	struct timespec now = {};

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* PERFMARK=off: the library is to do nothing at all. */
bool pm_is_switched_off(void);

/* The cause of a failure in words, for the command to print. */
struct pm_error {
	char text[512];
};

#define pm_error_set(error, ...) snprintf((error)->text, sizeof((error)->text), __VA_ARGS__)
/* Words the cause and yields @err, a negative errno. */
#define pm_fail(error, err, ...) (pm_error_set(error, __VA_ARGS__), (err))
#define pm_fail_plainly(error, err) pm_fail(error, err, "%s", strerror(-(err)))
#define pm_out_of_memory(error) pm_fail(error, -ENOMEM, "out of memory")

/*
 * A cursor over untrusted bytes. Reading past the end yields zero or NULL and
 * sets ->overrun, so a parser need check only once, at its end.
 */
struct pm_bytes {
	const uint8_t *at;
	size_t left;
	bool overrun;
};

static inline struct pm_bytes pm_bytes_of(const void *data, size_t size)
{
	return (struct pm_bytes){ .at = data, .left = size };
}

static inline const void *pm_take(struct pm_bytes *bytes, uint64_t size)
{
	const void *start = bytes->at;

	if (size > bytes->left || !start) {
		bytes->overrun = true;
		bytes->left = 0;
		return NULL;
	}
	bytes->at += size;
	bytes->left -= size;
	return start;
}

static inline const void *pm_take_array(struct pm_bytes *bytes, uint64_t count, size_t size)
{
	return pm_take(bytes, count > UINT32_MAX ? UINT64_MAX : count * size);
}

static inline void pm_take_copy(struct pm_bytes *bytes, void *to, size_t size)
{
	const void *from = pm_take(bytes, size);

	if (from)
		memcpy(to, from, size);
	else
		memset(to, 0, size);
}

static inline uint32_t pm_take_u32(struct pm_bytes *bytes)
{
	uint32_t value;

	pm_take_copy(bytes, &value, sizeof(value));
	return value;
}

static inline uint64_t pm_take_u64(struct pm_bytes *bytes)
{
	uint64_t value;

	pm_take_copy(bytes, &value, sizeof(value));
	return value;
}

/* A NUL-terminated string; "" on an overrun. */
static inline const char *pm_take_string(struct pm_bytes *bytes)
{
	size_t length = bytes->left ? strnlen((const char *)bytes->at, bytes->left) : 0;

	return pm_take(bytes, length + 1) ?: "";
}

/*
 * Makes room for @count elements in the array that @array points to the pointer
 * of. Returns 0 or -ENOMEM.
 */
int pm_reserve(void *array, size_t *capacity, size_t count, size_t element_size);
/* Adds @value behind the @count elements of such an array. Returns as above. */
#define pm_append(array, count, capacity, value) \
	(pm_reserve(&(array), &(capacity), (count) + 1, sizeof(*(array))) ?: \
	 ((array)[(count)++] = (value), 0))

int pm_write_all(int fd, const void *data, size_t size);
/* It moves the file's position. */
int pm_write_at(int fd, const void *data, size_t size, uint64_t offset);
/* All of the file or pipe @from. It moves the position to the end. */
int pm_copy_file(int from, int to);
/* -EIO if the file ends first. */
int pm_read_at(int fd, void *data, size_t size, uint64_t offset);
/* Returns the descriptor of a file without a name, in $TMPDIR or else /var/tmp or /tmp. */
int pm_temporary_file(struct pm_error *error);
/* Words a failed write to or read from one, and returns @err. */
int pm_temporary_file_failed(struct pm_error *error, int err);

#endif
