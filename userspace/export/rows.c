// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "base/strbuf.h"
#include "decode/clock/series.h"
#include "rows.h"

#define MAX_THREADS 65536
#define NAMED_BUDGET (32 << 20)
#define QUEUE_BUDGET (8 << 20)
/* A named track's slices that lie deeper go to a spare row. */
#define MAX_DEPTH 32
#define ASYNC_TAG (1ULL << 32)

struct row {
	struct pm_dict_entry entry;
	int32_t pid;
	int64_t tid;
	/* The latest end of its slices; on a named track, of those that are over. */
	int64_t end_ns;
	/* The tids of its spare rows, by the ends of their last slices. */
	struct pm_heap spares;

	/* Of a thread. A process's first thread may be there only to name the process. */
	char comm[PM_COMM_SIZE];
	bool is_shown;
	/* ->end_ns as it was before edges were parted. */
	int64_t true_end_ns;
	/* Of a named track: the ends of the slices around the last one, and of that. */
	size_t depth;
	int64_t ends[];
};

struct waiting_slice {
	int32_t pid;
	int64_t begin_ns;
	uint64_t duration_ns;
	size_t name_size;
	size_t track_size;
	char names[];
};

static int64_t end_of(const struct pm_moment *moment)
{
	return pm_offset(moment->begin_ns, (int64_t)pm_min(moment->duration_ns, INT64_MAX));
}

static void set_times(struct pm_moment *moment, int64_t begin_ns, int64_t end_ns)
{
	moment->begin_ns = begin_ns;
	moment->duration_ns = end_ns > begin_ns ? (uint64_t)end_ns - begin_ns : 0;
}

static void clear_row(void *row)
{
	free(((struct row *)row)->spares.nodes);
}

/* The slices of a spare row do not overlap at all. */
static int put_aside(struct pm_rows *rows, struct row *row, struct pm_moment *moment)
{
	struct pm_heap_node spare = { .key = pm_signed_key(end_of(moment)) };
	struct strbuf name PM_FREE = {};

	if (row->spares.count && row->spares.nodes->key < pm_signed_key(moment->begin_ns)) {
		spare.order = row->spares.nodes[0].order;
		pm_heap_replace_top(&row->spares, spare);
	} else {
		spare.order = PM_OTHER_TRACKS + rows->nr_named++;
		if (pm_heap_push(&row->spares, spare))
			return -ENOMEM;
		strbuf_add(&name, row->entry.key, row->entry.key_size);
		if (row->is_shown)
			strbuf_addf(&name, "%s %d", row->comm, (int32_t)row->tid);
		strbuf_addf(&name, " (%zu)", row->spares.count + 1);
		pm_export_name(rows->export, PM_MOMENT_THREAD_NAME, row->pid, (int64_t)spare.order,
			       name.at, name.size);
	}
	moment->tid = (int64_t)spare.order;
	return pm_export_put(rows->export, moment);
}

/* Some viewers take the first name that they are given, so each thread gets only its last. */
static int name_threads(struct pm_rows *rows)
{
	void **all PM_FREE = pm_dict_sorted(&rows->threads, pm_dict_by_key);

	for (size_t i = 0; all && all[i]; i++) {
		const struct row *row = all[i];
		size_t size = strlen(row->comm);

		if (size && row->is_shown)
			pm_export_name(rows->export, PM_MOMENT_THREAD_NAME, row->pid, row->tid,
				       row->comm, size);
		if (size && row->tid == row->pid)
			pm_export_name(rows->export, PM_MOMENT_PROCESS_NAME, row->pid, row->tid,
				       row->comm, size);
	}
	pm_dict_clear(&rows->threads, clear_row);
	return all ? 0 : -ENOMEM;
}

