// SPDX-License-Identifier: MIT
#include <sys/syscall.h>

#include "base/proc.h"
#include "collector.h"
#include "identity.h"

/* A round covers no more time than the module lets a buffer wait, however late it is. */
#define ROUND_NS (PERFMARK_BATCH_MAX_AGE_NS / 4)
/* It ends this long ago, so that the marks up to then have all been published. */
#define MARGIN_NS NSEC_PER_MSEC
/* The longest time between two looks whether a silent thread is still there. */
#define MAX_SILENCE_NS (PERFMARK_BATCH_MAX_AGE_NS / 2)
#define SNAPSHOT_NS (PERFMARK_CLOCK_INTERVAL_MS * NSEC_PER_MSEC)
#define NAME_NS (100 * NSEC_PER_MSEC)
/* For threads of another namespace that are gone before we know them. No real id is as large. */
#define FIRST_MADE_UP_ID (1U << 22)

struct pm_collected {
	/* Its ids, and its next mark's place. */
	struct perfmark_batch head;
	struct perfmark_timens timens;
	struct pm_lane lanes[PM_LANES];
	/* Its last mark, and when it was last known to be there. */
	uint64_t last_ns;
	uint64_t alive_ns;
	/* The entry's claim at the time when the thread was found dead; or 0. */
	uint32_t dead_claim;
	uint64_t named_ns;
	char name[16];
};

int pm_collector_open(const struct pm_handover *arena, pid_t command, struct pm_collector **result)
{
	static const uint64_t id = 1;
	const struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_DUMMY,
		.config1 = PM_STAND_IN_CONFIG1,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
			       PERF_SAMPLE_TIME | PERF_SAMPLE_PERIOD | PERF_SAMPLE_RAW,
		.sample_id_all = 1,
		.use_clockid = 1,
		.clockid = CLOCK_MONOTONIC_RAW,
	};
	struct pm_collector *collector = calloc(1, sizeof(*collector));
	struct pm_error error;

	if (!collector || pm_meta_add_event(&collector->meta, &attr, sizeof(attr), &id, 1, &error)) {
		pm_collector_close(collector);
		return -ENOMEM;
	}
	collector->pool = (struct pm_pool){ (void *)arena->memory, pm_arena_nr_chunks(arena->size), 0 };
	collector->command = command;
	collector->pidns = pm_own_pidns();
	collector->next_made_up_id = FIRST_MADE_UP_ID;
	pm_own_clocks_init(&collector->clocks);
	collector->time = pm_own_raw_ns(&collector->clocks);
	collector->pool.arena->has_counter = collector->clocks.has_counter;
	*result = collector;
	return 0;
}

void pm_collector_close(struct pm_collector *collector)
{
	if (!collector)
		return;
	for (size_t i = 0; i < ARRAY_SIZE(collector->threads); i++)
		free(collector->threads[i]);
	pm_meta_clear(&collector->meta);
	free(collector->records.at);
	free(collector);
}

/* The list is our own, so that neither we nor the kernel follow a pointer in the arena. */
void pm_collector_tie_to_thread(struct pm_collector *collector)
{
	static struct robust_list_head head;
	static struct robust_list entry = { &head.list };
	uint32_t *word = &collector->pool.arena->recorder;

	head = (struct robust_list_head){
		.list.next = &entry, .futex_offset = (long)((uintptr_t)word - (uintptr_t)&entry),
	};
	__atomic_store_n(word, gettid(), __ATOMIC_RELAXED);
	syscall(SYS_set_robust_list, &head, sizeof(head));
}

void pm_collector_stop(struct pm_collector *collector)
{
	collector->end = collector->end ?: pm_own_raw_ns(&collector->clocks);
}

static void put(struct pm_collector *collector, const struct perfmark_batch *who,
		struct pm_record record)
{
	record.event = collector->meta.events[0];
	record.id = record.event->ids[0];
	record.pid = (int32_t)who->pid;
	record.tid = (int32_t)who->tid;
	pm_record_compose(&collector->records, &record);
}

