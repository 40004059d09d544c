// SPDX-License-Identifier: MIT
#include "decode/perfdata/compose.h"
#include "spool.h"
#include "stacks.h"

#define HELD_BUDGET (16 << 20)
/* A stack that has this many frames outside any start of a thread has none. */
#define NO_START 3

/* The arguments of a pm_stacks_add(). Each thread's are a ring, of which the table has the last. */
struct held {
	struct held *next;
	struct pm_stack_note note;
	size_t sample_size;
	/* The sample, and then the root. */
	uint64_t bytes[];
};

struct pm_naming {
	pm_stack_handler *handler;
	void *context;
	/* The next note, and its root with the frames so far. */
	bool has_note;
	struct pm_stack_note note;
	struct strbuf frames;
	uint64_t nr_done;
	/* The sample that is being named: its time, and its frames, innermost first. */
	uint64_t tag;
	struct strbuf named;
	/* How many of them lie outside the last that may be a thread's start. */
	size_t nr_outside_start;
	size_t nr_frames, nr_system;
};

void pm_frames_add(struct strbuf *frames, const char *name, size_t size)
{
	strbuf_add(frames, ";", !!frames->size);
	if (size)
		strbuf_add_escaped(frames, name, size, ESCAPE_FRAME);
	else
		strbuf_addf(frames, "(empty)");
}

static int written(const struct pm_stacks *stacks, int err)
{
	return err ? pm_temporary_file_failed(&stacks->recording->error, err) : 0;
}

static int store(struct pm_stacks *stacks, struct pm_stack_note note, const char *root,
		 const struct pm_record *sample)
{
	note.tag = 0;
	if (sample) {
		stacks->last_time = pm_max(stacks->last_time + 1, sample->time);
		stacks->nr_samples++;
		note.tag = stacks->last_time;
	}
	stacks->nr_notes++;
	fwrite_unlocked(&note, sizeof(note), 1, stacks->notes);
	if (root)
		fwrite_unlocked(root, 1, note.root_size, stacks->notes);
	if (ferror_unlocked(stacks->notes))
		return written(stacks, -(errno ?: EIO));
	return sample ? written(stacks, pm_writer_add(stacks->writer, sample, note.tag)) : 0;
}

static int store_held(struct pm_stacks *stacks, struct held *held, const struct pm_record *rest)
{
	const struct pm_meta *meta = stacks->recording->reader->meta;
	const char *root = (const char *)held->bytes + held->sample_size;
	struct pm_record sample;

	if (!held->sample_size)
		return store(stacks, held->note, root, NULL);
	pm_record_parse(meta, (const void *)held->bytes, &sample);
	if (pm_chain_is_deferred(&sample)) {
		held->note.cut = pm_chain_complete(&sample, rest, stacks->edited);
		pm_record_parse(meta, stacks->edited, &sample);
	}
	sample.time = sample.time < PM_MADE_UP_TIME ? sample.time : 0;
	return store(stacks, held->note, root, &sample);
}

/* Frees a thread's ring, having stored it unless there is an @err already. */
static int release(struct pm_stacks *stacks, struct held *last, const struct pm_record *rest,
		   int err)
{
	for (bool has_more = last; has_more;) {
		struct held *first = last->next;

		has_more = first != last;
		last->next = first->next;
		err = err ?: store_held(stacks, first, rest);
		stacks->held_bytes -= sizeof(*first) + first->sample_size + first->note.root_size;
		free(first);
	}
	return err;
}

static int release_all(struct pm_stacks *stacks, int err)
{
	size_t position = 0;
	struct held *last;

	while ((last = pm_table_next(&stacks->held, &position)))
		err = release(stacks, last, NULL, err);
	pm_table_clear(&stacks->held, NULL);
	return err;
}

/*
 * perf keeps a process's mappings across an exec, and then unwinds with the tables of whichever
 * copy of a library lies lower. A fork makes it start afresh.
 */
static int forget_mappings(struct pm_stacks *stacks, struct pm_record exec)
{
	struct strbuf fork PM_FREE = {};

	exec.type = PERF_RECORD_FORK;
	exec.tid = exec.comm.pid;
	exec.pid = exec.comm.pid;
	pm_record_compose(&fork, &exec);
	if (!fork.error)
		pm_writer_put(stacks->writer, fork.at, fork.size);
	return fork.error;
}

