// SPDX-License-Identifier: MIT
/* From the options to a plan that can work, or to the reason why it cannot. */
#include <seccomp.h>

#include "cli/run/child.h"
#include "trigger/language/preload.h"
#include "triggers.h"

#define MAX_SYSCALL 1024
#define MAX_USDT_ARGS 12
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
	plan->during |= role == TRIGGER_DURING ? BIT(list->nr - 1) : 0;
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
	} else if (option == OPT_SECCOMP) {
		plan->wants_filter = true;
	} else if (option >= OPT_DURING && option <= OPT_STOP) {
		add_trigger(plan, option - OPT_DURING, text);
	}
	return option >= OPT_DURING && option <= OPT_SCOPE;
}

static bool parse_value(const char *text, struct trigger_arg *arg, unsigned int limit)
{
	static const char *const forms[] = {
		[ARG_NUMBER] = "arg%u", [ARG_INT] = "int(arg%u)", [ARG_STRING] = "str(arg%u)",
	};
	char form[32];

	for (arg->type = 0; arg->type < ARRAY_SIZE(forms); arg->type++)
		for (arg->number = 0; arg->number < limit; arg->number++)
			if (snprintf(form, sizeof(form), forms[arg->type], arg->number) &&
			    !strcmp(text, form))
				return true;
	return false;
}

void trigger_take_arg(struct trigger_plan *plan, const char *text)
{
	const struct trigger *trigger = plan->list.nr ? &plan->list.at[plan->list.nr - 1] : NULL;
	size_t length = strcspn(text, "="), nr_strings = 0;
	struct trigger_arg arg = {};
	unsigned int limit;
	char words[80];

	if (!trigger || trigger->kind == TRIGGER_SPAN)
		cli_usage_error("--arg must follow the trigger whose argument it takes, and span: has none");
	if (!length || length >= sizeof(arg.key) || !text[length])
		show_mistake(text, 0, "expected a name of up to 63 bytes, and = after it");
	memcpy(arg.key, text, length);
	limit = trigger->kind == TRIGGER_USDT ? MAX_USDT_ARGS : TRIGGER_NR_ARGS;
	snprintf(words, sizeof(words), "expected arg0 to arg%u, alone or in int() or str()", limit - 1);
	if (!parse_value(text + length + 1, &arg, limit))
		show_mistake(text, length + 1, words);
	if (arg.type == ARG_STRING && trigger->kind == TRIGGER_KFUNC)
		show_mistake(text, length + 1, "kfunc: gives only numbers");
	for (unsigned int i = 0; i < plan->nr_args; i++)
		nr_strings += plan->args[i].type == ARG_STRING;
	if (plan->nr_args == TRIGGER_MAX_ARGS || nr_strings + (arg.type == ARG_STRING) > TRIGGER_MAX_STRINGS)
		cli_usage_error("more than %d --arg, or more than %d with str()", TRIGGER_MAX_ARGS,
				TRIGGER_MAX_STRINGS);
	plan->args_of[plan->list.nr - 1] |= BIT(plan->nr_args);
	plan->args[plan->nr_args++] = arg;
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
		{ plan->wants_filter && (plan->attaches || !triggers_of(plan, TRIGGER_SYSCALL)),
		  "--seccomp needs a syscall: trigger, and a command that perfmark starts" },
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
	for_each_bit(i, plan->events ? 0 : plan->during)
		if (trigger_needs_result(&list->at[i]))
			cli_usage_error("%s needs the call's result, but a recording must know at its entry; perfmark stat can count it",
					list->at[i].text);
}

int trigger_check_machine(struct trigger_plan *plan, char **command)
{
	struct program_traits traits = {};
	struct pm_error error;
	char path[PATH_MAX];

	if ((plan->list.nr || plan->takes_trace_marker) && !plan->attaches && child_find(command[0], path))
		traits = elf_traits(path);
	plan->checks_leaks = traits.checks_leaks;
	if (triggers_of(plan, TRIGGER_SYSCALL) && !triggers_use_filter(plan))
		cli_note("under syscall:, every system call stops its thread twice%s",
			 plan->attaches || plan->checks_leaks ? "" :
			 "; with --seccomp only those that you name do, but fail if trigger-keeper is killed");
	if (triggers_use_preload(plan) && traits.preload_obstacle)
		cli_warn("%s is %s, so %s", command[0], traits.preload_obstacle,
			 triggers_of(plan, TRIGGER_LIB) ? "lib: cannot fire in it; use syscall:" :
			 triggers_of(plan, TRIGGER_SPAN) ?
			 "span: cannot fire in it; use --span with perfmark stat or filter" :
			 "--trace-marker cannot work on it");
	for_each_bit(i, triggers_of(plan, TRIGGER_KFUNC))
		if (tracefs_check_kprobe(&plan->list.at[i], &error))
			return cli_error("%s", error.text);
	return 0;
}

static const struct trigger_session *joined;

static int join(void)
{
	struct pm_error error;

	return trigger_join(joined, &error) ? cli_error("%s", error.text) : 0;
}

int trigger_begin(struct trigger_session *session)
{
	struct pm_error error;

	joined = session;
	child_before_exec = session->plan->attaches ? NULL : join;
	return trigger_start(session, &error) ? cli_error("%s", error.text) : 0;
}
