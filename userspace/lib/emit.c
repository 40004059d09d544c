// SPDX-License-Identifier: MIT

#include "emit.h"

int perfmark_emit_loss(void)
{
	struct perfmark_buffer *buffer = perfmark_thread()->buffer;

	__atomic_fetch_add(buffer ? &buffer->lost : &perfmark_common.mailbox.lost, 1,
			   __ATOMIC_RELAXED);
	return 0;
}

static bool is_callers_fault(int err)
{
	return err == -EINVAL || err == -EMSGSIZE || err == -EFAULT;
}

int perfmark_emit_direct(struct perfmark_mark_args args, const struct perfmark_piece *pieces,
			 unsigned int nr)
{
	struct perfmark_part parts[PERFMARK_MAX_PARTS];
	unsigned int i;
	int err;

	if (nr == 1) {
		if (pieces->size > PERFMARK_MAX_PAYLOAD)
			return -EMSGSIZE;
		args.data = (uintptr_t)pieces->data;
		args.size = (uint32_t)pieces->size;
	} else {
		for (i = 0; i < nr; i++) {
			parts[i].data = (uintptr_t)pieces[i].data;
			parts[i].size = pieces[i].size;
		}
		args.flags |= PERFMARK_MARK_PARTS;
		args.data = (uintptr_t)parts;
		args.size = nr;
	}
	err = perfmark_device_ioctl(PERFMARK_IOC_MARK, &args);
	if (!err || args.flags & PERFMARK_MARK_SEND || is_callers_fault(err))
		return err;
	perfmark_emit_loss();
	return err == -ENOMEM ? err : 0;
}

static bool is_nearly_full(const struct perfmark_buffer *buffer)
{
	return buffer->head + PERFMARK_SLOT_SIZE(PERFMARK_MAX_BUFFERED_PAYLOAD) > buffer->capacity;
}

static bool append_or_flush(struct perfmark_buffer *buffer, uint32_t type,
			    const struct perfmark_piece *pieces, unsigned int nr)
{
	/* A flush would move the head from under the mark that this handler interrupted. */
	if (buffer->busy || buffer->lost)
		return false;
	if (is_nearly_full(buffer) && perfmark_device_ioctl(PERFMARK_IOC_FLUSH, NULL))
		return false;
	return perfmark_buffer_append(buffer, type, pieces, nr);
}

/* Whatever cannot be buffered goes directly, and the module keeps the two in order. */
int perfmark_emit_slowly(uint32_t type, const struct perfmark_piece *pieces, unsigned int nr)
{
	struct perfmark_thread *thread = &perfmark_this_thread;
	const struct perfmark_status *status = perfmark_status;
	uint32_t mode = PERFMARK_MODE_DIRECT;

	if (!__atomic_load_n(&status->listening, __ATOMIC_RELAXED))
		return 0;
	if (!thread->buffer && !thread->unbuffered &&
	    __atomic_load_n(&status->buffering, __ATOMIC_RELAXED))
		perfmark_thread_map_buffer(thread);
	if (thread->buffer)
		mode = __atomic_load_n(&thread->buffer->mode, __ATOMIC_RELAXED);

	if (mode == PERFMARK_MODE_OFF ||
	    (mode == PERFMARK_MODE_BUFFER && append_or_flush(thread->buffer, type, pieces, nr)))
		return 0;
	return perfmark_emit_direct((struct perfmark_mark_args) { .type = type }, pieces, nr);
}
