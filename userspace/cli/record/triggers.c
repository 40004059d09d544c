// SPDX-License-Identifier: MIT
#include <perfmark.h>

#include "base/queue.h"
#include "cli/doctor/cause.h"
#include "cli/run/spelling.h"
#include "decode/arena/encode.h"
#include "decode/arena/join.h"
#include "trigger/language/preload.h"
#include "triggers.h"

static struct trigger_plan plan = { .count = UINT64_MAX };
static struct trigger_session session = { .plan = &plan, .tell = cli_note };
/* The gated event. */
static struct argv sample;

static bool is_wanted(void)
{
	return plan.list.nr || plan.takes_trace_marker;
}

bool record_triggers_take_option(int option, const char *text)
{
	if (option == OPT_SKIP)
		plan.skip = cli_parse_number("--skip", text, 0, UINT64_MAX);
	else if (option == OPT_COUNT)
		plan.count = cli_parse_number("--count", text, 1, UINT64_MAX);
	else if (option == OPT_TRACE_MARKER)
		plan.takes_trace_marker = true;
	else if (option == OPT_ARG)
		trigger_take_arg(&plan, text);
	else
		return trigger_take_option(&plan, option, text);
	return true;
}

static bool has_only_spans(void)
{
	return plan.list.nr && triggers_of(&plan, TRIGGER_SPAN) == (1ULL << plan.list.nr) - 1;
}

void record_triggers_check(struct record_request *request)
{
	plan.attaches = request->pids;
	request->has_triggers = plan.takes_trace_marker || has_only_spans();
	trigger_check_usage(&plan);
	if (is_wanted() && !request->command && !request->pids)
		cli_usage_error("triggers and --trace-marker need a command or -p");
	if (is_wanted() && request->dry_run)
		cli_usage_error("--dry-run excludes triggers and --trace-marker, which perf cannot do alone");
	if (plan.list.nr)
		return;
	if (plan.skip)
		cli_usage_error("--skip needs --during or --start");
	/* Then it is perf's own option of that name. */
	if (plan.count != UINT64_MAX)
		argv_addf(&request->perf_options, "--count=%ju", (uintmax_t)plan.count);
}

static int gate_samples(struct record_request *request, const struct record_machine *machine)
{
	struct pm_error error;
	char *spelling;

	if (!request->sample_event && cpu_is_hybrid())
		request->sample_event = "cpu-clock";
	argv_addf(&sample, "{perfmark/gate,id=%d/,%s}", PRELOAD_GATE,
		  record_sample_event(request, machine));
	spelling = spell_list(sample.at[0], machine->perf_version, &error);
	if (!spelling)
		return cli_error("%s; leave out --sample", error.text);
	argv_add(&sample, spelling);
	request->sample_event = sample.at[1];
	free(spelling);
	return 0;
}

static int prepare_marks(struct record_request *request, const struct record_machine *machine,
			 const struct destination *to)
{
	const struct record_request of_perf = { .perf_options = request->perf_options };
	const char *obstacle = to->stream_fd >= 0 ? "a stream" : record_needs_module(&of_perf);
	struct pm_error error;

	if (obstacle && triggers_of(&plan, TRIGGER_KFUNC))
		return cli_error("kfunc: is added to a recording at its end, which excludes %s", obstacle);
	if (obstacle)
		return machine->has_module ? 0 : cause_needs_module("this way to record triggers",
								    diagnose_transport());
	plan.marks_fd = pm_temporary_file(&error);
	if (plan.marks_fd < 0)
		return cli_error("%s", error.text);
	plan.has_marks_file = true;
	if (machine->has_arena)
		return 0;
	argv_add(&request->perf_options, "-k", "monotonic_raw", "-e");
	argv_addf(&request->perf_options, "dummy/name=perfmark_windows,call-graph=no,config1=%#x,config2=1/",
		  PM_STAND_IN_CONFIG1);
	return 0;
}