static void start_batch(struct pm_collector *collector, struct perfmark_batch head,
			const uint64_t *weight, const struct perfmark_timens *timens)
{
	head.cpu = UINT32_MAX;
	head.raw_ns = collector->time;
	head.lost = collector->lost;
	pm_encoder_start(&collector->encoder, &head, weight, timens);
}

static void end_batch(struct pm_collector *collector, const uint64_t *weight)
{
	struct pm_encoder *encoder = &collector->encoder;

	if (!encoder->head.nr_marks)
		return;
	put(collector, &encoder->head, (struct pm_record){
		.type = PERF_RECORD_SAMPLE,
		.time = collector->time,
		.sample.period = weight ? *weight : encoder->head.nr_marks,
		.sample.raw = &encoder->head,
		.sample.raw_size = encoder->size,
	});
	encoder->head.nr_marks = 0;
}

static void lose(struct pm_collector *collector, struct pm_collected *thread, uint64_t nr_marks)
{
	if (nr_marks)
		end_batch(collector, NULL);
	thread->head.seq += nr_marks;
	collector->lost += nr_marks;
}

/* The lane whose next mark is the earlier one, if that is of this round. */
static struct pm_lane *next_lane(struct pm_collector *collector, struct pm_collected *thread)
{
	struct pm_lane *first = NULL;

	for (struct pm_lane *lane = thread->lanes; lane < thread->lanes + PM_LANES; lane++) {
		int result = pm_lane_peek(lane, &collector->pool);

		/* There is no telling how many marks the rest was: count it as one. */
		if (result < 0)
			lose(collector, thread, 1);
		if (result <= 0)
			continue;
		lane->raw_ns = lane->raw_ns & PERFMARK_SLOT_TICKS ?
			       pm_own_ticks_to_ns(&collector->clocks, lane->raw_ns) :
			       lane->raw_ns - thread->timens.mono_ns;
		if (!first || lane->raw_ns < first->raw_ns)
			first = lane;
	}
	/* A time that has not come is false, and must not hold up the marks behind it. */
	return first && (first->raw_ns <= collector->time ||
			 first->raw_ns > pm_own_raw_ns(&collector->clocks) + MARGIN_NS) ? first : NULL;
}

/*
 * A mark that is published after a round was being made at that round. So clamping moves
 * an honest time only within its own call, and it keeps a dishonest thread in order.
 */
static void add_mark(struct pm_collector *collector, struct pm_collected *thread,
		     const struct pm_lane *lane)
{
	const uint64_t *weight = lane->is_weighted ? &lane->weight : NULL;
	struct pm_encoder *encoder = &collector->encoder;
	uint64_t raw_ns = pm_max(lane->raw_ns, collector->last_round);
	uint32_t age_ns;

	thread->last_ns = pm_min(pm_max(raw_ns, thread->last_ns), collector->time);
	age_ns = (uint32_t)(collector->time - thread->last_ns);
	if (weight || !encoder->head.nr_marks ||
	    !pm_encoder_add(encoder, age_ns, lane->type, lane->data, lane->size)) {
		end_batch(collector, NULL);
		start_batch(collector, thread->head, weight, &thread->timens);
		pm_encoder_add(encoder, age_ns, lane->type, lane->data, lane->size);
	}
	if (weight)
		end_batch(collector, weight);
	thread->head.seq++;
}

/* Returns whether all that the thread has written is taken. */
static bool drain(struct pm_collector *collector, struct pm_collected *thread)
{
	struct pm_lane *lane;
	bool is_empty = true;

	for (lane = thread->lanes; lane < thread->lanes + PM_LANES; lane++) {
		/* Each write takes the line from under the thread. */
		if (lane->shared->has_counter != collector->clocks.has_counter)
			lane->shared->has_counter = collector->clocks.has_counter;
		if (lane->shared->era != collector->time >> 30)
			lane->shared->era = collector->time >> 30;
		pm_lane_look(lane, &collector->pool);
	}
	while ((lane = next_lane(collector, thread))) {
		add_mark(collector, thread, lane);
		pm_lane_pop(lane);
	}
	end_batch(collector, NULL);
	for (lane = thread->lanes; lane < thread->lanes + PM_LANES; lane++) {
		lose(collector, thread, pm_lane_take_losses(lane));
		is_empty &= !pm_lane_peek(lane, &collector->pool);
	}
	return is_empty;
}

