/* SPDX-License-Identifier: MIT */
/*
 * The LTTng-UST provider. Its macros read this file several times.
 */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER perfmark_bench
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "tracepoints.h"

#if !defined(BENCH_TRACEPOINTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_TRACEPOINTS_H

#include <lttng/tracepoint.h>
#include <stdint.h>

LTTNG_UST_TRACEPOINT_EVENT(perfmark_bench, begin, LTTNG_UST_TP_ARGS(const char *, name),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_string(name, name)))

LTTNG_UST_TRACEPOINT_EVENT(perfmark_bench, end, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())

LTTNG_UST_TRACEPOINT_EVENT(perfmark_bench, payload, LTTNG_UST_TP_ARGS(const uint64_t *, words),
			   LTTNG_UST_TP_FIELDS(lttng_ust_field_array(uint64_t, data, words, 4)))

#endif /* BENCH_TRACEPOINTS_H */

#include <lttng/tracepoint-event.h>
