/* SPDX-License-Identifier: MIT */
/* The JSON that formats and commands have in common. */
#ifndef PERFMARK_JSON_H
#define PERFMARK_JSON_H

#include <perfmark/correlator.h>

#include "analysis/spans.h"
#include "base/out.h"

/* A span's arguments as an object's members, in which a number beyond 2^53 is a string. */
void json_span_args(struct out *out, const struct pm_span_arg *args);
/* "error_ns", and the keys for its flags. */
void json_doubts(struct out *out, const struct perfmark_instant *instant);

#endif
