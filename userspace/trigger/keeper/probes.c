// SPDX-License-Identifier: MIT
/*
 * Hits that do not stop the thread. Its counters and the probes are one perf group, which
 * the kernel reads into a ring at each hit, so the readings are exact however late we come
 * to them. The group is pinned, since its probes would see nothing while it waited for counters.
 *
 * While a thread is traced it has a watch of its own. From Linux 6.12 it can then be given one
 * that its descendants inherit, and needs no tracer. That has a group for each CPU, as any has
 * for each kind of core, and a group is also read when the thread leaves it.
 */
#include <sys/ioctl.h>

#include "base/perf.h"
#include "base/proc.h"
#include "base/queue.h"
#include "base/table.h"
#include "site.h"

#define OWN_RING (1U << 20)
/* An ordinary user may lock 8 MB, so the threads after the first few get less. */
#define NR_LARGE_RINGS 4
#define SMALL_RING (128U << 10)
#define MOST_SHARED_RING (16U << 20)
#define ALL_SHARED_RINGS (128U << 20)
#define MAX_RECORD 8192

struct ring {
	struct source source;
	struct pm_ring data;
	struct ring *next;
	uint64_t last_time;
};

/* A sampling event of a group. */
struct member {
	struct member *next;
	uint64_t id;
	int fd;
	struct watch *watch;
	unsigned int set;
	struct pmc_counter *leader;
	/* NULL for the one that tells of switches, threads and mappings. */
	const struct probe *probe;
};

struct watch {
	const struct trigger_plan *plan;
	pid_t tid;
	bool is_inherited;
	unsigned int nr_threads;
	unsigned int nr_probes;
	struct member *members;
	struct ring *own_ring;
	/* Those in the thread's debug registers. */
	struct probe placed[NR_BREAKPOINTS];
	unsigned int nr_placed;
	/* It is in no group, and counts the first probe's hits whatever becomes of those. */
	int witness;
	uint64_t nr_witnessed;
	unsigned int nr_sets;
	struct pmc_set *sets[];
};

struct thread {
	struct hit who;
	char comm[16];
	struct watch *watch;
	/* By event: all that it has counted; and by the watch's sets, what those last showed. */
	struct pmc_reading *total;
	struct pmc_reading *last;
	/* By trigger: the calls of a kernel routine that it is in. */
	unsigned int depths[TRIGGER_MAX];
	bool has_hit;
};

/* Every other record ends with these. */
struct trailer {
	int32_t pid;
	int32_t tid;
	uint64_t time;
	uint64_t id;
};

static struct ring *rings;
static unsigned int nr_rings;
static struct pm_table threads, members, shared_rings;
static struct pm_queue waiting = { .budget = 64 << 20, .error = &(struct pm_error){} };
static uint64_t blind_until;

static const struct perf_event_attr nothing = {
	.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1,
};

static const struct pmc_events *events_of(const struct trigger_plan *plan)
{
	static const struct pmc_events none;

	return plan->events ?: &none;
}

static void on_ring(const struct trigger_plan *plan, struct source *source)
{
	(void)plan;
	(void)source;
	probes_drain();
}

/* Beyond its share of locked memory, a user may still get a smaller one. NULL sets errno. */
static struct ring *open_ring(pid_t tid, int cpu, size_t size)
{
	struct perf_event_attr attr = nothing;
	void *page = MAP_FAILED;
	struct ring *ring;
	int fd;

