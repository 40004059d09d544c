// SPDX-License-Identifier: GPL-2.0
/*
 * Core PMUs for an x86 guest that has none, so that the kernel really multiplexes and
 * really moves a thread between two of them. Each has four counters, which never overflow.
 * Cycles and slots count nanoseconds; every other event counts the CPU's page faults,
 * which a test can make exactly.
 *
 *	model=plain	"cpu"
 *	model=intel	"cpu_core" on CPU 0, with slots and topdown metrics, and "cpu_atom"
 *	model=apple	two that refuse an event without exclude_guest and, as on arm64 before
 *			Linux 6.6, a generic event that names its PMU
 */

#include <linux/module.h>
#include <linux/perf_event.h>
#include <linux/sched/clock.h>
#include <linux/vmstat.h>

#define NR_COUNTERS	4
#define CODE_CYCLES	0x3c
#define CODE_SLOTS	0x400
#define CODE_RETIRING	0x8000

static char *model = "plain";
module_param(model, charp, 0444);

static struct mock {
	struct pmu pmu;
	/* -1 for all. */
	int cpu;
} mocks[2];

static DEFINE_PER_CPU(int, nr_used);

static bool is_model(const char *name)
{
	return !strcmp(model, name);
}

static int cpu_of(struct pmu *pmu)
{
	return container_of(pmu, struct mock, pmu)->cpu;
}

static bool is_elsewhere(struct pmu *pmu, int cpu)
{
	return cpu_of(pmu) >= 0 && cpu >= 0 && cpu != cpu_of(pmu);
}

static bool has_code(const struct perf_event *event, u64 code)
{
	return event->attr.type == event->pmu->type && event->attr.config == code;
}

/* How many of the four it takes: those of topdown have counters of their own. */
static int takes_counter(const struct perf_event *event)
{
	return !has_code(event, CODE_SLOTS) && !has_code(event, CODE_RETIRING);
}

static int check_group(struct perf_event *event)
{
	struct perf_event *leader = event->group_leader, *member;
	int nr = takes_counter(event);

	if (has_code(event, CODE_RETIRING) && !has_code(leader, CODE_SLOTS))
		return -EINVAL;
	if (leader == event)
		return 0;
	if (has_code(event, CODE_SLOTS) && has_code(leader, CODE_SLOTS))
		return -EINVAL;
	if (!is_software_event(leader) && leader->pmu != event->pmu)
		return -EINVAL;
	nr += !is_software_event(leader) && takes_counter(leader);
	for_each_sibling_event(member, leader) {
		if (!is_software_event(member) && member->pmu != event->pmu)
			return -EINVAL;
		nr += !is_software_event(member) && takes_counter(member);
	}
	return nr > NR_COUNTERS ? -EINVAL : 0;
}

static int mock_init(struct perf_event *event)
{
	if (event->attr.type != PERF_TYPE_HARDWARE && event->attr.type != event->pmu->type)
		return -ENOENT;
	if (is_elsewhere(event->pmu, event->cpu))
		return -ENOENT;
	if (is_model("apple") && !event->attr.exclude_guest)
		return -EOPNOTSUPP;
	return check_group(event);
}

static u64 mock_value(struct perf_event *event)
{
	if (has_code(event, CODE_CYCLES) || has_code(event, CODE_SLOTS) ||
	    (event->attr.type == PERF_TYPE_HARDWARE && !event->attr.config))
		return local_clock();
	return this_cpu_read(vm_event_states.event[PGFAULT]);
}

static void mock_read(struct perf_event *event)
{
	u64 now = mock_value(event);

	local64_add(now - local64_xchg(&event->hw.prev_count, now), &event->count);
}

static int mock_add(struct perf_event *event, int flags)
{
	if (takes_counter(event) && this_cpu_read(nr_used) == NR_COUNTERS)
		return -EAGAIN;
	this_cpu_add(nr_used, takes_counter(event));
	local64_set(&event->hw.prev_count, mock_value(event));
	return 0;
}

static void mock_del(struct perf_event *event, int flags)
{
	mock_read(event);
	this_cpu_sub(nr_used, takes_counter(event));
}