static void name_thread(struct pm_collector *collector, struct pm_collected *thread)
{
	FILE *file = pm_proc_open((pid_t)thread->head.tid, "comm");
	char name[sizeof(thread->name) + 1];
	size_t size = file ? fread(name, 1, sizeof(thread->name), file) : 0;
	bool is_new = !thread->named_ns;

	if (file)
		fclose(file);
	if (size) {
		name[size - 1] = '\0';
		is_new |= strcmp(name, thread->name) != 0;
		memcpy(thread->name, name, size);
	}
	thread->named_ns = collector->time;
	if (is_new)
		put(collector, &thread->head, (struct pm_record){
			.type = PERF_RECORD_COMM, .time = collector->last_round,
			.comm.name = thread->name,
		});
}

static struct pm_collected *meet(struct pm_collector *collector, uint32_t index, uint32_t claim)
{
	const struct pm_arena_thread *entry = &collector->pool.arena->threads[index];
	struct pm_collected *thread = calloc(1, sizeof(*thread));
	struct perfmark_batch *head;

	if (!thread)
		return NULL;
	head = &thread->head;
	head->source = PERFMARK_SOURCE_BUFFER;
	head->ns_pid = entry->pid;
	head->ns_tid = entry->tid;
	head->pidns = entry->pidns;
	head->pid = head->ns_pid;
	head->tid = head->ns_tid;
	if (head->pidns && head->pidns != collector->pidns && !pm_identity_find(head)) {
		head->pid = collector->next_made_up_id;
		head->tid = collector->next_made_up_id++;
		thread->dead_claim = claim;
	}
	thread->timens = entry->timens;
	memcpy(thread->name, entry->comm, sizeof(thread->name) - 1);
	for (int i = 0; i < PM_LANES; i++)
		pm_lane_open(&thread->lanes[i], &collector->pool, index, i);
	return thread;
}

/* The longer a thread has been silent, the less often it is asked after. */
static void look_for_death(struct pm_collector *collector, struct pm_collected *thread,
			   uint32_t claim)
{
	uint64_t silence = collector->time - thread->last_ns;

	/* Without its namespace, its ids may be those of another thread. */
	if (!thread->head.pidns || collector->is_behind ||
	    collector->time - thread->alive_ns < pm_min(silence / 2, MAX_SILENCE_NS))
		return;
	if (tgkill((pid_t)thread->head.pid, (pid_t)thread->head.tid, 0) && errno != EPERM)
		thread->dead_claim = claim;
	else
		thread->alive_ns = collector->time;
}

