// SPDX-License-Identifier: MIT
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/doctor/cause.h"
#include "cli/run/perf.h"
#include "cli/spool.h"
#include "cli/ui/progress.h"
#include "stacks.h"

#define HEX_DIGITS "0123456789abcdef"

struct join {
	struct stacks *stacks;
	stack_handler *handler;
	void *context;
	bool has_stopped;
	/* The next note, and its root with the frames so far. */
	bool has_note;
	struct stack_note note;
	struct strbuf frames;
	uint64_t nr_done;
	/* The sample that perf is printing: its time, and its frames, innermost first. */
	uint64_t tag;
	struct strbuf printed;
};

void frames_add(struct strbuf *frames, const char *name, size_t size)
{
	strbuf_add(frames, ";", !!frames->size);
	if (size)
		strbuf_add_escaped(frames, name, size, ESCAPE_FRAME);
	else
		strbuf_addf(frames, "(empty)");
}

int stacks_open(struct stacks *stacks, struct walk *walk)
{
	stacks->samples = spool_open();
	stacks->notes = stacks->samples ? spool_open() : NULL;
	if (!stacks->notes)
		return EXIT_FAILURE;
	stacks->writer = malloc(sizeof(*stacks->writer));
	if (!stacks->writer)
		return walk_failed(walk, -ENOMEM);
	walk->needs_rewind = true;
	/* A failure stays in the writer, and is reported at the end. */
	pm_writer_start(stacks->writer, walk->clocks.reader->file, fileno(stacks->samples));
	return 0;
}

void stacks_follow(struct stacks *stacks, const struct pm_item *item)
{
	uint32_t type = item->record->type;

	if (!stacks->writer || type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
	    type == PERF_RECORD_SWITCH_CPU_WIDE || type == PERF_RECORD_LOST ||
	    type == PERF_RECORD_LOST_SAMPLES)
		return;
	stacks->last_time = pm_max(stacks->last_time, pm_item_time(item));
	pm_writer_add(stacks->writer, item->record, 0);
}

bool stacks_add(struct stacks *stacks, struct stack_note note, const struct strbuf *root,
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
	return !ferror_unlocked(stacks->notes) &&
	       !(sample && pm_writer_add(stacks->writer, sample, note.tag));
}

static void read_note(struct join *join)
{
	FILE *notes = join->stacks->notes;
	char piece[4096];

	join->frames.size = 0;
	strbuf_add(&join->frames, "", 0);
	join->has_note = !join->has_stopped &&
			 fread_unlocked(&join->note, sizeof(join->note), 1, notes);
	for (size_t left = join->has_note ? join->note.root_size : 0; left && join->has_note;) {
		size_t size = fread_unlocked(piece, 1, pm_min(left, sizeof(piece)), notes);

		strbuf_add(&join->frames, piece, size);
		join->has_note = size;
		left -= size;
	}
}

static void add_printed_frames(struct join *join)
{
	const char *start = join->printed.at, *end = start + join->printed.size;

	while (end > start) {
		const char *separator = memrchr(start, ';', end - start);
		const char *frame = separator ? separator + 1 : start;

		strbuf_add(&join->frames, ";", !!join->frames.size);
		strbuf_add(&join->frames, frame, end - frame);
		end = separator ?: start;
	}
}

/* Hands over the notes up to that of the sample that perf has just printed. */
static void deliver(struct join *join)
{
	for (; join->has_note && join->note.tag <= join->tag; read_note(join)) {
		if (join->note.tag && join->note.tag == join->tag && join->printed.size)
			add_printed_frames(join);
		else if (join->note.tag)
			frames_add(&join->frames, "[unknown]", strlen("[unknown]"));
		if (join->note.leaf)
			frames_add(&join->frames, join->note.leaf, strlen(join->note.leaf));
		join->has_stopped = !join->handler(&join->note, &join->frames, join->context);
		progress_show("naming stacks",
			      (int)(100 * join->nr_done++ / join->stacks->nr_notes));
	}
	join->printed.size = 0;
}