/* Copies the records that say what is mapped where. */
static int follow(void *context, const struct pm_item *item, const struct pm_span_thread *thread)
{
	struct pm_stacks *stacks = context;
	const struct pm_record *record = item->record;
	uint32_t type = record->type;
	struct pm_record copy;

	(void)thread;
	if (type == PM_RECORD_CALLCHAIN_DEFERRED)
		return release(stacks, pm_table_remove(&stacks->held, (uint32_t)record->tid), record,
			       0);
	if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
	    type == PERF_RECORD_SWITCH_CPU_WIDE || type == PERF_RECORD_LOST ||
	    type == PERF_RECORD_LOST_SAMPLES)
		return 0;
	stacks->last_time = pm_max(stacks->last_time, record->time);
	if (type == PERF_RECORD_COMM && record->comm.is_exec && record->time && record->event &&
	    forget_mappings(stacks, *record))
		return -ENOMEM;
	copy = *record;
	copy.header = pm_mappings_edit(&stacks->mappings, record, stacks->edited);
	return written(stacks, pm_writer_add(stacks->writer, &copy, 0));
}

int pm_stacks_join(struct pm_stacks *stacks, struct pm_pass *pass)
{
	struct pm_recording *recording = pass->recording;
	int err = pm_spool_open(&stacks->samples, &recording->error);

	if (!err)
		err = pm_spool_open(&stacks->notes, &recording->error);
	if (err)
		return err;
	stacks->edited = malloc(PM_RECORD_MAX);
	stacks->writer = stacks->edited ? malloc(sizeof(*stacks->writer)) : NULL;
	if (!stacks->writer)
		return -ENOMEM;
	stacks->recording = recording;
	stacks->consumer = (struct pm_consumer){ .item = follow, .context = stacks };
	pm_pass_add(pass, &stacks->consumer);
	return written(stacks, pm_writer_start(stacks->writer, recording->reader->file,
					       fileno(stacks->samples)));
}

int pm_stacks_add(struct pm_stacks *stacks, struct pm_stack_note note, const struct strbuf *root,
		  const struct pm_record *sample)
{
	struct held *last = pm_table_get(&stacks->held, (uint32_t)note.tid), *held;
	size_t size = sample ? sample->header->size : 0;

	note.root_size = root ? root->size : 0;
	note.cut = sample ? pm_chain_cut(sample, stacks->max_stack) : PM_IS_WHOLE;
	if (!last && !(sample && pm_chain_is_deferred(sample)))
		return store(stacks, note, root ? root->at : NULL, sample);
	held = malloc(sizeof(*held) + size + note.root_size);
	if (!held || pm_table_put(&stacks->held, (uint32_t)note.tid, held)) {
		free(held);
		return -ENOMEM;
	}
	*held = (struct held){ .next = last ? last->next : held, .note = note, .sample_size = size };
	if (last)
		last->next = held;
	if (sample)
		memcpy(held->bytes, sample->header, size);
	if (note.root_size)
		memcpy((char *)held->bytes + size, root->at, note.root_size);
	stacks->held_bytes += sizeof(*held) + size + note.root_size;
	return stacks->held_bytes > HELD_BUDGET ? release_all(stacks, 0) : 0;
}

static void read_note(struct pm_naming *naming, FILE *notes)
{
	char piece[4096];

	naming->frames.size = 0;
	strbuf_add(&naming->frames, "", 0);
	naming->has_note = fread_unlocked(&naming->note, sizeof(naming->note), 1, notes);
	for (size_t left = naming->note.root_size; left && naming->has_note;) {
		size_t size = fread_unlocked(piece, 1, pm_min(left, sizeof(piece)), notes);

		strbuf_add(&naming->frames, piece, size);
		naming->has_note = size;
		left -= size;
	}
}

