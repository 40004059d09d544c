// SPDX-License-Identifier: MIT
/*
 * Nothing tells the library here what a seccomp filter forbids. So it makes system calls
 * only at its start, and in children that libc's fork() knows nothing or too little of.
 */

#include <pthread.h>
#include <sys/auxv.h>

#include "arena.h"
#include "base/timens.h"

/* Only a new PID namespace hands out ids below this again. */
#define RESERVED_PIDS	300

static struct {
	pid_t pid;
	uint32_t pidns;
	struct perfmark_timens timens;
	/* The same in all copies of the library, and another after exec(). */
	uint64_t image;
	/* After a bare clone(), what libc remembers of the thread is its parent's. */
	bool is_cloned;
} self;

static pid_t own_tid(void)
{
	clockid_t clock;

	if (self.is_cloned || pthread_getcpuclockid(pthread_self(), &clock))
		return (pid_t)syscall(SYS_gettid);
	/* libc has the id, and shows it only in this form. */
	return ~(clock >> 3);
}

static void identify(pid_t pid)
{
	struct perfmark_status *status = perfmark_own_status();
	int saved = errno;
	struct stat ns;

	if (!self.pid || (pid < RESERVED_PIDS && pid <= self.pid))
		self.pidns = stat("/proc/self/ns/pid", &ns) ? 0 : (uint32_t)ns.st_ino;
	self.pid = pid;
	errno = saved;

	status->process = (self.image ^ ((uint64_t)self.pidns << 32 | (uint64_t)pid << 1)) | 1;
	status->buffering = 1;
	status->listening = 1;
	__atomic_store_n(&status->epoch, status->process, __ATOMIC_RELEASE);
	perfmark_arena_check_recorder();
}

void perfmark_arena_renew(void)
{
	/* It may also be a mark of an early constructor's, before the start. */
	self.is_cloned = self.pid;
	identify((pid_t)syscall(SYS_getpid));
}

static void arena_forked(void)
{
	self.is_cloned = false;
	identify(own_tid());
}

void perfmark_arena_start(void)
{
	uint64_t random[2];

	/* Each half is a secret of libc's; the two together give neither away. */
	memcpy(random, (const void *)getauxval(AT_RANDOM), sizeof(random));
	self.image = random[0] * 0x9e3779b97f4a7c15ULL + random[1];
	self.timens = pm_own_timens();
	madvise(perfmark_own_status(), (size_t)getpagesize(), MADV_WIPEONFORK);
	pthread_atfork(NULL, NULL, arena_forked);
	identify(getpid());
}

void perfmark_arena_check_recorder(void)
{
	if (__atomic_load_n(&perfmark_arena->recorder, __ATOMIC_RELAXED) & FUTEX_OWNER_DIED)
		perfmark_device_go_quiet();
}

static bool change_claim(struct pm_arena_thread *entry, uint32_t from, uint32_t to)
{
	return __atomic_compare_exchange_n(&entry->claim, &from, to, false, __ATOMIC_ACQUIRE,
					   __ATOMIC_RELAXED);
}

/* The thread may have one from another copy of the library, or from before exec(). */
static struct pm_arena_thread *take_again(pid_t tid)
{
	uint32_t nr = __atomic_load_n(&perfmark_arena->nr_threads, __ATOMIC_RELAXED);

	for (uint32_t i = 0; i < nr && i < PM_ARENA_THREADS; i++) {
		struct pm_arena_thread *entry = &perfmark_arena->threads[i];
		uint32_t claim = __atomic_load_n(&entry->claim, __ATOMIC_ACQUIRE);

		/* With its namespace unknown, the ids may as well be another thread's. */
		if (claim >= PM_CLAIM_TAKEN && entry->tid == tid && entry->pid == self.pid &&
		    entry->pidns == self.pidns &&
		    (self.pidns || entry->epoch == perfmark_status->epoch) &&
		    change_claim(entry, claim, claim + 1))
			return entry;
	}
	return NULL;
}

static struct pm_arena_thread *take_free(pid_t tid)
{
	uint32_t i = 0, nr = 0;
	struct pm_arena_thread *entry;

	for (;; i++) {
		if (i == PM_ARENA_THREADS)
			return NULL;
		entry = &perfmark_arena->threads[i];
		if (!__atomic_load_n(&entry->claim, __ATOMIC_RELAXED) &&
		    change_claim(entry, PM_CLAIM_FREE, PM_CLAIM_CHANGING))
			break;
	}
	while (nr <= i && !__atomic_compare_exchange_n(&perfmark_arena->nr_threads, &nr, i + 1,
						       false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		;

	entry->pid = self.pid;
	entry->tid = tid;
	entry->pidns = self.pidns;
	entry->timens = self.timens;
	memcpy(entry->comm, program_invocation_short_name,
	       strnlen(program_invocation_short_name, sizeof(entry->comm) - 1));
	for (int lane = 0; lane < PM_LANES; lane++)
		*pm_arena_lane(entry, lane) = (struct perfmark_buffer) {
			.mode = PERFMARK_MODE_BUFFER, .has_counter = perfmark_arena->has_counter,
		};
	__atomic_store_n(&entry->claim, PM_CLAIM_TAKEN, __ATOMIC_RELEASE);
	return entry;
}

struct pm_arena_thread *perfmark_arena_claim(void)
{
	pid_t tid = own_tid();
	struct pm_arena_thread *entry = take_again(tid) ?: take_free(tid);

	/* exec() may have come in the middle of a mark. */
	if (entry && entry->epoch != perfmark_status->epoch) {
		entry->epoch = perfmark_status->epoch;
		for (int lane = 0; lane < PM_LANES; lane++)
			pm_arena_lane(entry, lane)->busy = 0;
	}
	return entry;
}

/* The first that is free, so that few pages are ever touched. */
static bool take_chunk(uint16_t owner, uint32_t *chunk)
{
	for (*chunk = 0; *chunk < pm_arena_nr_chunks(perfmark_arena_size); ++*chunk) {
		uint16_t *place = &perfmark_arena->owners[*chunk], nobody = 0;

		if (!__atomic_load_n(place, __ATOMIC_RELAXED) &&
		    __atomic_compare_exchange_n(place, &nobody, owner, false, __ATOMIC_ACQUIRE,
						__ATOMIC_RELAXED))
			return true;
	}
	return false;
}

bool perfmark_arena_extend(struct perfmark_buffer *lane)
{
	size_t index = (size_t)((char *)lane - (char *)perfmark_arena->threads) /
		       sizeof(struct pm_arena_thread);
	uint32_t chunk, head;

	if (!take_chunk((uint16_t)(index + 1), &chunk))
		return false;
	/* Wherever this is cut short by exec(), the next mark comes here again. */
	__atomic_store_n(&lane->capacity, 0, __ATOMIC_RELAXED);
	*(struct perfmark_slot *)((char *)lane->slots + lane->head) =
		(struct perfmark_slot) { .raw_ns = chunk, .size = PM_SLOT_LINK };
	head = (uint32_t)(perfmark_arena->chunks[chunk] - (uint8_t *)lane->slots);
	__atomic_store_n(&lane->head, head, __ATOMIC_RELEASE);
	__atomic_store_n(&lane->capacity, head + PM_CHUNK_SIZE - sizeof(struct perfmark_slot),
			 __ATOMIC_RELEASE);
	return true;
}
