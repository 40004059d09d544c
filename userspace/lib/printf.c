// SPDX-License-Identifier: MIT
/*
 * A buffered printf mark is its format and a copy of its arguments, which the decoder
 * formats. Whatever would not give the same text there is formatted at once.
 */

#include <langinfo.h>
#include <perfmark.h>

#include "base/conversion.h"
#include "base/util.h"
#include "emit.h"

#define ROOM		512
#define PLAN_BITS	9

/* What to take from the arguments next. A step that is not negative is a string's precision. */
enum step { INT = -1, LONG = -2, DOUBLE = -3, WIDTH = -4, STRING_PRECISION = -5, GIVE_UP = -6 };

struct plan {
	uint8_t size;
	uint8_t nr_steps;
	bool has_double;
	int16_t steps[PM_FORMAT_ARGUMENTS + 2];
};

/* Each is written once. A format is found by its address, but known by its text. */
static struct known {
	bool is_taken;
	bool is_ready;
	struct plan plan;
	char format[148];
} known_formats[1 << PLAN_BITS];

static bool add_steps(struct plan *plan, const struct pm_conversion *conversion)
{
	static const int16_t steps[] = { [PM_ARGUMENT_INT] = INT, LONG, DOUBLE, ROOM };
	bool is_string = conversion->argument == PM_ARGUMENT_STRING;

	if (conversion->width == PM_FORMAT_STAR)
		plan->steps[plan->nr_steps++] = WIDTH;
	if (conversion->precision == PM_FORMAT_STAR)
		plan->steps[plan->nr_steps++] = is_string ? STRING_PRECISION : WIDTH;
	if (is_string && conversion->precision >= 0)
		plan->steps[plan->nr_steps++] = (int16_t)conversion->precision;
	else if (conversion->argument)
		plan->steps[plan->nr_steps++] = steps[conversion->argument];
	plan->has_double |= conversion->argument == PM_ARGUMENT_DOUBLE;
	return plan->nr_steps < PM_FORMAT_ARGUMENTS;
}

static __attribute__((noinline)) void make_plan(struct plan *plan, const char *format, size_t size,
						struct known *known)
{
	struct pm_conversion conversion;

	*plan = (struct plan) { .size = (uint8_t)size };
	for (const char *at = format; (at = strchr(at, '%')); at = conversion.end) {
		if (!pm_conversion_read(at, &conversion) || !add_steps(plan, &conversion)) {
			plan->steps[0] = GIVE_UP;
			plan->nr_steps = 1;
			break;
		}
	}
	if (size <= sizeof(known->format) && !known->is_taken &&
	    !__atomic_test_and_set(&known->is_taken, __ATOMIC_RELAXED)) {
		known->plan = *plan;
		memcpy(known->format, format, size);
		__atomic_store_n(&known->is_ready, true, __ATOMIC_RELEASE);
	}
}

/* The decoder writes a decimal point, and rounds to the nearest. */
static bool doubles_are_plain(void)
{
	const char *point = nl_langinfo(RADIXCHAR);
	uint64_t rounding = 1;

#if defined(__x86_64__)
	uint16_t control;

	asm volatile("fnstcw %0" : "=m"(control));
	rounding = control & 3 << 10;
#elif defined(__aarch64__)
	asm volatile("mrs %0, fpcr" : "=r"(rounding));
	rounding &= 3 << 22;
#endif
	return !rounding && point[0] == '.' && !point[1];
}

