// SPDX-License-Identifier: MIT

#include <perfmark.h>
#include <pthread.h>

#include "arena.h"
#include "mappings.h"
#include "thread.h"

_Static_assert(sizeof(struct perfmark_spans) <= PERFMARK_BUFFER_OWN_BYTES, "no room for spans");

/* No status has this epoch, not even one that is blank. */
__thread struct perfmark_thread perfmark_this_thread = { .epoch = UINT64_MAX - 1 };

static pthread_key_t exit_key;
static bool have_exit_key;

/*
 * Listening has started anew, or this is a child of fork(). Spans that opened and
 * closed while nobody listened were not counted, so the depth means nothing now.
 */
void perfmark_thread_renew(struct perfmark_thread *thread)
{
	const struct perfmark_status *status = perfmark_status;
	struct perfmark_spans *spans = &thread->spare_spans;
	uint64_t epoch;

	if (perfmark_arena && !status->epoch)
		perfmark_arena_renew();
	epoch = status->epoch;
	/* The parent's buffer is not this thread's, and the module's is not even mapped here. */
	if (thread->process != status->process) {
		thread->buffer = NULL;
		perfmark_barrier();
		thread->process = status->process;
	}
	thread->unbuffered = false;
	if (__atomic_load_n(&status->listening, __ATOMIC_RELAXED))
		perfmark_thread_map_buffer(thread);

	if (thread->buffer && perfmark_arena)
		spans = (void *)thread->arena_entry->own;
	else if (thread->buffer)
		spans = (void *)((char *)thread->buffer->slots + thread->buffer->capacity);
	/* Another copy of the library may have been here first. */
	if (spans->epoch != epoch) {
		memset(&spans->nr, 0, sizeof(*spans) - offsetof(struct perfmark_spans, nr));
		perfmark_barrier();
		spans->epoch = epoch;
	}
	thread->spans = spans;
	perfmark_barrier();
	thread->epoch = epoch;
}

/* A page's first write may fault, and would be counted in whichever span made it. */
static void touch(struct perfmark_buffer *buffer)
{
	size_t offset, page_size = (size_t)getpagesize();

	for (offset = 0; offset < buffer->capacity; offset += page_size)
		__atomic_fetch_or(&buffer->slots[offset / sizeof(uint64_t)], 0, __ATOMIC_RELAXED);
}

static int map_from_module(struct perfmark_thread *thread)
{
	struct perfmark_buffer *buffer;
	/* glibc allocates only for keys from 32 on, and this one was made early. */
	int err = have_exit_key ? -pthread_setspecific(exit_key, thread) : -EAGAIN;

	if (!err)
		err = perfmark_device_map_buffer(&buffer);
	if (err)
		return err;
	touch(buffer);
	buffer->flags |= PERFMARK_BUFFER_REWIND;
	thread->entry = perfmark_mappings_add(buffer);
	thread->buffer = buffer;
	return 0;
}

/* The recorder takes it back once the thread is dead. */
static int claim_from_arena(struct perfmark_thread *thread)
{
	thread->arena_entry = perfmark_arena_claim();
	if (!thread->arena_entry)
		return -EDQUOT;
	perfmark_barrier();
	thread->buffer = pm_arena_lane(thread->arena_entry, 0);
	return 0;
}

int perfmark_thread_map_buffer(struct perfmark_thread *thread)
{
	int err = 0;

	if (thread->mapping)
		return -EINPROGRESS;
	thread->mapping = true;
	perfmark_barrier();
	if (!thread->buffer) {
		err = perfmark_arena ? claim_from_arena(thread) : map_from_module(thread);
		thread->unbuffered = err;
	}
	perfmark_barrier();
	thread->mapping = false;
	return err;
}

int perfmark_do_prepare_thread(void)
{
	if (!perfmark_arena && !perfmark_device_is_connected())
		return 0;
	return perfmark_thread_map_buffer(perfmark_thread());
}

/* The module keeps the pages until it has drained them. Later marks go directly. */
static void thread_exit(void *unused __attribute__((unused)))
{
	struct perfmark_thread *thread = &perfmark_this_thread;
	struct perfmark_buffer *buffer;

	thread->mapping = true;
	perfmark_barrier();
	buffer = perfmark_thread()->buffer;
	if (!buffer || perfmark_forbids(PERFMARK_CALL_MAP))
		return;

	thread->buffer = NULL;
	thread->spare_spans = *thread->spans;
	perfmark_barrier();
	thread->spans = &thread->spare_spans;
	perfmark_barrier();
	if (thread->entry)
		__atomic_store_n(thread->entry, NULL, __ATOMIC_RELAXED);
	munmap(buffer, perfmark_device_buffer_size());
}

/*
 * A signal handler that forks may have interrupted a mark, which the child will
 * finish. Give that some memory to go to: the mark itself is the parent's. There is
 * no telling whether it did, as the flag for that is in the buffer.
 */
static void thread_forked(void)
{
	struct perfmark_thread *thread = &perfmark_this_thread;
	int saved = errno;

	if (thread->buffer && !perfmark_forbids(PERFMARK_CALL_MAP))
		(void)mmap(thread->buffer, perfmark_device_buffer_size(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	errno = saved;
}

/* A plug-in that has the static library in it may be unloaded while its threads live. */
static void __attribute__((destructor(102))) thread_fini(void)
{
	if (have_exit_key)
		pthread_key_delete(exit_key);
	have_exit_key = false;
	if (perfmark_is_in_plugin())
		perfmark_mappings_retire();
}

static void __attribute__((constructor(102))) thread_init(void)
{
	int saved = errno;

	perfmark_device_start();
	if (perfmark_arena) {
		perfmark_arena_start();
		errno = saved;
		return;
	}
	have_exit_key = !pthread_key_create(&exit_key, thread_exit);
	pthread_atfork(NULL, NULL, thread_forked);
	if (perfmark_device_is_connected())
		perfmark_mappings_collect();
	/* By its first mark, the program may have given up the right to map a buffer. */
	if (perfmark_status->buffering)
		perfmark_do_prepare_thread();
	errno = saved;
}
