// SPDX-License-Identifier: MIT
#include "json.h"

#define MAX_EXACT_IN_JSON (1LL << 53)

void json_span_args(struct out *out, const struct pm_span_arg *args, const char *reserved)
{
	for (const struct pm_span_arg *arg = args; arg; arg = arg->next) {
		char spaced[16], room[PM_NUMBER_SIZE];
		size_t size;
		const char *text = pm_arg_text(arg, room, &size);

		if (reserved && arg->key_size == strlen(reserved) &&
		    !memcmp(arg->key, reserved, arg->key_size))
			json_text_key(out, spaced,
				      snprintf(spaced, sizeof(spaced), "%s ", reserved));
		else
			json_text_key(out, arg->key, arg->key_size);
		if (arg->text || arg->value < -MAX_EXACT_IN_JSON || arg->value > MAX_EXACT_IN_JSON)
			json_text(out, NULL, text, size);
		else
			json_number(out, NULL, text);
	}
}

void json_known(struct out *out, const char *key, bool is_known, uint64_t value)
{
	if (is_known)
		json_u64(out, key, value);
	else
		json_str(out, key, NULL);
}

void json_doubts(struct out *out, const struct perfmark_instant *instant)
{
	json_u64(out, "error_ns", instant->error_ns);
	if (instant->flags & PERFMARK_INSTANT_EXTRAPOLATED)
		json_bool(out, "extrapolated", true);
	if (instant->flags & PERFMARK_INSTANT_SKIPPED)
		json_bool(out, "skipped", true);
	if (instant->flags & PERFMARK_INSTANT_AMBIGUOUS)
		json_bool(out, "ambiguous", true);
	if (instant->other_ns != instant->ns)
		json_i64(out, "other_ns", instant->other_ns);
}