int record_triggers_start(struct record_request *request, const struct record_machine *machine,
			  const struct destination *to)
{
	int status;

	if (!is_wanted())
		return 0;
	if (request->has_triggers && !machine->has_module)
		return cause_needs_module(record_needs_module(request), diagnose_transport());
	plan.gates = has_only_spans() && strcmp(record_sample_event(request, machine), "none");
	status = trigger_check_machine(&plan, request->command);
	if (!status && plan.list.nr)
		status = prepare_marks(request, machine, to);
	if (!status && plan.gates)
		status = gate_samples(request, machine);
	return status ?: trigger_begin(&session);
}

int record_triggers_attach(const struct record_request *request)
{
	const char *at = plan.list.nr ? request->pids : NULL;
	struct pm_error error;

	for (; at; at = strchr(at, ',')) {
		at += *at == ',';
		if (trigger_attach(&session, (pid_t)strtol(at, NULL, 10), true, &error))
			return cli_error("%s", error.text);
	}
	return 0;
}

bool record_triggers_join(void)
{
	return plan.has_marks_file;
}

static int sort_marks(struct pm_queue *queue, uint64_t end)
{
	FILE *file = fdopen(plan.marks_fd, "r");
	char payload[TRIGGER_MAX_TEXT + TRIGGER_MAX_STRING];
	struct trigger_mark mark;
	int err = 0;

	if (!file)
		return -errno;
	rewind(file);
	for (uint64_t order = 0; !err && fread(&mark, sizeof(mark), 1, file) &&
				 mark.size <= sizeof(payload) && fread(payload, mark.size, 1, file); order++)
		if (!end || mark.time <= end)
			err = pm_queue_add(queue, mark.time, order, &mark, sizeof(mark), payload, mark.size);
	fclose(file);
	return err;
}

static int next_mark(void *queue, struct pm_record *record)
{
	static struct perfmark_batch head = { .source = PERFMARK_SOURCE_SENT, .cpu = UINT32_MAX };
	static struct pm_encoder encoder;
	const struct trigger_mark *mark;
	int err;

	if (!pm_queue_top(queue))
		return 0;
	err = pm_queue_pop(queue, (const void **)&mark);
	if (err)
		return err;
	/* They have no sequence, so only their times keep them apart and in order. */
	head.raw_ns = pm_max(mark->time, head.raw_ns + 1);
	head.pid = head.ns_pid = mark->pid;
	head.tid = head.ns_tid = mark->tid;
	pm_encoder_start(&encoder, &head, NULL, &(struct perfmark_timens){});
	pm_encoder_add(&encoder, 0, mark->type, mark + 1, mark->size);
	*record = (struct pm_record){
		.type = PERF_RECORD_SAMPLE, .time = head.raw_ns, .pid = mark->pid, .tid = mark->tid,
		.sample = { .period = 1, .raw = &encoder, .raw_size = encoder.size },
	};
	return 1;
}

static int add_windows(const char *path, uint64_t end, struct pm_error *error)
{
	struct pm_queue queue = { .budget = 32 << 20, .error = error };
	struct pm_outfile file;
	int err = sort_marks(&queue, end);

	if (!err)
		err = pm_outfile_open(&file, path, PM_OUTFILE_PRIVATE, error);
	if (!err) {
		err = pm_join(path, next_mark, &queue, file.fd, error);
		if (err)
			pm_outfile_drop(&file);
	}
	pm_queue_clear(&queue);
	return err ?: pm_outfile_commit(&file, error);
}

int record_triggers_finish(const struct destination *to, uint64_t end)
{
	struct pm_error error = { "out of memory" };
	bool missed = false;

	if (is_wanted() && trigger_finish(&session, NULL, &missed, &error))
		missed = cli_error("%s", error.text);
	if (plan.has_marks_file && add_windows(to->path, end, &error))
		return cli_error("cannot add the triggers' windows to the recording: %s", error.text);
	return missed;
}
