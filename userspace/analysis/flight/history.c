// SPDX-License-Identifier: MIT
/*
 * A fact is true from its record on, until a later one has the same key or its task exits. It
 * is needed if it was true in a piece that is kept, or when its task began one that is needed:
 * a child inherits its parent's name and mappings.
 */
#include "analysis/mappings.h"
#include "base/dict.h"
#include "history.h"

struct pm_fact {
	struct pm_fact *older;
	uint64_t time;
	/* Whose it is, or 0. */
	int32_t tid;
	/* 0 if nothing takes its place. */
	uint64_t key;
	bool is_needed;
	uint64_t record[];
};

/* What the later facts have told of a task, or under a key. */
struct later {
	struct pm_dict_entry entry;
	struct pm_fact *end;
	/* When it began the first task that is needed; or 0. */
	uint64_t fork_time;
};

static const struct perf_event_header *header_of(const struct pm_fact *fact)
{
	return (const void *)fact->record;
}

static int add_fact(struct pm_history *history, const struct pm_fact *head, const void *record,
		    size_t size)
{
	struct pm_fact *fact = malloc(sizeof(*fact) + size);

	if (!fact)
		return -ENOMEM;
	*fact = *head;
	fact->older = history->newest;
	memcpy(fact->record, record, size);
	history->newest = fact;
	history->size += size;
	return 0;
}

static uint64_t hash(uint64_t sum, const void *data, size_t size)
{
	for (const uint8_t *byte = data; size--; byte++)
		sum = (sum ^ *byte) * 0x100000001b3ULL;
	return sum;
}

/* A mark is in the reel too. Where a file has it twice, the reader takes it once. */
static int take_mark(struct pm_history *history, struct pm_reel *reel, const struct pm_item *item)
{
	const struct perfmark_mark *mark = item->mark;
	struct pm_fact fact = { .time = mark->time_ns };
	const struct perf_event_header *header = item->record->header;
	struct strbuf alone PM_FREE = {};

	if (mark->kind == PERFMARK_KIND_SNAPSHOT) {
		fact.key = PERFMARK_KIND_SNAPSHOT;
		return add_fact(history, &fact, header, header->size);
	}
	if (mark->kind == PERFMARK_KIND_CLOCK_READING)
		fact.key = hash((uint32_t)mark->pid, mark->name, mark->name_size);
	if (mark->kind == PERFMARK_KIND_LAYOUT) {
		fact.tid = mark->pid;
		fact.key = hash(mark->kind, mark->text, mark->text_size);
	}
	if (fact.key)
		pm_reel_trim(reel, item->record, (struct pm_range){ mark->raw_ns, mark->raw_ns + 1 },
			     &alone);
	if (alone.error || (alone.size && add_fact(history, &fact, alone.at, alone.size)))
		return -ENOMEM;
	return pm_reel_add(reel, item);
}

/* Nothing tells of an munmap(), so the memory that a program allocates would pile up here. */
static bool is_mere_data(const struct pm_record *record)
{
	const struct pm_mapping *mapping = pm_mapping_of(record);

	if (!mapping || !record->time || mapping->protection & PROT_EXEC ||
	    mapping->header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		return false;
	return !mapping->inode || !record->event || record->event->attr.build_id;
}

int pm_history_take(struct pm_history *history, struct pm_reel *reel, const struct pm_item *item)
{
	const struct pm_record *record = item->record;
	struct pm_bytes body = pm_record_body(record->header);
	struct pm_fact fact = { .time = record->time };

	if (item->mark)
		return take_mark(history, reel, item);
	if (is_mere_data(record))
		return 0;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		/* The process and the thread, and then the address and the size. */
		fact.tid = (int32_t)pm_take_u32(&body);
		pm_take_u32(&body);
		fact.key = hash(record->type, body.at, pm_min(body.left, 2 * sizeof(uint64_t)));
		break;
	case PERF_RECORD_COMM:
		fact.tid = record->comm.tid;
		fact.key = record->comm.is_exec ? 0 : PERF_RECORD_COMM;
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		fact.tid = record->task.tid;
		break;
	default:
		if (record->time && record->type != PERF_RECORD_LOST_SAMPLES)
			return pm_reel_add(reel, item);
	}
	return add_fact(history, &fact, record->header, record->header->size);
}

