// SPDX-License-Identifier: MIT
/*
 * Each line is a trigger: a --during, then a --start and its --stop. Those that parse
 * are matched.
 */
#include <stdlib.h>

#include "trigger/language/language.h"

static const struct trigger_call calls[] = {
	{ .ret = -2 },
	{ .args = { 3, UINT32_MAX, INT64_MIN }, .present = ~0U, .fd = 3, .path = "/tmp/a.db" },
	{ .present = ~0U, .fd = 4, .socket = 9, .host = IN6ADDR_LOOPBACK_INIT, .port = 80 },
};

static void try_trigger(struct trigger_list *list, const char *text)
{
	const struct trigger *trigger = &list->at[list->nr];
	struct trigger_error error;

	if (trigger_add(list, list->nr % 3, text, &error)) {
		if (error.at > strlen(text) || !*error.text)
			abort();
		return;
	}
	if (!*trigger->name)
		abort();
	trigger_needs_result(trigger);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		const struct trigger_call *start = &calls[(i + 1) % ARRAY_SIZE(calls)];

		trigger_matches(trigger, &calls[i], trigger->start_fields ? start : NULL);
		if (trigger_calls_differ(&calls[i], &calls[i], trigger->start_fields))
			abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct trigger_list list;
	char *text = strndup((const char *)data, size), *rest = text;

	memset(&list, 0, offsetof(struct trigger_list, at));
	while (rest)
		try_trigger(&list, strsep(&rest, "\n"));
	free(text);
	return 0;
}