	attr.watermark = 1;
	attr.wakeup_watermark = size / 16;
	fd = pmc_open_member(attr, tid, cpu, -1);
	for (; fd >= 0 && page == MAP_FAILED && size > 2UL * MAX_RECORD; size /= 2)
		page = mmap(NULL, getpagesize() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (page == MAP_FAILED) {
		pm_close_at(&fd);
		return NULL;
	}
	ring = keeper_alloc(sizeof(*ring));
	*ring = (struct ring){ .source = { fd, on_ring }, .data.page = page, .next = rings };
	loop_add(&ring->source);
	nr_rings++;
	return rings = ring;
}

static void close_ring(struct ring *ring)
{
	struct ring **link = &rings;

	while (*link != ring)
		link = &(*link)->next;
	*link = ring->next;
	nr_rings--;
	munmap(ring->data.page, ring->data.page->data_offset + ring->data.page->data_size);
	close(ring->source.fd);
	free(ring);
}

static struct ring *ring_of(struct watch *watch, unsigned int set)
{
	struct ring *ring = watch->is_inherited ? pm_table_get(&shared_rings, set) : watch->own_ring;
	size_t size = MOST_SHARED_RING;

	if (ring)
		return ring;
	if (!watch->is_inherited) {
		size = watch->plan->uses_registers && nr_rings >= NR_LARGE_RINGS ? SMALL_RING : OWN_RING;
		return watch->own_ring = open_ring(watch->tid, -1, size);
	}
	while (size > OWN_RING && size * watch->nr_sets > ALL_SHARED_RINGS)
		size /= 2;
	ring = open_ring(0, (int)set, size);
	return ring && !pm_table_put(&shared_rings, set, ring) ? ring : NULL;
}

static int add_member(struct member like, struct perf_event_attr attr)
{
	struct watch *watch = like.watch;
	struct member *member;
	struct ring *ring;

	attr.sample_period = 1;
	attr.sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
			   PERF_SAMPLE_READ |
			   (attr.sample_regs_user ? PERF_SAMPLE_REGS_USER : PERF_SAMPLE_RAW);
	attr.sample_id_all = 1;
	attr.inherit = watch->is_inherited;
	like.fd = pmc_open_member(attr, watch->tid, attr.inherit ? (int)like.set : -1, like.leader->fd);
	if (like.fd < 0)
		return like.fd;
	like.next = watch->members;
	member = memcpy(keeper_alloc(sizeof(like)), &like, sizeof(like));
	watch->members = member;
	ring = ring_of(watch, like.set);
	if (!ring || ioctl(like.fd, PERF_EVENT_IOC_ID, &member->id) ||
	    ioctl(like.fd, PERF_EVENT_IOC_SET_OUTPUT, ring->source.fd))
		return -errno;
	return pm_table_put(&members, member->id, member);
}

static int add_to_groups(struct watch *watch, const struct probe *probe, struct perf_event_attr attr)
{
	struct member like = { .watch = watch, .probe = probe };
	int err = 0;

	for (; !err && like.set < watch->nr_sets; like.set++)
		for (like.leader = watch->sets[like.set]->leaders; !err && like.leader;
		     like.leader = like.leader->next_leader)
			err = add_member(like, attr);
	return err;
}

static int add_new_probes(const struct trigger_plan *plan, struct watch *watch)
{
	unsigned int nr;
	const struct probe *probes = tracefs_probes(&nr);
	struct perf_event_attr attr = probes->attr;
	bool needs_counters = false;
	int err = 0;

	for (; !err && watch->nr_probes < nr; watch->nr_probes++) {
		const struct probe *probe = &probes[watch->nr_probes];

		/* The kernel would look for the routine's name in the memory of each that forks. */
		err = watch->is_inherited && !probe->values_at ? -EINVAL :
		      add_to_groups(watch, probe, probe->attr);
	}
	for (unsigned int i = 0; plan->events && i < plan->events->nr; i++)
		needs_counters |= plan->events->event[i].flags & PMC_CORE;
	if (err || !nr || !needs_counters || watch->witness >= 0)
		return err;
	attr.inherit = watch->is_inherited;
	watch->witness = pmc_open_member(attr, watch->tid, -1, -1);
	if (watch->witness < 0)
		return watch->witness;
	return ioctl(watch->witness, PERF_EVENT_IOC_ENABLE, 0) ? -errno : 0;
}

static int start_watch(const struct trigger_plan *plan, struct watch *watch)
{
	unsigned int flags = PMC_ONE_GROUP | (watch->is_inherited ? PMC_INHERIT_ALL : 0);
	struct perf_event_attr news = nothing;
	bool is_hybrid;
	int err = 0;

	for (unsigned int i = 0; !err && i < watch->nr_sets; i++)
		err = pmc_set_open_some(&watch->sets[i], events_of(plan), UINT64_MAX, watch->tid,
					watch->is_inherited ? (int)i : -1, flags);
	if (err || !watch->sets[0])
		return err ?: -ENODEV;
	is_hybrid = watch->sets[0]->leaders->next_leader;
	if (is_hybrid && watch->is_inherited)
		return -EINVAL;
	if (plan->events && (is_hybrid || watch->is_inherited))
		news = (struct perf_event_attr){
			.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_CONTEXT_SWITCHES,
		};
	news.comm = news.task = news.mmap = news.mmap2 = 1;
	err = add_to_groups(watch, NULL, news);
	if (!err)
		err = add_new_probes(plan, watch);
	for (unsigned int i = 0; !err && i < watch->nr_sets; i++)
		err = pmc_set_start(watch->sets[i]);
	return err;
}

static void close_members(struct watch *watch, bool only_placed)
{
	for (struct member **link = &watch->members, *member; (member = *link);) {
		if (only_placed && !(member->probe && member->probe->attr.sample_regs_user)) {
			link = &member->next;
			continue;
		}
		*link = member->next;
		pm_table_remove(&members, member->id);
		close(member->fd);
		free(member);
	}
	watch->nr_placed = 0;
}

static void close_watch(struct watch *watch)
{
	close_members(watch, false);
	while (watch->nr_sets)
		pmc_set_close(watch->sets[--watch->nr_sets]);
	pm_close_at(&watch->witness);
	if (watch->own_ring)
		close_ring(watch->own_ring);
	free(watch);
}

/* Closing a probe's last event takes the kernel long, so one watch is kept until the next ends. */
static void retire(struct watch *watch)
{
	static struct watch *kept;
	uint64_t hits[4] = {};

	/* The kernel gives up for good on a pinned group that once finds too few counters. */
	if (watch && watch->witness >= 0 && read(watch->witness, hits, sizeof(hits)) > 0 &&
	    hits[3] > watch->nr_witnessed && !blind_until)
		report_fault(NULL, "%" PRIu64 " calls on thread %d were missed, because their events got no counters; ask for fewer",
			     hits[3] - watch->nr_witnessed, watch->tid);
	if (watch && watch->nr_placed && !read(watch->sets[0]->leaders->fd, hits, sizeof(hits)))
		report_fault(NULL, "calls on thread %d were missed, because their events got no counters; ask for fewer",
			     watch->tid);
	for (unsigned int i = 0; watch && i < watch->nr_sets; i++)
		pmc_set_stop(watch->sets[i]);
	if (watch)
		close_members(watch, true);
	if (watch && watch->own_ring) {
		close_ring(watch->own_ring);
		watch->own_ring = NULL;
	}
	if (kept)
		close_watch(kept);
	kept = watch;
}

static void set_watch(struct thread *thread, struct watch *watch)
{
	if (thread->watch && !--thread->watch->nr_threads)
		retire(thread->watch);
	thread->watch = watch;
	free(thread->last);
	thread->last = NULL;
	if (!watch)
		return;
	watch->nr_threads++;
	thread->last = keeper_alloc(sizeof(*thread->last) * watch->nr_sets *
				    events_of(thread->who.plan)->nr + 1);
}

/* Its functions will not return, nor will those of @more. */
static void abandon(struct thread *thread, uint32_t more)
{
	if (!thread->who.plan->whole_process)
		windows_abandon(&thread->who, triggers_of(thread->who.plan, TRIGGER_FUNC) | more);
}

static void remove_thread(pid_t tid, uint64_t time)
{
	struct thread *thread = pm_table_remove(&threads, tid);

	if (!thread)
		return;
	thread->who.time = time;
	abandon(thread, triggers_of(thread->who.plan, TRIGGER_KFUNC));
	set_watch(thread, NULL);
	free(thread->total);
	free(thread);
}

static struct thread *add_thread(const struct trigger_plan *plan, pid_t pid, pid_t tid)
{
	struct thread *thread;