/* Returns the end of the copies, or NULL. They may pass ROOM by 8 bytes for each step. */
static ALWAYS_INLINE char *copy_arguments(char *start, const struct plan *plan, va_list args)
{
	size_t precision = ROOM, size;
	char *to = start;

	for (const int16_t *step = plan->steps; step < plan->steps + plan->nr_steps; step++) {
		union { int64_t integer; double real; } value;
		const char *string;

		if (*step >= 0) {
			string = va_arg(args, const char *);
			size = string ? strnlen(string, pm_min(precision, (size_t)*step)) : ROOM;
			if ((size_t)(to - start) + size >= ROOM)
				return NULL;
			perfmark_copy(to, string, size);
			to[size] = '\0';
			to += size + 1;
			precision = ROOM;
			continue;
		}
		if (*step == INT) {
			value.integer = va_arg(args, int);
		} else if (*step == LONG) {
			value.integer = va_arg(args, int64_t);
		} else if (*step == DOUBLE) {
			value.real = va_arg(args, double);
		} else {
			value.integer = *step == GIVE_UP ? INT_MAX : va_arg(args, int);
			if (*step == STRING_PRECISION)
				precision = (size_t)value.integer;
			else if (llabs(value.integer) > PM_FORMAT_WIDEST)
				return NULL;
		}
		memcpy(to, &value, sizeof(value));
		to += sizeof(value);
	}
	return to;
}

/* Returns false if the mark is still to be made. */
static ALWAYS_INLINE bool defer(const char *format, va_list args)
{
	struct known *known = &known_formats[(uint32_t)(uintptr_t)format * 0x9e3779b9U >>
					     (32 - PLAN_BITS)];
	struct perfmark_buffer *buffer = perfmark_thread()->buffer;
	char copies[ROOM + PM_FORMAT_ARGUMENTS * sizeof(int64_t)], *end;
	const struct plan *plan = &known->plan;
	size_t size = strlen(format) + 1;
	struct plan fresh;

	/* The decoder takes a long and a pointer to have 64 bits. */
	if (sizeof(long) < sizeof(int64_t) || !perfmark_is_buffering(buffer))
		return false;
	if (!__atomic_load_n(&known->is_ready, __ATOMIC_ACQUIRE) || size != plan->size ||
	    memcmp(known->format, format, size)) {
		make_plan(&fresh, format, size, known);
		plan = &fresh;
	}
	end = plan->has_double && !doubles_are_plain() ? NULL : copy_arguments(copies, plan, args);
	return end && perfmark_buffer_append(buffer, PERFMARK_TYPE_FORMAT, (struct perfmark_piece[]) {
		{ format, size }, { copies, (size_t)(end - copies) } }, 2);
}

static int __attribute__((format(printf, 2, 0)))
write_long_text(size_t size, const char *format, va_list args)
{
	char *text;
	int err;

	if (size > PERFMARK_MAX_PAYLOAD)
		return -EMSGSIZE;
	if (perfmark_forbids(PERFMARK_CALL_MAP | PERFMARK_CALL_OTHER))
		return perfmark_emit_loss();
	text = calloc(1, size);
	if (!text)
		return -ENOMEM;
	vsnprintf(text, size, format, args);
	err = perfmark_do_write(PERFMARK_TYPE_TEXT, text, size);
	free(text);
	return err;
}

static __attribute__((noinline, format(printf, 1, 0))) int write_text(const char *format,
								      va_list args)
{
	int saved = errno, length, err;
	char text[512];
	va_list again;

	if (!perfmark_anyone_listens())
		return 0;

	va_copy(again, args);
	length = vsnprintf(text, sizeof(text), format, args);
	if (length < 0)
		err = -errno;
	else if ((size_t)length < sizeof(text))
		err = perfmark_do_write(PERFMARK_TYPE_TEXT, text, (size_t)length + 1);
	else
		err = write_long_text((size_t)length + 1, format, again);
	va_end(again);
	errno = saved;
	return err;
}

int perfmark_do_vprintf(const char *format, va_list args)
{
	bool is_deferred;
	va_list copy;

	if (!format)
		return -EINVAL;
	va_copy(copy, args);
	is_deferred = defer(format, copy);
	va_end(copy);
	return is_deferred ? 0 : write_text(format, args);
}

int (perfmark_printf)(const char *format, ...)
{
	bool is_deferred;
	va_list args;
	int err;

	if (!perfmark_enabled() || !format)
		return perfmark_enabled() ? -EINVAL : 0;
	va_start(args, format);
	is_deferred = defer(format, args);
	va_end(args);
	if (is_deferred)
		return 0;
	va_start(args, format);
	err = write_text(format, args);
	va_end(args);
	return err;
}
