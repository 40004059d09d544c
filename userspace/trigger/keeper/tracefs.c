// SPDX-License-Identifier: MIT
/*
 * Making probes. They are events in tracefs, because those can fetch arguments, and be
 * inherited. One is in the code only while it is open, and so ends with its descriptors.
 */
#include <limits.h>
#include <sys/mount.h>

#include "base/perf.h"
#include "base/proc.h"
#include "site.h"

#define GROUP "perfmark_"
#define KPROBE_TYPE "/sys/bus/event_source/devices/kprobe/type"
#define RETPROBE 1

/* The kernel's limit for an array. */
#define MAX_ELEMENTS 64
/* Only x86 copies all that it can of a word that runs into an unmapped page. */
#ifdef __x86_64__
#define ELEMENT_SIZE 8
#else
#define ELEMENT_SIZE 1
#endif

static struct probe probes[MAX_PROBES];
static unsigned int nr_probes;

/* Where nobody has mounted tracefs, this makes a mount that only we can see. */
static int open_in_tracefs(const char *name, int flags)
{
	int root PM_CLOSE = open("/sys/kernel/tracing/events/..", O_PATH | O_CLOEXEC);
	int context PM_CLOSE = root < 0 ? fsopen("tracefs", FSOPEN_CLOEXEC) : -1;

	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	return openat(root, name, flags | O_CLOEXEC);
}

static FILE *read_in_tracefs(const char *name)
{
	return fdopen(open_in_tracefs(name, O_RDONLY), "r");
}

static int command(const char *text)
{
	int fd PM_CLOSE = open_in_tracefs("dynamic_events", O_WRONLY | O_APPEND);

	return fd < 0 ? -errno : pm_write_all(fd, text, strlen(text));
}

bool tracefs_has_uprobes(void)
{
	int fd PM_CLOSE = geteuid() ? -1 : open_in_tracefs("uprobe_events", O_WRONLY | O_APPEND);

	return fd >= 0;
}

void tracefs_remove(pid_t keeper)
{
	struct strbuf names PM_FREE = {};
	char name[80], *rest;

	pm_for_each_line(line, read_in_tracefs("dynamic_events")) {
		pid_t owner = sscanf(line.at, "%*[^:]:" GROUP "%64s", name) == 1 ?
			      (pid_t)strtol(name, NULL, 10) : 0;

		if (owner > 0 && (owner == keeper || (kill(owner, 0) && errno == ESRCH)))
			strbuf_addf(&names, "-:" GROUP "%s ", name);
	}
	for (rest = names.at; rest && *rest;)
		command(strsep(&rest, " "));
}

static void add_operand(struct strbuf *text, const struct operand *operand)
{
	if (!operand->base)
		strbuf_addf(text, "\\%" PRId64, operand->number);
	else if (operand->is_in_memory)
		strbuf_addf(text, "%+" PRId64 "(%%%s)", operand->number, operand->base->name);
	else
		strbuf_addf(text, "%%%s", operand->base->name);
}

/*
 * A string is fetched as arrays. The kernel's own type for it gives up on a long one,
 * and may overrun its buffer. What cannot be read of an array is zero.
 */
static void add_string(struct strbuf *text, const struct operand *operand)
{
	for (int at = 0; at < TRIGGER_MAX_STRING; at += MAX_ELEMENTS * ELEMENT_SIZE) {
		strbuf_addf(text, " +%d(", at);
		add_operand(text, operand);
		strbuf_addf(text, "):x%d[%d]", ELEMENT_SIZE * CHAR_BIT, MAX_ELEMENTS);
	}
}

static void add_fetches(struct strbuf *text, const struct trigger_plan *plan,
			const struct site *site)
{
	for (unsigned int i = 0; i < plan->nr_args; i++) {
		if (!site->operands[i].size)
			continue;
		if (plan->args[i].type == ARG_STRING) {
			add_string(text, &site->operands[i]);
		} else {
			strbuf_addf(text, " ");
			add_operand(text, &site->operands[i]);
		}
	}
}

static int read_format(struct probe *probe, const char *event)
{
	char path[96];

	snprintf(path, sizeof(path), "events/%s/format", event);
	pm_for_each_line(line, read_in_tracefs(path)) {
		const char *field = strstr(line.at, " sp;\toffset:");

		if (!strncmp(line.at, "ID: ", strlen("ID: ")))
			probe->attr.config = strtoul(line.at + strlen("ID: "), NULL, 10);
		if (field)
			probe->values_at = strtoul(strchr(field, ':') + 1, NULL, 10);
	}
	probe->attr.type = PERF_TYPE_TRACEPOINT;
	return probe->values_at ? 0 : -ENOENT;
}

/* CAP_PERFMON is enough for these, but each thread's is a probe of its own. */
static int use_kprobe_pmu(struct probe *probe)
{
	char type[16];

	if (pmc_read_line(type, sizeof(type), KPROBE_TYPE))
		return -ENOSYS;
	probe->attr.type = strtoul(type, NULL, 10);
	probe->attr.config = probe->is_return ? RETPROBE : 0;
	probe->attr.kprobe_func = (uintptr_t)probe->site->symbol;
	return 0;
}

