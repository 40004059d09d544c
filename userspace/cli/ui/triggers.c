// SPDX-License-Identifier: MIT
/* From the options to a plan that can work, or to the reason why it cannot. */
#include <seccomp.h>

#include "cli/run/child.h"
#include "trigger/language/preload.h"
#include "triggers.h"

#define MAX_SYSCALL 1024
#define MAX_EVENT_NAME 63
#define CALL_NAME(name, ...) #name,

static _Noreturn void show_mistake(const char *text, size_t at, const char *what)
{
	char line[TRIGGER_MAX_TEXT];
	int column = 0;

	snprintf(line, sizeof(line), "%s", text);
	for (size_t i = 0; line[i]; i++) {
		if (iscntrl((unsigned char)line[i]))
			line[i] = ' ';
		/* The later bytes of a UTF-8 character take no room. */
		column += i < at && (line[i] & 0xc0) != 0x80;
	}
	cli_usage_error("%s\n  %s\n  %*s^", what, line, column, "");
}

static _Noreturn void show_wrong_name(const struct trigger *trigger, const char *what,
				      const struct near_names *near)
{
	const char *name = strstr(strchr(trigger->text, ':'), trigger->name);
	char words[512];

	snprintf(words, sizeof(words), "%s%s", what, NEAR_WORDS(near));
	show_mistake(trigger->text, name - trigger->text, words);
}

static int find_system_call(const struct trigger *trigger)
{
	int number = seccomp_syscall_resolve_name(trigger->name);
	struct near_names near = { .wanted = trigger->name };

	if (number >= 0)
		return number;
	for (number = 0; number < MAX_SYSCALL; number++) {
		char *name = seccomp_syscall_resolve_num_arch(SCMP_ARCH_NATIVE, number);

		if (name)
			near_consider(&near, name, strlen(name));
		free(name);
	}
	show_wrong_name(trigger, "this machine has no such system call", &near);
}

static void check_library_call(const struct trigger *trigger)
{
	static const char *const names[] = { PRELOAD_CALLS(CALL_NAME) };
	struct near_names near = { .wanted = trigger->name };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (!strcmp(names[i], trigger->name))
			return;
		near_consider(&near, names[i], strlen(names[i]));
	}
	show_wrong_name(trigger, "lib: has only the common socket and file calls, and func: the rest",
			&near);
}

static void add_trigger(struct trigger_plan *plan, enum trigger_role role, const char *text)
{
	struct trigger_list *list = &plan->list;
	const struct trigger *trigger = &list->at[list->nr];
	struct trigger_error error;

	for (const struct trigger *other = list->at; role != TRIGGER_STOP && other < trigger;
	     other++)
		if (other->role != TRIGGER_STOP && !strcmp(other->text, text))
			cli_usage_error("two windows would be named '%s'", text);
	if (trigger_add(list, role, text, &error))
		show_mistake(text, error.at, error.text);
	if (trigger->kind == TRIGGER_SYSCALL)
		plan->numbers[list->nr - 1] = find_system_call(trigger);
	else if (trigger->kind == TRIGGER_LIB)
		check_library_call(trigger);
}

bool trigger_take_option(struct trigger_plan *plan, int option, const char *text)
{
	static const char *const scopes[] = { "thread", "process", NULL };

	if (option == OPT_SCOPE) {
		plan->whole_process = cli_parse_choice("--scope", text, scopes);
		plan->has_scope = true;
	} else if (option >= OPT_DURING && option <= OPT_STOP) {
		add_trigger(plan, option - OPT_DURING, text);
	}
	return option >= OPT_DURING && option <= OPT_SCOPE;
}

static void check_recordable(const struct trigger_plan *plan, const struct trigger *trigger)
{
	if (trigger->role == TRIGGER_DURING && trigger_needs_result(trigger))
		cli_usage_error("%s needs the call's result, but a recording must know at its entry; perfmark stat can count it",
				trigger->text);
	if (trigger->kind == TRIGGER_KFUNC &&
	    (trigger->role != TRIGGER_DURING || plan->skip || plan->count != UINT64_MAX))
		cli_usage_error("a recording takes kfunc: only with --during, and without --skip and --count");
	if (trigger->kind == TRIGGER_KFUNC &&
	    (strchr(trigger->name, '.') || strlen(trigger->name) > MAX_EVENT_NAME))
		cli_usage_error("tracefs cannot name an event after %s; perfmark stat can count it",
				trigger->text);
}

void trigger_check_usage(const struct trigger_plan *plan)
{
	const struct trigger_list *list = &plan->list;
	const struct {
		bool holds;
		const char *message;
	} mistakes[] = {
		{ list->nr && list->at[list->nr - 1].role == TRIGGER_START,
		  "each --start must be followed by its --stop" },
		{ plan->has_scope && !list->nr, "--scope needs --during or --start" },
		{ plan->attaches && triggers_use_preload(plan),
		  "lib:, span: and --trace-marker need a library that a running process lacks; start it under perfmark, or use func: or syscall:" },
		{ triggers_preloaded(plan) && triggers_of(plan, TRIGGER_SYSCALL),
		  "syscall: would see the calls that lib: and span: make; use lib: in its place" },
		{ triggers_preloaded(plan) && triggers_of(plan, TRIGGER_KFUNC),
		  "kfunc: would see the calls that lib: and span: make; use func: or syscall: with it" },
		{ triggers_of(plan, TRIGGER_KFUNC) && plan->whole_process,
		  "kfunc: can read only its own thread's counters, so it excludes --scope process" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++)
		if (mistakes[i].holds)
			cli_usage_error("%s", mistakes[i].message);
	for (unsigned int i = 0; !plan->events && i < list->nr; i++)
		check_recordable(plan, &list->at[i]);
}

int trigger_check_machine(const struct trigger_plan *plan, char **command)
{
	const char *obstacle = NULL;
	struct pm_error error;
	char path[PATH_MAX];

	if (plan->attaches && triggers_of(plan, TRIGGER_SYSCALL))
		cli_note("a running process stops at every system call, not only at those that you name");
	if (triggers_use_preload(plan) && command && child_find(command[0], path))
		obstacle = symbols_preload_obstacle(path);
	if (obstacle)
		cli_warn("%s is %s, so %s", command[0], obstacle,
			 triggers_of(plan, TRIGGER_LIB) ? "lib: cannot fire in it; use syscall:" :
			 triggers_of(plan, TRIGGER_SPAN) ?
			 "span: cannot fire in it; use --span with perfmark stat or filter" :
			 "--trace-marker cannot work on it");
	for_each_bit(i, triggers_of(plan, TRIGGER_KFUNC))
		if (kprobes_check(&plan->list.at[i], &error))
			return cli_error("%s", error.text);
	return 0;
}