static void add_named_frames(struct pm_naming *naming)
{
	const char *start = naming->named.at, *end = start + naming->named.size;

	while (end > start) {
		const char *separator = memrchr(start, ';', end - start);
		const char *frame = separator ? separator + 1 : start;

		strbuf_add(&naming->frames, ";", !!naming->frames.size);
		strbuf_add(&naming->frames, frame, end - frame);
		end = separator ?: start;
	}
}

/* Hands over the notes up to that of the sample that has just been named. */
static int deliver(struct pm_stacks *stacks)
{
	struct pm_naming *naming = stacks->naming;
	const struct pm_stack_note *note = &naming->note;
	int err = 0;

	for (; !err && naming->has_note && note->tag <= naming->tag;
	     read_note(naming, stacks->notes)) {
		bool is_named = note->tag && note->tag == naming->tag && naming->named.size;
		bool is_cut = note->cut == PM_MAY_BE_CUT ? naming->nr_outside_start >= NO_START :
							   note->cut == PM_IS_CUT;

		stacks->nr_cut += is_named && is_cut;
		naming->note.nr_system = is_named ? naming->nr_system : 0;
		if (is_named && is_cut)
			pm_frames_add(&naming->frames, "[truncated]", strlen("[truncated]"));
		if (is_named)
			add_named_frames(naming);
		else if (note->tag)
			pm_frames_add(&naming->frames, "[unknown]", strlen("[unknown]"));
		if (note->leaf)
			pm_frames_add(&naming->frames, note->leaf, strlen(note->leaf));
		err = naming->handler(naming->context, note, &naming->frames);
		pm_recording_progress(stacks->recording, "naming stacks",
				      (int)(100 * naming->nr_done++ / stacks->nr_notes));
	}
	naming->named.size = 0;
	naming->nr_frames = 0;
	naming->nr_system = 0;
	naming->nr_outside_start = NO_START;
	return err;
}

int pm_stacks_take_sample(struct pm_stacks *stacks, uint64_t time)
{
	int err = deliver(stacks);

	stacks->naming->tag = time;
	return err;
}

void pm_stacks_take_frame(struct pm_stacks *stacks, const char *name, size_t size, bool is_system)
{
	struct pm_naming *naming = stacks->naming;

	naming->nr_system += naming->nr_system == naming->nr_frames++ && is_system;
	naming->nr_outside_start++;
	if (pm_frame_begins_thread(name, size))
		naming->nr_outside_start = 0;
	/* A frame that is known only by its file, as in a stripped program, could be anything. */
	else if (size && *name == '[' && strncmp(name, "[unknown]", size) != 0)
		naming->nr_outside_start = pm_min(naming->nr_outside_start, NO_START - 1);
	pm_frames_add(&naming->named, name, size);
}

static int finish_writer(struct pm_stacks *stacks)
{
	int err = stacks->writer ? pm_writer_finish(stacks->writer) : 0;

	free(stacks->writer);
	stacks->writer = NULL;
	return err;
}

int pm_stacks_resolve(struct pm_stacks *stacks, pm_stack_handler *handler, void *context)
{
	struct pm_naming naming = { .handler = handler, .context = context };
	struct pm_error *error = &stacks->recording->error;
	int err = release_all(stacks, 0);

	if (!err)
		err = written(stacks, finish_writer(stacks));
	if (!err)
		err = pm_spool_rewind(stacks->notes, error);
	if (err)
		return err;
	stacks->naming = &naming;
	read_note(&naming, stacks->notes);
	if (stacks->nr_samples)
		err = stacks->namer(stacks, fileno(stacks->samples));
	if (!err)
		err = pm_stacks_take_sample(stacks, UINT64_MAX);
	if (!err)
		err = deliver(stacks);
	stacks->naming = NULL;
	pm_recording_progress(stacks->recording, NULL, 0);
	free(naming.frames.at);
	free(naming.named.at);
	return err ?: pm_spool_rewind(stacks->notes, error);
}

void pm_stacks_clear(struct pm_stacks *stacks)
{
	release_all(stacks, -ECANCELED);
	finish_writer(stacks);
	pm_dict_clear(&stacks->mappings.builds, NULL);
	free(stacks->edited);
	if (stacks->samples)
		fclose(stacks->samples);
	if (stacks->notes)
		fclose(stacks->notes);
}