	while (!(thread = pm_table_add(&threads, tid, sizeof(*thread))))
		sleep(1);
	thread->total = keeper_alloc(sizeof(*thread->total) * events_of(plan)->nr + 1);
	thread->who = (struct hit){
		.plan = plan, .pid = pid, .tid = tid, .comm = thread->comm,
		.readings = thread->total, .threads = &threads,
	};
	windows_id_reused(&thread->who);
	return thread;
}

static bool is_software(const struct pmc_event *event, uint64_t config)
{
	return event->type == PERF_TYPE_SOFTWARE && pmc_event_code(event).config[0] == config;
}

/* The set has just been read. At a switch, its count of those has yet to go up. */
static void add_up(struct thread *thread, unsigned int set, uint64_t time, bool is_switch)
{
	const struct pmc_events *events = events_of(thread->who.plan);
	struct pmc_reading now[PERFMARK_MAX_EVENTS], *last = thread->last + (size_t)set * events->nr;

	memset(now, 0, events->nr * sizeof(*now));
	pmc_set_sum(thread->watch->sets[set], now);
	for (unsigned int i = 0; i < events->nr; i++) {
		struct pmc_reading delta;

		now[i].value += is_switch && (events->event[i].flags & PMC_MODES) != PMC_USER &&
				is_software(&events->event[i], PERF_COUNT_SW_CONTEXT_SWITCHES);
		delta = pmc_reading_since(&now[i], &last[i]);
		last[i] = now[i];
		pmc_reading_add(&thread->total[i], &delta);
		if (events->event[i].flags & PMC_WALL_CLOCK)
			thread->total[i] = (struct pmc_reading){ time, time, time };
	}
}

/* From a sample's registers, which follow a word for their kind; or else the next that was fetched. */
static uint64_t take_word(const struct probe *probe, const struct operand *operand,
			  struct pm_bytes *raw)
{
	uint64_t mask = probe->attr.sample_regs_user;

