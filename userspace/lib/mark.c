// SPDX-License-Identifier: MIT
/*
 * Marks that stand alone: payloads, text, counters, async spans.
 */

#include <perfmark.h>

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

/* Call it after a record too: only then may the module know that a listener is new. */
static void describe(uint32_t type)
{
	if (perfmark_describe && type >= PERFMARK_TYPE_APPLICATION)
		perfmark_describe(type);
}

int perfmark_do_write(uint32_t type, const void *data, size_t size)
{
	const struct perfmark_piece payload = { data, size };
	struct perfmark_thread *thread = perfmark_thread();
	int err = check(type, data, size);

	if (err)
		return err;
	describe(type);
	err = perfmark_emit(thread, type, &payload, 1);
	if (!perfmark_is_buffering(thread->buffer))
		describe(type);
	return err;
}

int perfmark_do_write_weighted(uint64_t weight, uint32_t type, const void *data, size_t size)
{
	const struct perfmark_piece payload = { data, size };
	struct perfmark_mark_args args = {
		.type = type,
		.flags = PERFMARK_MARK_WEIGHT,
		.weight = weight,
	};
	int err;

	if (!perfmark_anyone_listens())
		return 0;
	describe(type);
	err = check(type, data, size) ?: perfmark_emit_direct(args, &payload, 1);
	describe(type);
	return err;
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