static struct later *find_later(struct pm_dict *dict, int32_t tid, uint64_t key)
{
	return pm_dict_get(dict, (uint32_t)tid, (char *)&key, sizeof(key)) ?:
	       pm_dict_add(dict, (uint32_t)tid, (char *)&key, sizeof(key), sizeof(struct later));
}

/* A new process has the mappings of its parent process, and the name of its parent thread. */
static int note_fork(struct pm_dict *dict, const struct pm_meta *meta, const struct pm_fact *fact)
{
	struct later *process, *thread;
	struct pm_record record;

	pm_record_parse(meta, header_of(fact), &record);
	process = find_later(dict, record.task.parent_pid, 0);
	thread = find_later(dict, record.task.parent_tid, 0);
	if (!process || !thread)
		return -ENOMEM;
	process->fork_time = fact->time;
	thread->fork_time = fact->time;
	return 0;
}

static int judge(struct pm_dict *dict, const struct pm_reel *reel, uint64_t since,
		 struct pm_fact *fact)
{
	struct later *task = find_later(dict, fact->tid, 0);
	struct later *same = fact->key ? find_later(dict, fact->tid, fact->key) : task;
	uint32_t type = header_of(fact)->type;
	uint64_t until;

	if (!task || !same)
		return -ENOMEM;
	if (type == PERF_RECORD_EXIT) {
		*task = (struct later){ task->entry, fact, 0 };
		fact->is_needed = fact->time > since;
		return 0;
	}
	until = pm_min(task->end ? task->end->time + 1 : UINT64_MAX,
		       same->end ? same->end->time + 1 : UINT64_MAX);
	fact->is_needed = until > since || (task->fork_time && task->fork_time < until) ||
			  pm_reel_overlaps(reel, (struct pm_range){ fact->time, until });
	if (task->end)
		task->end->is_needed |= fact->is_needed;
	if (fact->key)
		same->end = fact;
	return type == PERF_RECORD_FORK && fact->is_needed ? note_fork(dict, reel->meta, fact) : 0;
}

int pm_history_judge(struct pm_history *history, const struct pm_reel *reel, uint64_t since)
{
	struct pm_dict later = {};
	int err = 0;

	for (struct pm_fact *fact = history->newest; fact && !err; fact = fact->older)
		err = judge(&later, reel, since, fact);
	pm_dict_clear(&later, NULL);
	history->needed_size = 0;
	for (const struct pm_fact *fact = history->newest; fact; fact = fact->older)
		history->needed_size += fact->is_needed ? header_of(fact)->size : 0;
	return err;
}

void pm_history_prune(struct pm_history *history)
{
	for (struct pm_fact **link = &history->newest, *fact; (fact = *link);) {
		if (fact->is_needed) {
			link = &fact->older;
		} else {
			*link = fact->older;
			free(fact);
		}
	}
	history->size = history->needed_size;
}

static void reverse(struct pm_history *history)
{
	struct pm_fact *fact = history->newest, *next;

	for (history->newest = NULL; fact; fact = next) {
		next = fact->older;
		fact->older = history->newest;
		history->newest = fact;
	}
}

/* Oldest first, since those without a time have only their order. */
void pm_history_write(struct pm_history *history, struct pm_writer *writer)
{
	reverse(history);
	for (const struct pm_fact *fact = history->newest; fact; fact = fact->older)
		if (fact->is_needed)
			pm_writer_put(writer, fact->record, header_of(fact)->size);
	reverse(history);
}

void pm_history_clear(struct pm_history *history)
{
	for (struct pm_fact *older; history->newest; history->newest = older) {
		older = history->newest->older;
		free(history->newest);
	}
}
