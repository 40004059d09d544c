/* SPDX-License-Identifier: MIT */
/* The JSON that formats and commands have in common. */
#ifndef PERFMARK_JSON_H
#define PERFMARK_JSON_H

#include <perfmark/correlator.h>

#include "analysis/spans.h"
#include "base/out.h"

/*
 * A span's arguments as an object's members, in which a number beyond 2^53 is a string. The key
 * @reserved, which is short or NULL, is written with a space behind it.
 */
void json_span_args(struct out *out, const struct pm_span_arg *args, const char *reserved);

static inline void json_number(struct out *out, const char *key, const char *digits)
{
	json_key(out, key);
	out_str(out, digits);
}

/* What was not measured is null, never 0. */
void json_known(struct out *out, const char *key, bool is_known, uint64_t value);
/* "error_ns", and the keys for its flags. */
void json_doubts(struct out *out, const struct perfmark_instant *instant);

#endif
