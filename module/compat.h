/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. The other files are written for the newest
 * one; Kbuild defines the HAVE_ macros and includes this header first.
 */
#ifndef PERFMARK_COMPAT_H
#define PERFMARK_COMPAT_H

#if !defined(CONFIG_PERF_EVENTS)
#error "perfmark needs a kernel with CONFIG_PERF_EVENTS."
#elif !defined(CONFIG_EVENT_TRACING)
#error "perfmark needs a kernel with CONFIG_EVENT_TRACING."
#elif !defined(CONFIG_64BIT)
#error "perfmark needs a 64-bit kernel."
#elif !defined(HAVE_SAMPLE_FLAGS)
#error "perfmark needs Linux 6.1 or later."
#elif !defined(CONFIG_KPROBES)
#error "perfmark needs a kernel with CONFIG_KPROBES."
#endif

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/perf_event.h>

#if !defined(HAVE_SAVE_RAW_DATA)
static inline void perf_sample_save_raw_data(struct perf_sample_data *data,
					     struct perf_event *event,
					     struct perf_raw_record *raw)
{
	data->raw = raw;
	data->sample_flags |= PERF_SAMPLE_RAW;
}
#elif !defined(HAVE_SAVE_RAW_DATA_EVENT)
#define perf_sample_save_raw_data(data, event, raw) \
	((void)(event), perf_sample_save_raw_data(data, raw))
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#ifndef HAVE_PENDING_DISABLE_IRQ
#define pending_disable_irq pending_irq
#endif

/* The local_clock() at which perf last brought a context's own clock up to date. */
static inline u64 perfmark_context_stamp(const struct perf_event_context *ctx)
{
#ifdef HAVE_PERF_TIME_CTX
	return ctx->time.stamp;
#else
	return ctx->timestamp;
#endif
}

#ifndef HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#ifndef HAVE_SNAPSHOT_ID
#define ktime_get_snapshot_id(clock, snapshot) ((void)(clock), ktime_get_snapshot(snapshot))
#define monoraw raw
#endif

#ifndef HAVE_VM_FLAGS_MOD
static inline void vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

/* A probe's prototype must be its tracepoint's to the letter, for CFI. */
#ifdef HAVE_EXIT_GROUP_DEAD
#define PERFMARK_EXIT_ARGS struct task_struct *thread, bool group_dead
#else
#define PERFMARK_EXIT_ARGS struct task_struct *thread
#endif

#ifdef HAVE_U64_CLONE_FLAGS
#define PERFMARK_NEWTASK_ARGS struct task_struct *thread, u64 clone_flags
#else
#define PERFMARK_NEWTASK_ARGS struct task_struct *thread, unsigned long clone_flags
#endif

/*
 * perfmark_inheriting_context() is the context that an event is about to join
 * during fork(). perfmark_lock_context() locks and returns an event's context.
 * The others keep perf from pointing into an unloaded module.
 */
#ifdef HAVE_ONE_PERF_CONTEXT

static inline int perfmark_prepare_context(struct task_struct *thread)
{
	return 0;
}

static inline void perfmark_check_context(struct task_struct *thread, bool being_opened)
{
}

static inline void perfmark_await_openers(void)
{
}

static inline struct perf_event_context *perfmark_inheriting_context(struct perf_event *event)
{
	return event->hw.target->perf_event_ctxp;
}

static inline struct perf_event_context *perfmark_lock_context(struct perf_event *event,
							       unsigned int subclass)
{
	mutex_lock_nested(&event->ctx->mutex, subclass);
	return event->ctx;
}

#else

/*
 * A context points to the PMU of the event for which it was made, even one that perf
 * then refuses. It lasts as long as its thread, children copy the pointer, and none
 * of that holds the module. So let one of the kernel's own events make the context.
 */
static inline int perfmark_prepare_context(struct task_struct *thread)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.disabled = 1,
	};
	struct perf_event *event;

	if (rcu_access_pointer(thread->perf_event_ctxp[perf_sw_context]))
		return 0;
	event = perf_event_create_kernel_counter(&attr, -1, thread, NULL, NULL);
	return IS_ERR(event) ? PTR_ERR(event) : perf_event_release_kernel(event);
}

/*
 * A set-user-ID exec() drops the prepared context. If an event of ours is
 * @being_opened just then, it makes the next one, and the module can never go.
 * Called after each exec(), and when an event that a user has opened goes.
 */
static inline void perfmark_check_context(struct task_struct *thread, bool being_opened)
{
	struct perf_event_context *ctx;

	rcu_read_lock();
	ctx = rcu_dereference(thread->perf_event_ctxp[perf_sw_context]);
	if ((ctx ? READ_ONCE(ctx->pmu)->module == THIS_MODULE : being_opened) &&
	    try_module_get(THIS_MODULE))
		pr_notice_once("perf may point into this module; it stays until the next boot\n");
	rcu_read_unlock();
}

/* perf forgets a PMU's number after its grace period, so an opener may still have found it. */
static inline void perfmark_await_openers(void)
{
	if (preempt_model_preemptible())
		synchronize_rcu_tasks();
	else
		synchronize_rcu();
}

/*
 * A task has a hardware and a software context, and a software group moves to
 * the former when it gains a hardware member. The child's context that is being
 * filled is the last that exists: fork() does hardware first.
 */
static inline struct perf_event_context *perfmark_inheriting_context(struct perf_event *event)
{
	struct perf_event_context **contexts = event->hw.target->perf_event_ctxp;

	return contexts[perf_sw_context] ?: contexts[perf_hw_context];
}

static inline struct perf_event_context *perfmark_lock_context(struct perf_event *event,
							       unsigned int subclass)
{
	struct perf_event_context *ctx;

	for (;;) {
		rcu_read_lock();
		do {
			ctx = READ_ONCE(event->ctx);
		} while (!refcount_inc_not_zero(&ctx->refcount));
		rcu_read_unlock();

		mutex_lock_nested(&ctx->mutex, subclass);
		if (ctx == event->ctx) {
			/* The event's own reference lasts as long as the lock. */
			refcount_dec(&ctx->refcount);
			return ctx;
		}
		mutex_unlock(&ctx->mutex);
		/* put_ctx() is not exported, but this is all it does once the task is gone. */
		if (refcount_dec_and_test(&ctx->refcount))
			kfree_rcu(ctx, rcu_head);
	}
}

#endif

#endif /* PERFMARK_COMPAT_H */
