// SPDX-License-Identifier: MIT
/*
 * func: triggers. While a thread is in a window, the breakpoint of the function's
 * entry serves for its return. So recursion is one window, and runs without a stop.
 */
#include "tracee.h"

static struct image *copy_image(const struct image *original)
{
	struct image *image = keeper_alloc(sizeof(*image));
	size_t size = original->nr_files * sizeof(*image->file_keys);

	*image = *original;
	image->nr_users = 0;
	image->file_keys = keeper_alloc(size + 1);
	if (size)
		memcpy(image->file_keys, original->file_keys, size);
	return image;
}

void functions_start(struct tracee *tracee, const struct tracee *relative)
{
	struct image *known = relative ? relative->image : NULL;

	if (known && relative->pid == tracee->pid) {
		tracee->image = known;
	} else {
		/* A parent may have changed since the fork, so even its copy is checked. */
		tracee->image = known ? copy_image(known) : keeper_alloc(sizeof(*known));
		symbols_scan(tracee);
		if (!tracee->image->loader || tracee->plan->attaches)
			symbols_warn_of_missing(tracee->plan);
	}
	tracee->image->nr_users++;
}

static void abandon(struct tracee *tracee, uint32_t set)
{
	struct hit hit = hit_of(tracee);

	windows_abandon(&hit, set);
	tracee->in_function &= ~set;
}

void functions_forget(struct tracee *tracee)
{
	abandon(tracee, tracee->in_function);
	if (tracee->image && !--tracee->image->nr_users) {
		free(tracee->image->file_keys);
		free(tracee->image);
	}
	tracee->image = NULL;
	tracee->is_stepping = false;
	memset(tracee->armed, 0, sizeof(tracee->armed));
}

/* An exception or longjmp() has left these calls, and their stack is in other use. */
static void take_writes(struct tracee *tracee, uint32_t written)
{
	for_each_bit(slot, written)
		for_each_bit(i, tracee->in_function)
			if (tracee->frames[i].guard == tracee->armed[slot].address)
				abandon(tracee, BIT(i));
}

static void take_returns(struct tracee *tracee, const struct position *position)
{
	struct hit hit = hit_of(tracee);
	uint32_t returned = 0;

	for_each_bit(i, tracee->in_function)
		if (tracee->frames[i].return_pc == position->pc &&
		    tracee->frames[i].return_sp == position->sp)
			returned |= BIT(i);
	tracee->in_function &= ~returned;
	windows_return(&hit, returned);
}

static void take_entry(struct tracee *tracee, const struct position *position, uint32_t set)
{
	struct hit hit = hit_of(tracee);
	struct frame frame;

	if (!set || registers_frame(tracee->tid, position, &frame))
		return;
	set = windows_enter(&hit, set);
	for_each_bit(i, set)
		tracee->frames[i] = frame;
	tracee->in_function |= set;
}

static bool take_loader_call(struct tracee *tracee)
{
	bool changed = symbols_scan(tracee);

	/* It calls once before a program's libraries are loaded, and once after. */
	if (++tracee->image->nr_loader_calls == 2)
		symbols_warn_of_missing(tracee->plan);
	return changed;
}

bool functions_take_trap(struct tracee *tracee)
{
	uint32_t written = registers_written(tracee->tid, tracee->armed);
	const struct image *image = tracee->image;
	struct position position;
	bool changed;

	take_writes(tracee, written);
	if (written || !image || registers_position(tracee->tid, &position))
		return false;
	take_returns(tracee, &position);
	changed = position.pc == image->loader && take_loader_call(tracee);
	for (unsigned int i = 0; i < image->nr_sites; i++)
		if (image->sites[i].address == position.pc)
			take_entry(tracee, &position,
				   image->sites[i].triggers & ~tracee->in_function);
	tracee->is_stepping = registers_need_step;
	return changed;
}

/* False if there is no room. */
static bool want(struct breakpoint *wanted, uint64_t address, bool on_write)
{
	for (int i = 0; address && i < NR_BREAKPOINTS; i++) {
		if (!wanted[i].address || wanted[i].address == address) {
			wanted[i] = (struct breakpoint){ address, on_write };
			return true;
		}
	}
	return !address;
}

/* In the order of need. */
static void choose_breakpoints(const struct tracee *tracee, struct breakpoint *wanted)
{
	const struct image *image = tracee->image;
	bool fits = true;

	for_each_bit(i, tracee->in_function)
		fits &= want(wanted, tracee->frames[i].return_pc, false);
	for (unsigned int i = 0; i < image->nr_sites; i++)
		if (image->sites[i].triggers & ~tracee->in_function)
			fits &= want(wanted, image->sites[i].address, false);
	if (!fits)
		report_fault(NULL, "the func: triggers need more than %d breakpoints at once",
			     NR_BREAKPOINTS);
	want(wanted, image->loader, false);
	for_each_bit(i, tracee->in_function)
		want(wanted, tracee->frames[i].guard, true);
}

void functions_arm(struct tracee *tracee, bool enabled)
{
	struct breakpoint wanted[NR_BREAKPOINTS] = { 0 };
	int err;

	if (enabled && tracee->image && !tracee->is_stepping)
		choose_breakpoints(tracee, wanted);
	err = registers_arm(tracee->tid, tracee->armed, wanted);
	if (err && err != -ESRCH)
		report_fault(NULL, "cannot set a breakpoint in thread %d: %s", tracee->tid,
			     err == -ENOSPC ? "the debug registers are in other use" :
					      strerror(-err));
}
