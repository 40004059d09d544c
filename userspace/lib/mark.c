// SPDX-License-Identifier: MIT
/*
 * Marks that stand alone: payloads, text, counters, async spans.
 */

#include <perfmark.h>
#include <stdio.h>
#include <stdlib.h>

#include "emit.h"

/* The module would say the same, but of a buffered mark it cannot tell the caller. */
static int check(uint32_t type, const char *data, size_t size)
{
	if (size > PERFMARK_MAX_PAYLOAD)
		return -EMSGSIZE;
	if (size && !data)
		return -EFAULT;
	return type == PERFMARK_TYPE_TEXT && (!size || data[size - 1]) ? -EINVAL : 0;
}

int perfmark_do_write(uint32_t type, const void *data, size_t size)
{
	const struct perfmark_piece payload = { data, size };

	return check(type, data, size) ?: perfmark_emit(perfmark_thread(), type, &payload, 1);
}

int perfmark_do_write_weighted(uint64_t weight, uint32_t type, const void *data, size_t size)
{
	const struct perfmark_piece payload = { data, size };
	struct perfmark_mark_args args = {
		.type = type,
		.flags = PERFMARK_MARK_WEIGHT,
		.weight = weight,
	};

	if (!perfmark_anyone_listens())
		return 0;
	return check(type, data, size) ?: perfmark_emit_direct(args, &payload, 1);
}

int perfmark_do_send(pid_t tid, uint64_t weight, uint32_t type, const void *data, size_t size)
{
	const struct perfmark_piece payload = { data, size };
	struct perfmark_mark_args args = {
		.type = type,
		.flags = PERFMARK_MARK_SEND | PERFMARK_MARK_WEIGHT,
		.tid = tid,
		.weight = weight,
	};

	return perfmark_device_is_connected() ? perfmark_emit_direct(args, &payload, 1) : 0;
}

int perfmark_do_text(const char *text, size_t size)
{
	const struct perfmark_piece pieces[] = { { text, size }, { "", 1 } };

	if (!text)
		return -EINVAL;
	return perfmark_emit(perfmark_thread(), PERFMARK_TYPE_TEXT, pieces, 2);
}

int perfmark_do_named(uint32_t type, uint64_t value, const char *name, size_t size)
{
	const struct perfmark_piece pieces[] = { { &value, sizeof(value) }, { name, size } };

	if (!name)
		return -EINVAL;
	return perfmark_emit(perfmark_thread(), type, pieces, 2);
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

int perfmark_do_vprintf(const char *format, va_list args)
{
	int saved = errno, length, err;
	char text[512];
	va_list again;

	if (!format)
		return -EINVAL;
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

int (perfmark_printf)(const char *format, ...)
{
	va_list args;
	int err;

	va_start(args, format);
	err = perfmark_vprintf(format, args);
	va_end(args);
	return err;
}