static void mock_ignore(struct perf_event *event, int flags)
{
}

static ssize_t cpus_show(struct device *dev, struct device_attribute *attr, char *page)
{
	return sysfs_emit(page, "%d\n", cpu_of(dev_get_drvdata(dev)));
}

static ssize_t string_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct perf_pmu_events_attr *events_attr = container_of(attr, typeof(*events_attr), attr);

	return sysfs_emit(page, "%s\n", events_attr->event_str);
}

#define STRING_ATTR(attr_name, string)						\
	(&((struct perf_pmu_events_attr) {					\
		.attr = { .attr = { attr_name, 0444 }, .show = string_show },	\
		.event_str = string,						\
	}).attr.attr)

static DEVICE_ATTR_RO(cpus);

static struct attribute *cpus_attrs[] = { &dev_attr_cpus.attr, NULL };
static struct attribute *format_attrs[] = {
	STRING_ATTR("event", "config:0-7"),
	STRING_ATTR("umask", "config:8-15"),
	NULL
};

static struct attribute *big_attrs[] = {
	STRING_ATTR("cpu-cycles", "event=0x3c"),
	STRING_ATTR("instructions", "event=0xc0"),
	STRING_ATTR("slots", "event=0x00,umask=0x4"),
	STRING_ATTR("topdown-retiring", "event=0x00,umask=0x80"),
	NULL
};

static struct attribute *small_attrs[] = {
	STRING_ATTR("cpu-cycles", "event=0x3c"),
	STRING_ATTR("instructions", "event=0xc0"),
	STRING_ATTR("topdown-retiring", "event=0xc2"),
	NULL
};

static const struct attribute_group cpus_group = { .attrs = cpus_attrs };
static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group big_group = { .name = "events", .attrs = big_attrs };
static const struct attribute_group small_group = { .name = "events", .attrs = small_attrs };

static const struct attribute_group *plain_groups[] = { &format_group, &big_group, NULL };
static const struct attribute_group *big_groups[] = {
	&format_group, &big_group, &cpus_group, NULL
};

static const struct attribute_group *small_groups[] = {
	&format_group, &small_group, &cpus_group, NULL
};

static int mock_register(struct mock *mock, const char *name, int type, int cpu,
			 const struct attribute_group **groups)
{
	mock->cpu = cpu;
	mock->pmu = (struct pmu) {
		.module = THIS_MODULE,
		.task_ctx_nr = perf_hw_context,
		.capabilities = is_model("intel") ? PERF_PMU_CAP_EXTENDED_HW_TYPE : 0,
		.attr_groups = groups,
		.event_init = mock_init,
		.add = mock_add,
		.del = mock_del,
		.start = mock_ignore,
		.stop = mock_ignore,
		.read = mock_read,
		.filter = is_elsewhere,
	};
	return perf_pmu_register(&mock->pmu, name, type);
}

static int __init mock_pmu_init(void)
{
	bool is_intel = is_model("intel");
	int err;

	if (is_model("plain"))
		return mock_register(&mocks[0], "cpu", PERF_TYPE_RAW, -1, plain_groups);
	err = mock_register(&mocks[0], is_intel ? "cpu_core" : "apple_firestorm_pmu",
			    is_intel ? PERF_TYPE_RAW : -1, 0, is_intel ? big_groups : small_groups);
	if (err)
		return err;
	err = mock_register(&mocks[1], is_intel ? "cpu_atom" : "apple_icestorm_pmu", -1, 1,
			    small_groups);
	if (err)
		perf_pmu_unregister(&mocks[0].pmu);
	return err;
}

static void __exit mock_pmu_exit(void)
{
	if (!is_model("plain"))
		perf_pmu_unregister(&mocks[1].pmu);
	perf_pmu_unregister(&mocks[0].pmu);
}

module_init(mock_pmu_init);
module_exit(mock_pmu_exit);
MODULE_DESCRIPTION("Mock core PMUs for perfmark's tests");
MODULE_LICENSE("GPL");