/* "ADDRESS SYMBOL (FILE)". Without a symbol, the file's name is better than nothing. */
static void parse_frame(struct join *join, char *text)
{
	char *file, *base;

	text += strspn(text, " \t");
	text += strspn(text, HEX_DIGITS);
	if (*text++ != ' ')
		return;
	file = strstr(text, " (/") ?: strstr(text, " ([") ?: strrchr(text, '(');
	base = file ? strrchr(file, '/') : NULL;
	if (base && !strncmp(text, "[unknown] ", strlen("[unknown] "))) {
		base[0] = '[';
		base[strlen(base) - 1] = ']';
		frames_add(&join->printed, base, strlen(base));
		return;
	}
	frames_add(&join->printed, text, file ? pm_sub(file - text, *file == '(') : strlen(text));
}

/* A sample is "SECONDS.NANOSECONDS:", with its one frame or followed by a line for each. */
static void parse_line(struct join *join, char *line)
{
	uint64_t tag;
	char *end;

	line[strcspn(line, "\n")] = '\0';
	if (*line == '\t') {
		parse_frame(join, line);
		return;
	}
	tag = strtoull(line, &end, 10) * NSEC_PER_SEC;
	if (*end != '.')
		return;
	tag += strtoull(end + 1, &end, 10);
	if (*end != ':')
		return;
	deliver(join);
	join->tag = tag;
	parse_frame(join, end + 1);
}

static int start_perf(const struct stacks *stacks, int output, struct child *perf)
{
	static const char *const argv[] = { "perf",
					    "script",
					    "--force",
					    "-i",
					    "/proc/self/fd/0",
					    "-F",
					    "time,ip,sym,dso",
					    "--ns",
					    "--no-inline",
					    "--max-stack",
					    "1024",
					    NULL };

	return perf_start(perf, argv, (int []){ fileno(stacks->samples), output, STDERR_FILENO }, 0);
}

static int read_perf(struct join *join, FILE *output, struct child *perf)
{
	size_t capacity = 0;
	char *line = NULL;
	int status;

	while (!join->has_stopped && getline(&line, &capacity, output) > 0)
		parse_line(join, line);
	deliver(join);
	free(line);
	if (join->has_stopped)
		kill(perf->pid, SIGKILL);
	status = child_wait(perf);
	progress_clear();
	return status && !join->has_stopped ? cli_error("perf script could not name the stacks") :
					      0;
}

static int ask_perf(struct join *join)
{
	FILE *output = NULL;
	struct child perf;
	int ends[2], err;

	if (!pipe2(ends, O_CLOEXEC))
		output = fdopen(ends[0], "r");
	if (!output)
		return cli_error("cannot start perf: %s", strerror(errno));
	err = start_perf(join->stacks, ends[1], &perf);
	close(ends[1]);
	if (err)
		err = cli_error("cannot run perf, which names the stacks: %s",
				err == -ENOENT ? cause_advice(CAUSE_NO_PERF) : strerror(-err));
	else
		err = read_perf(join, output, &perf);
	fclose(output);
	return err;
}

static int finish_writer(struct stacks *stacks)
{
	int err = stacks->writer ? pm_writer_finish(stacks->writer) : 0;

	free(stacks->writer);
	stacks->writer = NULL;
	return err;
}

int stacks_resolve(struct stacks *stacks, stack_handler *handler, void *context)
{
	struct join join = { .stacks = stacks, .handler = handler, .context = context };
	int err = finish_writer(stacks);
	int status = err ? spool_failed(err) : spool_rewind(stacks->notes);

	if (status)
		return status;
	read_note(&join);
	status = stacks->nr_samples ? ask_perf(&join) : 0;
	join.tag = UINT64_MAX;
	if (!status)
		deliver(&join);
	progress_clear();
	free(join.frames.at);
	free(join.printed.at);
	return status ?: spool_rewind(stacks->notes);
}

void stacks_close(struct stacks *stacks)
{
	finish_writer(stacks);
	if (stacks->samples)
		fclose(stacks->samples);
	if (stacks->notes)
		fclose(stacks->notes);
}
