// SPDX-License-Identifier: GPL-2.0
/*
 * The perfmark PMU: what all its events have in common. The rest is in each
 * event's struct perfmark_kind.
 */

#include <linux/capability.h>
#include <linux/cred.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "emit.h"
#include "pmu.h"

static const struct perfmark_kind *const kinds[PERFMARK_NR_EVENTS] = {
	[PERFMARK_EVENT_MARK] = &perfmark_mark_kind,
	[PERFMARK_EVENT_GATE] = &perfmark_gate_kind,
	[PERFMARK_EVENT_CLOCK] = &perfmark_clock_kind,
	[PERFMARK_EVENT_RAW_TIME] = &perfmark_raw_time_kind,
	[PERFMARK_EVENT_SLEEP] = &perfmark_sleep_kind,
	[PERFMARK_EVENT_WAKE] = &perfmark_wake_kind,
};

static int event_check(struct perf_event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	const struct perfmark_kind *kind;

	if (attr->type != event->pmu->type && attr->type != PERFMARK_PERF_TYPE)
		return -ENOENT;
	/* A load that fails frees the module, whatever holds it. */
	if (READ_ONCE(THIS_MODULE->state) != MODULE_STATE_LIVE)
		return -ENODEV;
	if (perfmark_event_of(event) >= ARRAY_SIZE(kinds))
		return -EINVAL;

	kind = kinds[perfmark_event_of(event)];
	if ((attr->config & ~(kind->config | PERFMARK_CONFIG_EVENT)) ||
	    (attr->config1 & ~kind->config1) || (attr->config2 & ~kind->config2))
		return -EINVAL;
	/* Signals come from perf_event_overflow(), which a module cannot call. */
	if (attr->sigtrap || has_branch_stack(event))
		return -EOPNOTSUPP;
	return 0;
}

/* A record is one sample, whatever period or frequency was asked for. */
static void event_sample_all(struct perf_event *event)
{
	if (!is_sampling_event(event))
		return;
	event->attr.freq = 0;
	event->attr.sample_period = 1;
	event->hw.sample_period = 1;
	event->hw.last_period = 1;
}

static void pmu_event_destroy(struct perf_event *event)
{
	struct perfmark_listener *listener = event->pmu_private;

	if (listener->kind->destroy)
		listener->kind->destroy(listener);
	perfmark_emit_detach(listener);
	if (listener->task && !event->parent)
		perfmark_check_context(event->hw.target, false);
	perfmark_listener_unlink(listener);
	kfree_rcu(listener, rcu);
}

static struct perfmark_listener *listener_alloc(struct perf_event *event)
{
	struct perfmark_listener *listener = kzalloc(sizeof(*listener), GFP_KERNEL_ACCOUNT);

	if (!listener)
		return NULL;
	listener->event = event;
	listener->kind = kinds[perfmark_event_of(event)];
	if (event->parent) {
		listener->root = event->parent->pmu_private;
	} else {
		listener->root = listener;
		listener->uid = current_euid();
		listener->privileged = ns_capable_noaudit(&init_user_ns, CAP_PERFMON) ||
				       ns_capable_noaudit(&init_user_ns, CAP_SYS_ADMIN);
	}
	return listener;
}

/* An exec() that undoes the first call either sees the flag, or comes before the second. */
static int listener_prepare(struct perfmark_listener *listener)
{
	int err = perfmark_prepare_context(listener->task->thread);

	if (err)
		return err;
	raw_spin_lock_irq(&listener->task->lock);
	listener->prepared = true;
	raw_spin_unlock_irq(&listener->task->lock);
	return perfmark_prepare_context(listener->task->thread);
}

static int pmu_event_init(struct perf_event *event)
{
	struct perfmark_listener *listener;
	int err;

	err = event_check(event);
	if (err)
		return err;
	listener = listener_alloc(event);
	if (!listener)
		return -ENOMEM;

	err = perfmark_listener_link(listener);
	if (err)
		goto err_free;
	err = listener->task && !event->parent ? listener_prepare(listener) : 0;
	if (err)
		goto err_unlink;
	err = listener->kind->init ? listener->kind->init(listener) : 0;
	if (err)
		goto err_unlink;

	perfmark_emit_attach(listener);
	event_sample_all(event);
	event->pmu_private = listener;
	event->destroy = pmu_event_destroy;
	return 0;

err_unlink:
	perfmark_listener_unlink(listener);
err_free:
	kfree_rcu(listener, rcu);
	return err;
}

