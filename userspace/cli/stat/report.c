// SPDX-License-Identifier: MIT
/* Prints the totals, and decides whether they are all that was asked for. */
#include "cli/doctor/cause.h"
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
	if (job->format != STAT_TEXT) {
		pmc_print_fields(&out, &job->totals, job->format == STAT_CSV);
	} else {
		print_title(&out, job);
		pmc_print_table(&out, &job->totals);
	}
	return out_finish(&out, job->output ?: "standard output");
}

/* A span that never ran gets its lines all the same. */
static void check_span(struct stat_job *job, const char *name)
{
	struct pmc_sample sum = { .span = name, .span_size = strlen(name) };
	bool seen = false;

	for (size_t i = 0; i < job->totals.nr_rows; i++) {
		const struct pmc_sample *of = &job->totals.rows[i]->of;

		if (!of->span || !pm_name_match(name, of->span, of->span_size))
			continue;
		if (of->calls)
			return;
		sum.unfinished += of->unfinished;
		seen = true;
	}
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

/* What about this machine keeps @event from being available. */
static enum cause cause_of(const struct stat_job *job, const struct pmc_event *event)
{
	enum cause cause;

	if (!event->error)
		return CAUSE_NONE;
	cause = diagnose_perf_events();
	if (cause || event->error == -EACCES)
		return cause;
	if (!strncmp(event->name, "perfmark/", strlen("perfmark/")))
		return diagnose_module();
	/* Nobody asked for the default ones. */
	return event->flags & PMC_CORE && job->events_required ? diagnose_pmu() : CAUSE_NONE;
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
	enum cause cause = CAUSE_NONE;
	bool counted = false;
	int status;

	for (char **name = job->spans.at; name && *name; name++)
		check_span(job, *name);
	status = print(job, fd);
	for (unsigned int i = 0; i < job->plan.events.nr; i++) {
		counted |= check_event(job, i);
		cause = cause ?: cause_of(job, &job->plan.events.event[i]);
	}
	job->incomplete |= !counted;
	if (cause)
		cli_note("%s", cause_advice(cause));
	check_losses(job);
	return status;
}
