// SPDX-License-Identifier: MIT
/* Prints the totals, and decides whether they are all that was asked for. */
#include "stat.h"

static const struct {
	const char *key;
	const char *words;
} places[] = {
	[STAT_FROM_START] = { "start", "its first instruction" },
	[STAT_FROM_MAIN] = { "main", "main" },
	[STAT_FROM_EXEC] = { "exec", "within exec" },
	[STAT_FROM_ATTACH] = { "attach", "the attach" },
};

static void print_title(struct out *out, const struct stat_job *job)
{
	out_str(out, "Counts for");
	for (size_t i = 0; i < job->nr_targets; i++)
		out_printf(out, "%s %s %d", i ? "," : "",
			job->targets[i].is_process ? "process" : "thread", job->targets[i].id);
	for (char **word = job->command; !job->nr_targets && *word; word++) {
		out_char(out, ' ');
		out_escaped(out, *word, strlen(*word), ESCAPE_NUMERIC);
	}
	out_printf(out, ", from %s",
		job->control ? "each start to its stop" : places[job->from].words);
	if (job->totals.runs > 1)
		out_printf(out, "; the mean of %ju runs", job->totals.runs);
	out_str(out, ":\n");
}

static int print(struct stat_job *job, int fd)
{
	static struct out out;

	out.fd = fd;
	job->totals.from = job->control ? "control" : places[job->from].key;
	if (job->format == STAT_JSON) {
		pmc_print_json(&out, &job->totals);
	} else if (job->format == STAT_CSV) {
		pmc_print_csv(&out, &job->totals);
	} else {
		print_title(&out, job);
		pmc_print_table(&out, &job->totals);
	}
	return out_finish(&out, job->output ?: "standard output");
}

/* The sum of the rows with this name. Returns whether there is one. */
static bool sum_calls(const struct pmc_totals *totals, const char *name, struct pmc_sample *sum)
{
	bool found = false;

	*sum = (struct pmc_sample){ .span = name, .span_size = strlen(name) };
	for (size_t i = 0; i < totals->nr_rows; i++) {
		const struct pmc_sample *of = &totals->rows[i]->of;

		if (!of->span || of->span_size != sum->span_size ||
		    memcmp(of->span, name, of->span_size) != 0)
			continue;
		sum->calls += of->calls;
		sum->unfinished += of->unfinished;
		found = true;
	}
	return found;
}

/* A span that never ran gets its lines all the same. */
static void check_span(struct stat_job *job, const char *name)
{
	struct pmc_sample sum;
	bool seen = sum_calls(&job->totals, name, &sum);

	if (sum.calls)
		return;
	job->incomplete = true;
	cli_error("the span '%s' %s", name, sum.unfinished ? "never ended" :
		  seen ? "ran no more often than --skip leaves out" : "never ran");
	if (!seen)
		pmc_totals_add(&job->totals, &sum);
}

/* Returns whether any of it was counted. */
static bool check_event(struct stat_job *job, unsigned int index)
{
	const struct pmc_event *event = &job->plan.events.event[index];
	bool counted = false, ran = false;

	for (size_t row = 0; row < job->totals.nr_rows; row++) {
		ran |= job->totals.rows[row]->of.calls > 0;
		counted |= !pmc_totals_line(&job->totals, row, index).reason;
	}
	if (counted)
		return true;
	if (event->error)
		cli_note("%s is not available: %s", event->name, event->reason);
	else
		cli_note("%s was not counted: %s", event->name,
			 ran ? PMC_NO_TURN : "it was never started");
	job->incomplete |= job->events_required;
	return false;
}

static void check_losses(struct stat_job *job)
{
	struct pm_error words;

	for (int why = 0; why < PMC_NR_LOSSES; why++)
		if (pmc_totals_loss(&job->totals, why, &words))
			cli_warn("%s", words.text);
	/* What the other lost spans counted is in the spans around them. */
	job->incomplete |= job->totals.lost[PMC_LOST_THREAD] || job->totals.lost[PMC_LOST_FULL];
}

int stat_report(struct stat_job *job, int fd)
{
	bool counted = false;
	int status;

	for (char **name = job->spans.at; name && *name; name++)
		check_span(job, *name);
	status = print(job, fd);
	for (unsigned int i = 0; i < job->plan.events.nr; i++)
		counted |= check_event(job, i);
	job->incomplete |= !counted;
	stat_advise(job);
	check_losses(job);
	return status;
}