static void pmu_start(struct perf_event *event, int flags)
{
	event->hw.state = 0;
}

static void pmu_stop(struct perf_event *event, int flags)
{
	event->hw.state = PERF_HES_STOPPED;
}

static int pmu_add(struct perf_event *event, int flags)
{
	struct perfmark_listener *listener = event->pmu_private;

	event->hw.state = flags & PERF_EF_START ? 0 : PERF_HES_STOPPED;
	if (listener->kind->add)
		listener->kind->add(listener);
	perfmark_listener_activate(listener);
	return 0;
}

static void pmu_del(struct perf_event *event, int flags)
{
	struct perfmark_listener *listener = event->pmu_private;

	if (listener->kind->del)
		listener->kind->del(listener);
	perfmark_listener_deactivate(listener);
	perfmark_emit_settle(listener);
}

static void pmu_read(struct perf_event *event)
{
	struct perfmark_listener *listener = event->pmu_private;

	if (listener->kind->read)
		listener->kind->read(listener);
}

static ssize_t string_show(struct device *dev, struct device_attribute *attr, char *page)
{
	struct perf_pmu_events_attr *events_attr = container_of(attr, typeof(*events_attr), attr);

	return sysfs_emit(page, "%s\n", events_attr->event_str);
}

#define STRING_ATTR(name, string)					\
	(&((struct perf_pmu_events_attr) {				\
		.attr = __ATTR(name, 0444, string_show, NULL),		\
		.event_str = string,					\
	}).attr.attr)

static struct attribute *format_attrs[] = {
	STRING_ATTR(event, "config:0-7"),
	/* As an event's name it would stop perf 6.1 from parsing "perfmark:mark". */
	STRING_ATTR(mark, "config2:0"),
	STRING_ATTR(buffered, "config:8"),
	STRING_ATTR(any_user, "config:9"),
	STRING_ATTR(preempt, "config:10"),
	STRING_ATTR(kstack, "config:11"),
	STRING_ATTR(id, "config:16-21"),
	STRING_ATTR(interval_ms, "config1:0-31"),
	STRING_ATTR(threshold_us, "config1:0-31"),
	STRING_ATTR(below_us, "config2:0-31"),
	NULL
};

static struct attribute *event_attrs[] = {
	STRING_ATTR(gate, "event=1"),
	STRING_ATTR(clock, "event=2"),
	STRING_ATTR(raw_time, "event=3"),
	STRING_ATTR(sleep, "event=4"),
	STRING_ATTR(sleep.unit, "ns"),
	STRING_ATTR(wake, "event=5"),
	NULL
};

static const struct attribute_group format_group = { .name = "format", .attrs = format_attrs };
static const struct attribute_group events_group = { .name = "events", .attrs = event_attrs };
static const struct attribute_group *pmu_groups[] = { &format_group, &events_group, NULL };

static struct pmu perfmark_pmu = {
	.module = THIS_MODULE,
	.task_ctx_nr = perf_sw_context,
	/*
	 * The first is for "perf record -k realtime"; perfmark_emit() keeps such events out of
	 * NMIs. The second is for SVE's vector length, which perf asks of every event when it
	 * unwinds with DWARF. On x86 those registers would be read from behind our pt_regs.
	 */
	.capabilities = PERF_PMU_CAP_NO_NMI |
			(IS_ENABLED(CONFIG_ARM64) ? PERF_PMU_CAP_EXTENDED_REGS : 0),
	.attr_groups = pmu_groups,
	.event_init = pmu_event_init,
	.add = pmu_add,
	.del = pmu_del,
	.start = pmu_start,
	.stop = pmu_stop,
	.read = pmu_read,
};

int perfmark_pmu_type(void)
{
	return perfmark_pmu.type;
}

int __init perfmark_pmu_init(void)
{
	return perf_pmu_register(&perfmark_pmu, "perfmark", -1);
}

void perfmark_pmu_exit(void)
{
	perf_pmu_unregister(&perfmark_pmu);
	perfmark_await_openers();
}