	if (!mask)
		return pm_take_u64(raw);
	if (!operand->base)
		return operand->number;
	mask &= (1ULL << operand->base->index) - 1;
	return ((const uint64_t *)raw->at)[1 + __builtin_popcountll(mask)];
}

static void take_hit(struct thread *thread, const struct probe *probe, uint64_t time,
		     struct pm_bytes raw)
{
	const struct site *site = probe->site;
	unsigned int *depth = &thread->depths[__builtin_ctz(site->triggers)];
	struct value values[TRIGGER_MAX_ARGS];
	struct hit hit = thread->who;

	pm_take(&raw, probe->attr.sample_regs_user ? 0 : sizeof(uint32_t) + probe->values_at);
	hit.time = time;
	hit.frame = take_word(probe, &(struct operand){ .base = registers_sp }, &raw);
	hit.values = values;
	for (unsigned int i = 0; probe->is_entry && i < hit.plan->nr_args; i++) {
		values[i] = (struct value){ .is_known = site->operands[i].size };
		if (values[i].is_known && hit.plan->args[i].type == ARG_STRING)
			values[i].text = pm_take(&raw, TRIGGER_MAX_STRING) ?: "";
		else if (values[i].is_known)
			values[i].number = operand_value(&site->operands[i],
							 take_word(probe, &site->operands[i], &raw));
	}
	/* The kernel's return probes see every return, but not the stack of its call. */
	if (site->symbol && (probe->is_entry || *depth))
		hit.frame = UINT64_MAX - (probe->is_entry ? (*depth)++ : --*depth);
	if (probe->is_entry)
		windows_enter(&hit, site->triggers);
	if (probe->is_return)
		windows_return(&hit, site->triggers & hit.plan->during);
}

static void take_sample(struct thread *thread, const struct member *member, uint64_t time,
			struct pm_bytes body)
{
	const uint64_t *group = pm_take(&body, 3 * sizeof(uint64_t));