static void release(struct pm_collector *collector, uint32_t index)
{
	struct pm_collected *thread = collector->threads[index];
	struct pm_arena *arena = collector->pool.arena;
	struct pm_arena_thread *entry = &arena->threads[index];
	uint32_t claim = thread->dead_claim;

	/* A new thread with the same ids may have taken the entry over. */
	thread->dead_claim = 0;
	if (!__atomic_compare_exchange_n(&entry->claim, &claim, PM_CLAIM_CHANGING, false,
					 __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
		return;
	if (collector->follows_threads)
		put(collector, &thread->head, (struct pm_record){
			.type = PERF_RECORD_EXIT, .time = pm_max(thread->alive_ns, thread->last_ns + 1),
		});
	for (uint32_t i = 0; i < collector->pool.nr_chunks; i++)
		if (__atomic_load_n(&arena->owners[i], __ATOMIC_RELAXED) == index + 1)
			__atomic_store_n(&arena->owners[i], 0, __ATOMIC_RELEASE);
	/* Should the thread be alive after all, this makes it take another entry. */
	pm_arena_lane(entry, 0)->mode = PERFMARK_MODE_DIRECT;
	memset(entry->comm, 0, sizeof(entry->comm));
	memset(entry->own, 0, sizeof(entry->own));
	__atomic_store_n(&entry->claim, PM_CLAIM_FREE, __ATOMIC_RELEASE);
	free(thread);
	collector->threads[index] = NULL;
}

static int visit(struct pm_collector *collector, uint32_t index)
{
	uint32_t claim = __atomic_load_n(&collector->pool.arena->threads[index].claim,
					 __ATOMIC_ACQUIRE);
	struct pm_collected *thread = collector->threads[index];

	if (!thread && claim < PM_CLAIM_TAKEN)
		return 0;
	thread = thread ?: meet(collector, index, claim);
	if (!thread)
		return -ENOMEM;
	collector->threads[index] = thread;

	if (collector->follows_threads &&
	    (!thread->named_ns || thread->last_ns > thread->named_ns + NAME_NS))
		name_thread(collector, thread);
	if (!drain(collector, thread))
		return 0;
	if (thread->dead_claim)
		release(collector, index);
	else
		look_for_death(collector, thread, claim);
	return 0;
}

static void add_snapshot(struct pm_collector *collector)
{
	const struct perfmark_snapshot now = pm_own_snapshot(&collector->clocks);

	start_batch(collector, (struct perfmark_batch){
		.source = PERFMARK_SOURCE_MODULE,
		.pid = collector->command, .tid = collector->command,
		.ns_pid = collector->command, .ns_tid = collector->command,
		.pidns = collector->pidns,
	}, NULL, &collector->clocks.timens);
	pm_encoder_add(&collector->encoder, 0, PERFMARK_TYPE_SNAPSHOT, &now, sizeof(now));
	end_batch(collector, NULL);
	collector->next_snapshot = now.raw_ns + SNAPSHOT_NS;
}

/* A program that lives on stops marking, and does not keep the memory. */
static void finish(struct pm_collector *collector)
{
	struct pm_arena *arena = collector->pool.arena;

	__atomic_fetch_or(&arena->recorder, FUTEX_OWNER_DIED, __ATOMIC_RELAXED);
	madvise(arena->chunks, (size_t)collector->pool.nr_chunks * PM_CHUNK_SIZE, MADV_REMOVE);
	if (collector->lost)
		put(collector, &(struct perfmark_batch){}, (struct pm_record){
			.type = PERF_RECORD_LOST_SAMPLES, .time = collector->time,
			.lost = collector->lost,
		});
}

int pm_collector_round(struct pm_collector *collector)
{
	uint64_t goal = collector->end ?: pm_own_raw_ns(&collector->clocks) - MARGIN_NS;
	struct pm_arena *arena = collector->pool.arena;
	uint32_t nr_threads = __atomic_load_n(&arena->nr_threads, __ATOMIC_ACQUIRE);
	int err = 0;

	pm_own_read_counter(&collector->clocks, collector->time);
	arena->has_counter = collector->clocks.has_counter;
	collector->last_round = collector->time;
	collector->time += pm_min(pm_sub(goal, collector->time), ROUND_NS);
	collector->is_behind = collector->time < goal;
	collector->has_ended = collector->end && !collector->is_behind;
	collector->pool.links_left = collector->pool.nr_chunks;
	collector->records.size = 0;
	collector->next_record = 0;

	collector->lost += __atomic_exchange_n(&arena->lost, 0, __ATOMIC_RELAXED);
	for (uint32_t i = 0; !err && i < pm_min(nr_threads, PM_ARENA_THREADS); i++)
		err = visit(collector, i);
	if (collector->time >= collector->next_snapshot || collector->has_ended)
		add_snapshot(collector);
	if (collector->has_ended)
		finish(collector);
	return err ?: collector->records.error;
}

bool pm_collector_next(struct pm_collector *collector, struct pm_record *record)
{
	if (collector->next_record == collector->records.size)
		return false;
	pm_record_parse(&collector->meta,
			(const void *)(collector->records.at + collector->next_record), record);
	collector->next_record += record->header->size;
	return true;
}
