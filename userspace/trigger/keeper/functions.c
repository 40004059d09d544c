// SPDX-License-Identifier: MIT
/*
 * The sites in a process, and those that take its threads' debug registers. They are probes if
 * there are enough for each entry and return, and else stop the thread. Then the breakpoint of a
 * function's entry serves for its return, so recursion is one window and runs without a stop.
 */
#include "base/proc.h"
#include "tracee.h"

/* The kernel counts in the low bits, for its own probes. */
#define OUR_SEMAPHORE_BIT 0x4000
#define MOST_STARTING_CALLS 10000

static void set_semaphores(const struct tracee *tracee, bool is_on)
{
	for (unsigned int i = 0; i < tracee->image->nr_sites; i++) {
		const struct mapped_site *site = &tracee->image->sites[i];
		uint64_t address = site->address - site->is->address + site->is->semaphore;
		int fd PM_CLOSE = -1;
		char path[32];
		uint16_t word;

		snprintf(path, sizeof(path), "/proc/%d/mem", tracee->tid);
		fd = site->is->semaphore ? open(path, O_RDWR | O_CLOEXEC) : -1;
		if (fd < 0 || pm_read_at(fd, &word, sizeof(word), address))
			continue;
		word = is_on ? word | OUR_SEMAPHORE_BIT : word & ~OUR_SEMAPHORE_BIT;
		pm_write_at(fd, &word, sizeof(word), address);
	}
}

static void take_mapping(const struct tracee *tracee, const struct mapping *mapping)
{
	const struct file *file = symbols_of(tracee->plan, mapping);
	uint64_t size = mapping->end - mapping->start, base = mapping->start - mapping->offset;
	struct image *image = tracee->image;

	if (!file)
		return;
	image->found |= file->triggers;
	if (file->loader && file->loader - mapping->offset < size)
		image->loader = base + file->loader;
	for (const struct site *site = file->sites; site; site = site->next) {
		if (site->probes_end || !site->triggers || site->offset - mapping->offset >= size)
			continue;
		if (image->nr_sites < NR_BREAKPOINTS)
			image->sites[image->nr_sites++] = (struct mapped_site){ base + site->offset, site };
		else
			report_fault(&tracee->plan->list.at[__builtin_ctz(site->triggers)],
				     "takes the triggers beyond the 4 places at which a thread can be stopped; use fewer, or give its FILE: or its C++ parameters");
	}
}

bool functions_scan(const struct tracee *tracee)
{
	struct image *image = tracee->image, before = *image;
	struct mapping mapping = { .tid = tracee->tid };
	char access[5];
	int path;

	image->nr_sites = 0;
	image->found = 0;
	pm_for_each_line(line, pm_proc_open(tracee->tid, "maps")) {
		line.at[line.size - 1] = '\0';
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote them */
		if (sscanf(line.at, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %*s %" SCNu64 " %n",
			   &mapping.start, &mapping.end, access, &mapping.offset, &mapping.inode,
			   &path) != 5 || access[2] != 'x')
			continue;
		mapping.path = line.at + path;
		take_mapping(tracee, &mapping);
	}
	set_semaphores(tracee, true);
	return image->nr_sites != before.nr_sites ||
	       memcmp(image->sites, before.sites, sizeof(before.sites));
}

void functions_start(struct tracee *tracee, const struct tracee *sibling, bool after_exec)
{
	struct image *image = sibling ? sibling->image : keeper_alloc(sizeof(*image));
	char path[32];

	tracee->image = image;
	if (image->nr_users++)
		return;
	snprintf(path, sizeof(path), "/proc/%d/exe", tracee->tid);
	image->checks_leaks = elf_traits(path).checks_leaks;
	if (image->checks_leaks && triggers_use_filter(tracee->plan))
		report_note(NULL, "under syscall:, a sanitizer checks for leaks only in the command itself, ",
			    "so name that program as the command, or use lib: or func:");
	if (!triggers_in_files(tracee->plan))
		return;
	functions_scan(tracee);
	if (after_exec && image->loader)
		image->is_starting = MOST_STARTING_CALLS;
	else
		symbols_warn_of_missing(tracee->plan);
}

static void abandon(struct tracee *tracee, uint32_t set)
{
	struct hit hit = hit_of(tracee);

	windows_abandon(&hit, set);
	tracee->in_function &= ~set;
}

void functions_forget(struct tracee *tracee)
{
	static const struct breakpoint none[NR_BREAKPOINTS];

	abandon(tracee, tracee->in_function);
	if (tracee->plan->has_safe_stops)
		stops_arm(tracee, none, false);
	if (tracee->image && !--tracee->image->nr_users) {
		stops_end_lifeline(tracee->image);
		free(tracee->image);
	}
	tracee->image = NULL;
	tracee->is_stepping = false;
	tracee->has_probes = false;
	memset(tracee->armed, 0, sizeof(tracee->armed));
	probes_place(tracee->tid, NULL, 0);
}

/* swapcontext() comes back by writing the same return address, and so does a new call. */
static bool is_left(const struct tracee *tracee, const struct frame *frame, uint64_t pc)
{
	for (unsigned int i = 0; i < tracee->image->nr_sites; i++)
		if (tracee->image->sites[i].address == pc)
			return true;
	return (uint64_t)ptrace(PTRACE_PEEKDATA, tracee->tid, frame->guard, 0) != frame->return_pc;
}

