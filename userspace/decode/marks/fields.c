// SPDX-License-Identifier: MIT
/* The values of a record's fields, as text and as JSON. */
#include <float.h>
#include <math.h>

#include "layout.h"

void pm_print_real(struct out *out, double value, size_t size, bool json)
{
	bool is_single = size == sizeof(float);
	int digits = is_single ? FLT_DIG : DBL_DIG;
	char text[32];

	do {
		snprintf(text, sizeof(text), "%.*g", digits++, value);
	} while (isfinite(value) && (is_single ? strtof(text, NULL) : strtod(text, NULL)) != value &&
		 digits <= DBL_DECIMAL_DIG);
	out_printf(out, json && !isfinite(value) ? "\"%s\"" : "%s", text);
}

static void print_numbers(struct out *out, const struct perfmark_field *field, bool json)
{
	out_str(out, field->is_array ? "[" : "");
	for (size_t i = 0; i < field->count; i++) {
		out_str(out, i ? "," : "");
		if (field->kind == PERFMARK_FIELD_FLOAT)
			pm_print_real(out, field->values[i].f, field->size, json);
		else if (field->kind == PERFMARK_FIELD_INT)
			out_i64(out, field->values[i].i);
		else
			out_u64(out, field->values[i].u);
	}
	out_str(out, field->is_array ? "]" : "");
}

void pm_field_print(struct out *out, const struct perfmark_field *field)
{
	if (field->text)
		out_text(out, field->text, field->count);
	else
		print_numbers(out, field, false);
}

void pm_field_json(struct out *out, const struct perfmark_field *field)
{
	json_text_key(out, field->name, strlen(field->name));
	if (field->text) {
		json_text(out, NULL, field->text, field->count);
		return;
	}
	json_key(out, NULL);
	print_numbers(out, field, true);
}
