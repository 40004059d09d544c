// SPDX-License-Identifier: MIT

#include <errno.h>
#include <perfmark.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include "thread.h"

__thread struct perfmark_thread perfmark_this_thread __attribute__((tls_model("initial-exec")));

static pthread_key_t exit_key;
static bool have_exit_key;

/*
 * Listening has started anew, or this is a child of fork(). Spans that opened and
 * closed while nobody listened were not counted, so the depth means nothing now.
 */
void perfmark_thread_renew(struct perfmark_thread *thread)
{
	const struct perfmark_status *status = perfmark_status;

	/* The parent's buffer is not mapped here. */
	if (thread->process != status->process) {
		thread->buffer = NULL;
		perfmark_barrier();
		thread->process = status->process;
	}
	thread->unbuffered = false;
	thread->depth = 0;
	perfmark_barrier();
	thread->epoch = status->epoch;
}

/* A page's first write may fault, and would be counted in whichever span made it. */
static void touch(struct perfmark_buffer *buffer)
{
	size_t offset, page_size = (size_t)getpagesize();

	for (offset = 0; offset < buffer->capacity; offset += page_size)
		__atomic_fetch_or(&buffer->slots[offset / sizeof(uint64_t)], 0, __ATOMIC_RELAXED);
}

int perfmark_thread_map_buffer(struct perfmark_thread *thread)
{
	struct perfmark_buffer *buffer;
	int err = 0;

	if (thread->mapping)
		return -EINPROGRESS;
	thread->mapping = true;
	perfmark_barrier();

	if (!thread->buffer) {
		/* glibc allocates only for keys from 32 on, and this one was made early. */
		err = have_exit_key ? -pthread_setspecific(exit_key, thread) : -EAGAIN;
		err = err ?: perfmark_device_map_buffer(&buffer);
		thread->unbuffered = err;
		if (!err) {
			touch(buffer);
			thread->buffer = buffer;
		}
	}
	perfmark_barrier();
	thread->mapping = false;
	return err;
}

int perfmark_do_prepare_thread(void)
{
	return perfmark_device_is_connected() ? perfmark_thread_map_buffer(perfmark_thread()) : 0;
}

/* The module keeps the pages until it has drained them. Later marks go directly. */
static void thread_exit(void *unused __attribute__((unused)))
{
	struct perfmark_thread *thread = perfmark_thread();
	struct perfmark_buffer *buffer;

	thread->mapping = true;
	perfmark_barrier();
	buffer = thread->buffer;
	thread->buffer = NULL;
	perfmark_barrier();
	if (buffer)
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

	if (thread->buffer)
		(void)mmap(thread->buffer, perfmark_device_buffer_size(), PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	/* Claim the status page, or a child of vfork() could put its own in this address space. */
	(void)__atomic_load_n(&perfmark_status->listening, __ATOMIC_RELAXED);
	errno = saved;
}

/* A plug-in that has the static library in it may be unloaded while its threads live. */
static void __attribute__((destructor(102))) thread_fini(void)
{
	if (have_exit_key)
		pthread_key_delete(exit_key);
	have_exit_key = false;
}

static void __attribute__((constructor(102))) thread_init(void)
{
	have_exit_key = !pthread_key_create(&exit_key, thread_exit);
	pthread_atfork(NULL, NULL, thread_forked);
}
