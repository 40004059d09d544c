// SPDX-License-Identifier: MIT
#include "json.h"

#define MAX_EXACT_IN_JSON (1LL << 53)

void json_span_args(struct out *out, const struct pm_span_arg *args, const char *reserved)
{
	for (const struct pm_span_arg *arg = args; arg; arg = arg->next) {
		char spaced[16];

		if (reserved && arg->key_size == strlen(reserved) &&
		    !memcmp(arg->key, reserved, arg->key_size))
			json_text_key(out, spaced,
				      snprintf(spaced, sizeof(spaced), "%s ", reserved));
		else
			json_text_key(out, arg->key, arg->key_size);
		if (arg->text) {
			json_text(out, NULL, arg->text, arg->text_size);
		} else if (arg->value >= -MAX_EXACT_IN_JSON && arg->value <= MAX_EXACT_IN_JSON) {
			json_i64(out, NULL, arg->value);
		} else {
			json_key(out, NULL);
			out_printf(out, "\"%" PRId64 "\"", arg->value);
		}
	}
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