static uint64_t tag_of(int32_t pid, int32_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

static struct row *add_thread(struct pm_rows *rows, int32_t pid, int32_t tid)
{
	struct row *row = pm_dict_add(&rows->threads, tag_of(pid, tid), "", 0, sizeof(*row));

	if (!row)
		return NULL;
	row->pid = pid;
	row->tid = tid;
	row->true_end_ns = INT64_MIN;
	row->end_ns = INT64_MIN;
	snprintf(row->comm, sizeof(row->comm), "%s",
		 pm_recording_thread_name(rows->export->pass.recording, tid));
	return row;
}

static struct row *get_thread(struct pm_rows *rows, int32_t pid, int32_t tid)
{
	struct row *row = pm_dict_get(&rows->threads, tag_of(pid, tid), "", 0);

	if (!row && rows->threads.count >= MAX_THREADS && name_threads(rows))
		return NULL;
	if (!row && tid != pid && !pm_dict_get(&rows->threads, tag_of(pid, pid), "", 0) &&
	    !add_thread(rows, pid, pid))
		return NULL;
	row = row ?: add_thread(rows, pid, tid);
	if (row)
		row->is_shown = true;
	return row;
}

int pm_rows_add_thread(struct pm_rows *rows, int32_t pid, int32_t tid)
{
	return get_thread(rows, pid, tid) ? 0 : -ENOMEM;
}

void pm_rows_rename_thread(struct pm_rows *rows, int32_t pid, int32_t tid, const char *name)
{
	struct row *row = pm_dict_get(&rows->threads, tag_of(pid, tid), "", 0);

	if (row)
		snprintf(row->comm, sizeof(row->comm), "%s", name);
}

/* A new row has no ->tid yet. */
static struct row *get_named(struct pm_rows *rows, uint64_t tag, const char *name, size_t size)
{
	struct row *row = pm_dict_get(&rows->named, tag, name, size);

	if (row)
		return row;
	if (rows->named.bytes > NAMED_BUDGET)
		pm_dict_clear(&rows->named, clear_row);
	row = pm_dict_add(&rows->named, tag, name, size,
			  sizeof(*row) + (tag & ASYNC_TAG ? 0 : MAX_DEPTH * sizeof(*row->ends)));
	if (row) {
		row->pid = (int32_t)tag;
		row->end_ns = INT64_MIN;
	}
	return row;
}

/* The Firefox profiler ignores ids, and pairs the ends of async spans by their names and rows. */
static int put_async(struct pm_rows *rows, struct pm_moment *moment)
{
	struct row *row = get_named(rows, ASYNC_TAG | (uint32_t)moment->pid, moment->name,
				    moment->name_size);

	if (!row)
		return -ENOMEM;
	if (moment->begin_ns <= row->end_ns)
		return put_aside(rows, row, moment);
	row->end_ns = end_of(moment);
	return pm_export_put(rows->export, moment);
}

int pm_rows_put_on_thread(struct pm_rows *rows, struct pm_moment *moment)
{
	struct row *row = get_thread(rows, moment->pid, (int32_t)moment->tid);
	int64_t begin_ns = moment->begin_ns, end_ns = end_of(moment);

	if (!row)
		return -ENOMEM;
	if (moment->kind == PM_MOMENT_ASYNC)
		return put_async(rows, moment);
	if (moment->kind != PM_MOMENT_SLICE)
		return pm_export_put(rows->export, moment);
	if (moment->is_outlived || end_ns < row->true_end_ns)
		return put_aside(rows, row, moment);
	row->true_end_ns = end_ns;
	end_ns = pm_offset(end_ns, -moment->inset_ns);
	if (begin_ns <= row->end_ns && begin_ns > pm_offset(row->end_ns, -2 * PM_EDGE_NS))
		begin_ns = pm_offset(row->end_ns, 1);
	if (end_ns < pm_offset(row->end_ns, PM_EDGE_NS))
		end_ns = pm_offset(row->end_ns, PM_EDGE_NS);
	set_times(moment, begin_ns, end_ns);
	row->end_ns = end_of(moment);
	return pm_export_put(rows->export, moment);
}

/* Slices come by their begins, and of two that begin together the longer is first. */
static int put_on_track(struct pm_rows *rows, struct pm_moment *moment, const char *track,
			size_t size)
{
	struct row *row = get_named(rows, (uint32_t)moment->pid, track, size);
	int64_t begin_ns = moment->begin_ns, end_ns = end_of(moment), limit;

	if (!row)
		return -ENOMEM;
	if (!row->tid) {
		row->tid = PM_OTHER_TRACKS + rows->nr_named++;
		pm_export_name(rows->export, PM_MOMENT_THREAD_NAME, row->pid, row->tid, track,
			       size);
	}
	moment->tid = row->tid;
	if (moment->kind != PM_MOMENT_SLICE)
		return pm_export_put(rows->export, moment);

	while (row->depth && row->ends[row->depth - 1] <= begin_ns)
		row->end_ns = row->ends[--row->depth];
	if (begin_ns <= row->end_ns)
		begin_ns = pm_offset(row->end_ns, 1);
	limit = row->depth ? pm_offset(row->ends[row->depth - 1], -PM_EDGE_NS) : INT64_MAX;
	if (row->depth == MAX_DEPTH || begin_ns > limit ||
	    end_ns > pm_offset(limit, MAX_DEPTH * PM_EDGE_NS))
		return put_aside(rows, row, moment);
	set_times(moment, begin_ns, end_ns < limit ? end_ns : limit);
	row->ends[row->depth++] = end_of(moment);
	return pm_export_put(rows->export, moment);
}

int pm_rows_put_on_track(struct pm_rows *rows, struct pm_moment *moment, const char *track,
			 size_t size)
{
	struct waiting_slice *slice;
	int err;

	if (moment->kind != PM_MOMENT_SLICE)
		return put_on_track(rows, moment, track, size);
	rows->waiting.budget = QUEUE_BUDGET;
	rows->waiting.error = &rows->export->pass.recording->error;
	err = pm_queue_push(&rows->waiting, pm_signed_key(moment->begin_ns), ~moment->duration_ns,
			    sizeof(*slice) + moment->name_size + size, (void **)&slice);
	if (err)
		return err;
	*slice = (struct waiting_slice){
		moment->pid, moment->begin_ns, moment->duration_ns, moment->name_size, size
	};
	memcpy(mempcpy(slice->names, moment->name, moment->name_size), track, size);
	return 0;
}

static int put_waiting(struct pm_rows *rows, const struct waiting_slice *slice)
{
	struct pm_moment moment = {
		.kind = PM_MOMENT_SLICE, .category = "track", .name = slice->names,
		.name_size = slice->name_size, .pid = slice->pid, .begin_ns = slice->begin_ns,
		.duration_ns = slice->duration_ns,
	};

	return put_on_track(rows, &moment, slice->names + slice->name_size, slice->track_size);
}

int pm_rows_finish(struct pm_rows *rows)
{
	int err = name_threads(rows);
	const void *slice;

	while (!err && pm_queue_top(&rows->waiting)) {
		err = pm_queue_pop(&rows->waiting, &slice);
		if (!err)
			err = put_waiting(rows, slice);
	}
	pm_queue_clear(&rows->waiting);
	pm_dict_clear(&rows->named, clear_row);
	return err;
}