/* One event may have several places in a file. */
static int define(const struct trigger_plan *plan, struct probe probe, int fd,
		  const uint64_t *offsets, int nr)
{
	const struct site *site = probe.site;
	char event[64];
	int err = nr_probes < MAX_PROBES ? 0 : -E2BIG;

	/* Another PID namespace may have our id. */
	snprintf(event, sizeof(event), GROUP "%d/p%" PRIu64, getpid(), pm_now(CLOCK_BOOTTIME));
	for (int i = 0; !err && i < nr; i++) {
		struct strbuf text PM_FREE = {};

		/* A return probe has room for so many tasks inside the routine, machine-wide. */
		if (site->symbol)
			strbuf_addf(&text, "%s:%s %s", probe.is_return ? "r4096" : "p", event,
				    site->symbol);
		else
			strbuf_addf(&text, "p:%s /proc/self/fd/%d:%#" PRIx64, event, fd, offsets[i]);
		if (site->semaphore_offset && probe.is_entry)
			strbuf_addf(&text, "(%#" PRIx64 ")", site->semaphore_offset);
		strbuf_addf(&text, " sp=%%sp");
		if (probe.is_entry)
			add_fetches(&text, plan, site);
		err = text.error ?: command(text.at);
	}
	if (!err)
		err = read_format(&probe, event);
	else if (site->symbol && !plan->nr_args && err != -E2BIG)
		err = use_kprobe_pmu(&probe);
	if (!err)
		probes[nr_probes++] = probe;
	return err;
}

int tracefs_add(const struct trigger_plan *plan, struct site *site, int fd, const uint64_t *exits,
		int nr_exits)
{
	bool is_empty = nr_exits == 1 && !site->symbol && *exits == site->offset;
	struct probe entry = { .site = site, .is_entry = true, .is_return = is_empty };
	unsigned int first = nr_probes;
	int err = define(plan, entry, fd, &site->offset, 1);

	if (!err && nr_exits && !is_empty)
		err = define(plan, (struct probe){ .site = site, .is_return = true }, fd, exits,
			     nr_exits);
	if (err)
		nr_probes = first;
	else
		site->probes_end = nr_probes;
	return err;
}

const struct probe *tracefs_probes(unsigned int *nr)
{
	*nr = nr_probes;
	return probes;
}

int tracefs_add_kprobes(const struct trigger_plan *plan, struct pm_error *error)
{
	static struct site sites[TRIGGER_MAX];
	uint32_t left = triggers_of(plan, TRIGGER_KFUNC);
	int err = 0;

	for (struct site *site = sites; !err && left; left &= ~site++->triggers) {
		site->symbol = plan->list.at[__builtin_ctz(left)].name;
		for_each_bit(i, left) {
			if (strcmp(plan->list.at[i].name, site->symbol))
				continue;
			site->triggers |= BIT(i);
			for_each_bit(arg, plan->args_of[i])
				site->operands[arg] = registers_argument(plan->args[arg].number);
		}
		err = tracefs_add(plan, site, -1, &site->offset, !!(site->triggers & plan->during));
	}
	return err ? pm_fail(error, err, "cannot add a kprobe to tracefs: %s; run perfmark with sudo",
			     strerror(-err)) : 0;
}

/* Returns whether the kernel has the symbol. */
static bool search_kernel(struct near_names *near)
{
	char name[512], type;

	pm_for_each_line(line, fopen("/proc/kallsyms", "re")) {
		if (sscanf(line.at, "%*s %c %511s", &type, name) != 2 || !strchr("tTwW", type) ||
		    !strncmp(name, "__pfx_", strlen("__pfx_")))
			continue;
		if (!strcmp(name, near->wanted))
			return true;
		near_consider(near, name, strlen(name));
	}
	return false;
}

int tracefs_check_kprobe(const struct trigger *trigger, struct pm_error *error)
{
	struct near_names near = { .wanted = trigger->name };
	const struct site site = { .symbol = trigger->name };
	struct probe probe = { .site = &site, .is_return = trigger->role == TRIGGER_DURING };
	int fd = use_kprobe_pmu(&probe) ?: pmc_open_member(probe.attr, 0, -1, -1);

	if (fd >= 0)
		close(fd);
	else if (fd == -ENOSYS)
		pm_error_set(error, "%s needs a kernel with CONFIG_KPROBE_EVENTS", trigger->text);
	else if (fd == -EACCES || fd == -EPERM)
		pm_error_set(error, "%s needs privilege: run perfmark with sudo, or give it CAP_PERFMON; func:, syscall: and lib: need none",
			     trigger->text);
	else if (search_kernel(&near))
		pm_error_set(error, "%s: the kernel will not probe that routine (%s); try one that it calls, or its caller",
			     trigger->text, strerror(-fd));
	else
		pm_error_set(error, "%s: the kernel has no such routine%s", trigger->text,
			     NEAR_WORDS(&near));
	return fd < 0 ? fd : 0;
}