	pm_take_array(&body, group[0], sizeof(uint64_t));
	pmc_set_take(member->leader, group);
	add_up(thread, member->set, time, !member->probe);
	member->watch->nr_witnessed += member->probe == tracefs_probes(&(unsigned int){ 0 });
	thread->has_hit |= !!member->probe;
	if (member->probe && time > blind_until)
		take_hit(thread, member->probe, time, body);
}

static void take_mapping(struct thread *thread, struct pm_bytes body)
{
	const struct pmc_events *events = events_of(thread->who.plan);
	const uint64_t *words = pm_take(&body, 8 * sizeof(uint64_t));
	const struct mapping mapping = {
		thread->who.tid, words[1], words[1] + words[2], words[3], words[5],
		pm_take_string(&body),
	};
	const struct file *file;

	/* A process's first hit makes the page on which the kernel runs a probed instruction. */
	for (unsigned int i = 0; thread->has_hit && i < events->nr; i++)
		thread->total[i].value -= !strcmp(mapping.path, "[uprobes]") &&
			(events->event[i].flags & PMC_MODES) != PMC_KERNEL &&
			(is_software(&events->event[i], PERF_COUNT_SW_PAGE_FAULTS) ||
			 is_software(&events->event[i], PERF_COUNT_SW_PAGE_FAULTS_MIN));
	if (!thread->watch->is_inherited || !triggers_in_files(thread->who.plan))
		return;
	file = symbols_of(thread->who.plan, &mapping);
	for (const struct site *site = file ? file->sites : NULL; site; site = site->next)
		for_each_bit(i, site->probes_end - 1 < thread->watch->nr_probes ? 0 : site->triggers)
			report_fault(&thread->who.plan->list.at[i], "is also in %.300s, which came after it had been found, and is not watched there; give the trigger the FILE: that you mean",
				     mapping.path);
}

static void take_birth(const struct thread *parent, struct pm_bytes body, uint64_t time)
{
	const int32_t *ids = pm_take(&body, 4 * sizeof(*ids));
	struct thread *child;

	remove_thread(ids[2], time);
	child = add_thread(parent->who.plan, ids[0], ids[2]);
	memcpy(child->comm, parent->comm, sizeof(child->comm));
	set_watch(child, parent->watch);
	child->who.time = time;
	windows_thread_born(&child->who);
}

static struct trailer trailer_of(const struct perf_event_header *header)
{
	const uint64_t *words = (const uint64_t *)(header + 1);
	struct trailer trailer;

