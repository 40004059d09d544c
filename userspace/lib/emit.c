// SPDX-License-Identifier: MIT

#include "arena.h"
#include "emit.h"

void (*perfmark_describe)(uint32_t type);

static int lose(struct perfmark_buffer *buffer)
{
	if (buffer)
		__atomic_fetch_add(&buffer->lost, 1, __ATOMIC_RELEASE);
	else if (perfmark_arena)
		__atomic_fetch_add(&perfmark_arena->lost, 1, __ATOMIC_RELAXED);
	else
		__atomic_fetch_add(&perfmark_common.mailbox.lost, 1, __ATOMIC_RELAXED);
	return 0;
}

int perfmark_emit_loss(void)
{
	return lose(perfmark_thread()->buffer);
}

/* The calling thread's buffer in the arena, or that for its signal handlers; or NULL. */
static struct perfmark_buffer *choose_lane(void)
{
	struct perfmark_thread *thread = perfmark_thread();

	/* The recorder has taken the thread for dead. */
	if (thread->buffer && thread->buffer->mode != PERFMARK_MODE_BUFFER) {
		thread->buffer = NULL;
		perfmark_thread_renew(thread);
	}
	if (thread->buffer && thread->buffer->busy)
		return pm_arena_lane(thread->arena_entry, 1);
	return thread->buffer;
}

/* What the module does for a direct mark and for a flush, the library does itself here. */
static int emit_to_arena(const struct perfmark_mark_args *args, const struct perfmark_piece *pieces,
			 unsigned int nr)
{
	const struct perfmark_slot weight = { .raw_ns = args->weight, .size = PM_SLOT_WEIGHT };
	uint32_t extra = args->flags & PERFMARK_MARK_WEIGHT ? sizeof(weight) : 0;
	size_t size = perfmark_size_of(pieces, nr);
	struct perfmark_buffer *lane = choose_lane();
	bool fits;

	if (size > PERFMARK_MAX_PAYLOAD)
		return -EMSGSIZE;
	perfmark_arena_check_recorder();
	if (!lane || perfmark_buffer_is_closed(lane))
		return lose(lane);

	lane->busy = 1;
	perfmark_barrier();
	fits = lane->head + extra + PERFMARK_SLOT_SIZE(size) <= lane->capacity ||
	       perfmark_arena_extend(lane);
	if (fits) {
		memcpy((char *)lane->slots + lane->head, &weight, extra);
		perfmark_buffer_put(lane, lane->head + extra, perfmark_now(perfmark_has_counter(lane)),
				    args->type, size, pieces, nr);
	}
	perfmark_buffer_leave(lane);
	return fits ? 0 : lose(lane);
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

	if (perfmark_arena)
		return emit_to_arena(&args, pieces, nr);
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
	if (perfmark_arena || perfmark_buffer_is_closed(buffer))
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
