// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "spool.h"
#include "stacks.h"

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

/* Copies the records that say what is mapped where. */
static int follow(void *context, const struct pm_item *item, const struct pm_span_thread *thread)
{
	struct pm_stacks *stacks = context;
	uint32_t type = item->record->type;

	(void)thread;
	if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
	    type == PERF_RECORD_SWITCH_CPU_WIDE || type == PERF_RECORD_LOST ||
	    type == PERF_RECORD_LOST_SAMPLES)
		return 0;
	stacks->last_time = pm_max(stacks->last_time, item->record->time);
	return written(stacks, pm_writer_add(stacks->writer, item->record, 0));
}

int pm_stacks_join(struct pm_stacks *stacks, struct pm_pass *pass)
{
	struct pm_recording *recording = pass->recording;
	int err = pm_spool_open(&stacks->samples, &recording->error);

	if (!err)
		err = pm_spool_open(&stacks->notes, &recording->error);
	if (err)
		return err;
	stacks->writer = malloc(sizeof(*stacks->writer));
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
	note.root_size = root ? root->size : 0;
	note.tag = 0;
	if (sample) {
		stacks->last_time = pm_max(stacks->last_time + 1, sample->time);
		stacks->nr_samples++;
		note.tag = stacks->last_time;
	}
	stacks->nr_notes++;
	fwrite_unlocked(&note, sizeof(note), 1, stacks->notes);
	if (note.root_size)
		fwrite_unlocked(root->at, 1, note.root_size, stacks->notes);
	if (ferror_unlocked(stacks->notes))
		return written(stacks, -(errno ?: EIO));
	return sample ? written(stacks, pm_writer_add(stacks->writer, sample, note.tag)) : 0;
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
		if (note->tag && note->tag == naming->tag && naming->named.size)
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
	return err;
}

int pm_stacks_take_sample(struct pm_stacks *stacks, uint64_t time)
{
	int err = deliver(stacks);

	stacks->naming->tag = time;
	return err;
}

void pm_stacks_take_frame(struct pm_stacks *stacks, const char *name, size_t size)
{
	pm_frames_add(&stacks->naming->named, name, size);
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
	int err = written(stacks, finish_writer(stacks));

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
	finish_writer(stacks);
	if (stacks->samples)
		fclose(stacks->samples);
	if (stacks->notes)
		fclose(stacks->notes);
}