	if (header->type != PERF_RECORD_SAMPLE)
		return ((const struct trailer *)((const char *)header + header->size))[-1];
	memcpy(&trailer, words + 1, offsetof(struct trailer, id));
	trailer.id = words[0];
	return trailer;
}

static void take_record(const struct perf_event_header *header)
{
	struct pm_bytes body = pm_bytes_of(header + 1, header->size - sizeof(*header));
	const struct trailer from = trailer_of(header);
	const struct member *member = pm_table_get(&members, from.id);
	struct thread *thread = pm_table_get(&threads, from.tid);

	if (!member || (!member->watch->is_inherited && (!thread || thread->watch != member->watch)))
		return;
	/* Its birth was lost, or an exec has given it its process's id. */
	if (!thread && header->type == PERF_RECORD_SAMPLE && from.tid > 0)
		set_watch(thread = add_thread(member->watch->plan, from.pid, from.tid), member->watch);
	if (!thread || thread->watch != member->watch)
		return;
	thread->who.time = from.time;
	if (header->type == PERF_RECORD_SAMPLE) {
		pm_take(&body, sizeof(from));
		take_sample(thread, member, from.time, body);
	} else if (header->type == PERF_RECORD_MMAP2) {
		take_mapping(thread, body);
	} else if (header->type == PERF_RECORD_COMM && ((const int32_t *)body.at)[1] == from.tid) {
		snprintf(thread->comm, sizeof(thread->comm), "%s", body.at + sizeof(uint64_t));
		if (header->misc & PERF_RECORD_MISC_COMM_EXEC)
			abandon(thread, 0);
	} else if (header->type == PERF_RECORD_FORK && thread->watch->is_inherited) {
		take_birth(thread, body, from.time);
	} else if (header->type == PERF_RECORD_EXIT && thread->watch->is_inherited) {
		remove_thread(from.tid, from.time);
	}
}

/* A full ring tells of its loss only with its next record, which may never come. */
static void empty_ring(struct ring *ring)
{
	static const struct perf_event_header loss = { .type = PERF_RECORD_LOST };
	static uint64_t order, record[MAX_RECORD / sizeof(uint64_t)];
	const struct perf_event_header *header = (const void *)record;
	bool is_full;
	int err = 0;

	pm_ring_begin_round(&ring->data);
	is_full = ring->data.head - ring->data.tail > ring->data.page->data_size - MAX_RECORD;
	while (pm_ring_take(&ring->data, record, sizeof(record))) {
		if (header->type != PERF_RECORD_LOST)
			ring->last_time = trailer_of(header).time;
		err |= pm_queue_add(&waiting, ring->last_time, order++, NULL, 0, record, header->size);
	}
	if (is_full)
		err |= pm_queue_add(&waiting, ring->last_time, order++, NULL, 0, &loss, sizeof(loss));
	if (err)
		report_fault(NULL, "out of memory, so some hits are missing");
}

/* Whatever led to a hit from before this round was in its ring by then. */
void probes_drain(void)
{
	const uint64_t horizon = rings ? keeper_now() : 0;
	const struct perf_event_header *header;
	uint64_t emptied;

	for (struct ring *ring = rings; ring; ring = ring->next)
		empty_ring(ring);
	emptied = rings ? keeper_now() : 0;
	while (pm_queue_top(&waiting) && pm_queue_top(&waiting)->key <= horizon &&
	       !pm_queue_pop(&waiting, (const void **)&header)) {
		if (header->type != PERF_RECORD_LOST) {
			take_record(header);
			continue;
		}
		report_fault(NULL, "hits came faster than they could be taken, and some windows are missing");
		windows_cut_off_all();
		blind_until = emptied;
	}
}

static int open_watch(struct thread *thread, bool is_inherited)
{
	unsigned int nr_sets = is_inherited ? sysconf(_SC_NPROCESSORS_CONF) : 1;
	struct watch *watch = keeper_alloc(sizeof(*watch) + nr_sets * sizeof(struct pmc_set *));
	int err;

	*watch = (struct watch){
		.plan = thread->who.plan, .tid = thread->who.tid, .is_inherited = is_inherited,
		.witness = -1, .nr_sets = nr_sets,
	};
	err = start_watch(watch->plan, watch);
	if (err) {
		close_watch(watch);
		return err;
	}
	if (thread->watch)
		probes_read(watch->tid, NULL);
	set_watch(thread, watch);
	pmc_read_line(thread->comm, sizeof(thread->comm), "/proc/%d/comm", watch->tid);
	return 0;
}

int probes_read(pid_t tid, struct pmc_reading *readings)
{
	struct thread *thread = pm_table_get(&threads, tid);
	uint64_t group[3 + 2 + PERFMARK_MAX_EVENTS + MAX_PROBES];

	if (!thread || !thread->watch)
		return -ESRCH;
	for (struct pmc_counter *each = thread->watch->sets[0]->leaders; each; each = each->next_leader) {
		if (read(each->fd, group, sizeof(group)) <= 0)
			return -EIO;
		pmc_set_take(each, group);
	}
	add_up(thread, 0, keeper_now(), false);
	if (readings)
		memcpy(readings, thread->total, events_of(thread->who.plan)->nr * sizeof(*readings));
	return 0;
}

static struct thread *thread_of(const struct hit *who)
{
	return pm_table_get(&threads, who->tid) ?: add_thread(who->plan, who->pid, who->tid);
}

bool probes_open(const struct hit *who)
{
	struct thread *thread = thread_of(who);

	return thread->watch || !open_watch(thread, false);
}

bool probes_place(pid_t tid, const struct probe *probes, unsigned int nr)
{
	const struct thread *thread = pm_table_get(&threads, tid);
	struct watch *watch = thread ? thread->watch : NULL;
	unsigned int same = 0;
	int err = 0;

	if (!watch)
		return !nr;
	while (same < pm_min(nr, watch->nr_placed) && probes[same].site == watch->placed[same].site &&
	       probes[same].attr.bp_addr == watch->placed[same].attr.bp_addr)
		same++;
	if (same == nr && nr == watch->nr_placed)
		return true;
	probes_drain();
	close_members(watch, true);
	for (; !err && watch->nr_placed < nr; watch->nr_placed++) {
		struct probe *probe = &watch->placed[watch->nr_placed];

		*probe = probes[watch->nr_placed];
		probe->attr.sample_regs_user = 1ULL << registers_sp->index;
		for (unsigned int i = 0; i < watch->plan->nr_args; i++)
			if (probe->site->operands[i].base)
				probe->attr.sample_regs_user |= 1ULL << probe->site->operands[i].base->index;
		err = add_to_groups(watch, probe, probe->attr);
	}
	return !err;
}

bool probes_watch(const struct hit *who, bool hands_over)
{
	static bool cannot_inherit;
	struct thread *thread = thread_of(who);
	int err;

	if (hands_over && !cannot_inherit) {
		err = open_watch(thread, true);
		if (!err)
			return true;
		cannot_inherit = err != -ESRCH;
	}
	err = thread->watch ? add_new_probes(who->plan, thread->watch) : open_watch(thread, false);
	if (err && err != -ESRCH)
		report_fault(NULL, "cannot put probes on thread %d: %s", who->tid,
			     err == -EINVAL ? "the events do not fit into one group" : strerror(-err));
	return false;
}

void probes_forget(pid_t tid)
{
	const struct thread *thread = pm_table_get(&threads, tid);

	if (thread && !(thread->watch && thread->watch->is_inherited))
		remove_thread(tid, 0);
}

void probes_finish(void)
{
	struct thread *thread;
	size_t position = 0;

	while ((thread = pm_table_next(&threads, &position))) {
		if (!thread->watch)
			continue;
		ioctl(thread->watch->witness, PERF_EVENT_IOC_DISABLE, 0);
		for (unsigned int i = 0; i < thread->watch->nr_sets; i++)
			pmc_set_stop(thread->watch->sets[i]);
	}
	probes_drain();
	for (position = 0; (thread = pm_table_next(&threads, &position));)
		set_watch(thread, NULL);
	retire(NULL);
	while (rings)
		close_ring(rings);
}

bool probes_fit(const struct pmc_events *events)
{
	struct pmc_reading readings[PERFMARK_MAX_EVENTS];
	struct pmc_set *set = NULL;
	bool fits = !pmc_set_open(&set, events, getpid(), PMC_ONE_GROUP) && !pmc_set_start(set) &&
		    !pmc_set_read(set, readings);

	pmc_set_close(set);
	return fits;
}
