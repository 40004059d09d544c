// SPDX-License-Identifier: MIT
/* Why a running program that uses the library cannot mark. */
#include "base/proc.h"
#include "cli/ui/cli.h"
#include "cause.h"

/* Only the library has this text, which stripping leaves in. */
#define LIBRARY_TEXT "PERFMARK_EVENTS"

static bool links_library_statically(pid_t pid)
{
	FILE *program = pm_proc_open(pid, "exe");
	void *image = MAP_FAILED;
	struct stat file;
	bool found;

	if (!program)
		return false;
	if (!fstat(fileno(program), &file))
		image = mmap(NULL, file.st_size, PROT_READ, MAP_PRIVATE, fileno(program), 0);
	fclose(program);
	if (image == MAP_FAILED)
		return false;
	found = memmem(image, file.st_size, LIBRARY_TEXT, sizeof(LIBRARY_TEXT));
	munmap(image, file.st_size);
	return found;
}

static bool is_in_group(pid_t pid, gid_t group)
{
	char word[16];

	snprintf(word, sizeof(word), " %u ", group);
	pm_for_each_line(line, pm_proc_open(pid, "status")) {
		line.at[strcspn(line.at, "\t")] = ' ';
		if (!strncmp(line.at, "Groups:", strlen("Groups:")) && strstr(line.at, word))
			return true;
	}
	return (gid_t)pm_proc_status_id(pid, "Gid:") == group;
}

static bool may_open(pid_t pid, const struct stat *device)
{
	uid_t user = pm_proc_status_id(pid, "Uid:");
	mode_t needed = 0006;

	if (user == device->st_uid)
		needed = 0600;
	else if (is_in_group(pid, device->st_gid))
		needed = 0060;
	return !user || (device->st_mode & needed) == needed;
}

enum cause diagnose_program(pid_t pid, bool looks_inside)
{
	struct stat device;
	char path[64];

	if (!pm_proc_has(pid, "maps", "/libperfmark.so") &&
	    !(looks_inside && links_library_statically(pid)))
		return CAUSE_NONE;
	if (pm_proc_has(pid, "maps", " " PERFMARK_DEVICE))
		return CAUSE_NONE;
	if (pm_proc_has(pid, "environ", "PERFMARK=off"))
		return CAUSE_SWITCHED_OFF;
	snprintf(path, sizeof(path), "/proc/%d/root" PERFMARK_DEVICE, pid);
	if (stat(path, &device))
		return CAUSE_DEVICE_HIDDEN;
	return may_open(pid, &device) ? CAUSE_BEGAN_EARLY : CAUSE_DEVICE_RESTRICTED;
}

enum cause diagnose_device_for_others(void)
{
	struct stat device;

	return !stat(PERFMARK_DEVICE, &device) && ~device.st_mode & 0006 ?
	       CAUSE_DEVICE_RESTRICTED : CAUSE_NONE;
}

void cause_warn_of_program(pid_t pid)
{
	enum cause cause = diagnose_module() ? CAUSE_NONE : diagnose_program(pid, true);

	if (cause)
		cli_warn("process %d cannot mark: %s", pid, cause_advice(cause));
}

void cause_hint_at_silence(bool is_without_module)
{
	enum cause cause = is_without_module ? diagnose_transport() ?: diagnose_perf_events() : 0;

	if (is_without_module)
		cli_note("no mark came; /dev/perfmark and libperfmark 0.1 are heard only with the module%s%s",
			 cause ? ", but " : "", cause ? cause_advice(cause) : "");
	else if (!diagnose_device() && diagnose_device_for_others())
		cli_note("no mark came: %s", cause_advice(CAUSE_DEVICE_RESTRICTED));
}