/* An exception or longjmp() has left these calls, and their stack is in other use. */
static void take_writes(struct tracee *tracee, uint32_t written, uint64_t pc)
{
	for_each_bit(slot, written)
		for_each_bit(i, tracee->in_function)
			if (tracee->frames[i].guard == tracee->armed[slot].address &&
			    is_left(tracee, &tracee->frames[i], pc))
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

static void take_entry(struct tracee *tracee, const struct position *position,
		       const struct site *site)
{
	uint32_t set = site->triggers & ~tracee->in_function;
	struct value values[TRIGGER_MAX_ARGS] = {};
	struct hit hit = hit_of(tracee);
	struct frame frame;

	if (!set || registers_frame(tracee->tid, position, &frame))
		return;
	if (hit.plan->uses_registers)
		report_note(NULL, "the triggers cannot all have probes without root, so ", TRIGGER_STOP_COST);
	for (unsigned int i = 0; i < hit.plan->nr_args; i++)
		values[i].is_known = site->operands[i].size &&
				     !registers_read(hit.tid, &site->operands[i], &values[i].number);
	hit.values = values;
	set = windows_enter(&hit, set);
	for_each_bit(i, set)
		tracee->frames[i] = frame;
	tracee->in_function |= set;
}

static bool take_loader_call(struct tracee *tracee)
{
	bool changed = functions_scan(tracee);

	/* It calls once before a program's libraries are loaded, and once after. */
	if (++tracee->image->nr_loader_calls == 2) {
		tracee->image->is_starting = 0;
		symbols_warn_of_missing(tracee->plan);
	}
	return changed;
}

static bool is_armed(const struct tracee *tracee, uint64_t address)
{
	for (int i = 0; i < NR_BREAKPOINTS; i++)
		if (tracee->armed[i].address == address)
			return true;
	return false;
}

bool functions_take_trap(struct tracee *tracee, const siginfo_t *info)
{
	uint32_t written = tracee->plan->has_safe_stops ? stops_written(tracee, info) :
			   registers_written(tracee->tid, tracee->armed);
	const struct image *image = tracee->image;
	struct position position;
	bool changed;

	if (!image || registers_position(tracee->tid, &position))
		return false;
	take_writes(tracee, written, position.pc);
	if (written)
		return false;
	if (tracee->plan->has_safe_stops && !is_armed(tracee, position.pc))
		report_fault(NULL, "a thread ran past a breakpoint, and some windows are missing");
	take_returns(tracee, &position);
	changed = position.pc == image->loader && take_loader_call(tracee);
	for (unsigned int i = 0; !tracee->has_probes && i < image->nr_sites; i++)
		if (image->sites[i].address == position.pc)
			take_entry(tracee, &position, image->sites[i].is);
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
		if (image->sites[i].is->triggers & ~tracee->in_function)
			fits &= want(wanted, image->sites[i].address, false);
	if (!fits)
		report_fault(NULL, "the func: triggers need more than %d breakpoints at once",
			     NR_BREAKPOINTS);
	/* Beside uprobes alone, the thread is soon let go. */
	if (image->nr_sites || !tracee->plan->uses_uprobes)
		want(wanted, image->loader, false);
	for_each_bit(i, tracee->in_function)
		want(wanted, tracee->frames[i].guard, true);
}

/* Returns their number; 0 if the thread must be stopped. */
static unsigned int choose_probes(const struct tracee *tracee, struct probe *probes)
{
	const struct image *image = tracee->image;
	unsigned int nr = 0, room = NR_BREAKPOINTS - !!image->is_starting;

	/* A site that is yet to come might not fit, and the change would cut off open windows. */
	if (!tracee->is_watched || tracee->lacks_registers || tracee->in_function ||
	    triggers_in_files(tracee->plan) & ~image->found)
		return 0;
	for (const struct mapped_site *each = image->sites; each < image->sites + image->nr_sites; each++) {
		const struct site *site = each->is;

		if (!site->nr_places || nr + site->nr_places > room)
			return 0;
		for (unsigned int i = 0; i < site->nr_places; i++)
			probes[nr++] = (struct probe){
				.site = site, .is_entry = !i, .is_return = i || site->is_empty,
				.attr = stops_attr(each->address - site->address + site->places[i], false),
			};
	}
	return nr;
}

/* Stops and probes have the same registers, so those that go must do so first. */
static int arm(struct tracee *tracee, bool enabled)
{
	struct breakpoint wanted[NR_BREAKPOINTS] = { 0 };
	struct probe probes[NR_BREAKPOINTS];
	unsigned int nr = enabled ? choose_probes(tracee, probes) : 0;
	const struct hit hit = hit_of(tracee);
	int err;

	if (tracee->has_probes && !nr) {
		probes_place(tracee->tid, NULL, 0);
		if (enabled && tracee->image->nr_sites)
			windows_id_reused(&hit);
	}
	tracee->has_probes = nr;
	if (enabled && !nr)
		choose_breakpoints(tracee, wanted);
	else if (enabled && nr < NR_BREAKPOINTS)
		want(wanted, tracee->image->loader, false);
	if (!tracee->plan->has_safe_stops)
		return registers_arm(tracee->tid, tracee->armed, wanted);
	err = stops_arm(tracee, wanted, enabled && !nr);
	if (err || !nr || probes_place(tracee->tid, probes, nr))
		return err;
	tracee->lacks_registers = true;
	return arm(tracee, enabled);
}

void functions_arm(struct tracee *tracee, bool enabled)
{
	int err = arm(tracee, enabled && tracee->image && !tracee->is_stepping);

	if (!enabled && tracee->image)
		set_semaphores(tracee, false);
	if (err && err != -ESRCH)
		report_fault(NULL, "cannot set a breakpoint in thread %d: %s", tracee->tid,
			     err == -ENOSPC ? "the debug registers are in other use" :
					      strerror(-err));
}
