/* SPDX-License-Identifier: GPL-2.0 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM perfmark

#if !defined(PERFMARK_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PERFMARK_TRACE_H

#include <linux/tracepoint.h>

/* The fields are ABI, and leave no holes; <linux/perfmark_record.h> describes them. */
TRACE_EVENT_FN(mark,

	TP_PROTO(const struct perfmark_record *record, u32 text_size, u32 data_size),

	TP_ARGS(record, text_size, data_size),

	TP_STRUCT__entry(
		__field(u64, raw_ns)
		__field(u64, sched_ns)
		__field(u64, seq)
		__field(u64, weight)
		__field(u64, sent_raw_ns)
		__field(u32, width_ns)
		__field(u32, ns_pid)
		__field(u32, ns_tid)
		__field(u32, pidns)
		__field(u32, sender_pid)
		__field(u32, sender_tid)
		__field(u32, type)
		__field(u32, size)
		__field(u32, source)
		__field(u32, truncated)
		__dynamic_array(char, text, text_size)
		__dynamic_array(u8, data, data_size)
	),

	TP_fast_assign(
		char *text = __get_dynamic_array(text);

		__entry->raw_ns = record->stamp.raw_ns;
		__entry->sched_ns = record->stamp.sched_ns;
		__entry->width_ns = record->stamp.width_ns;
		__entry->seq = record->seq;
		__entry->weight = record->weighted ? record->weight : 1;
		__entry->type = record->type;
		__entry->size = record->size;
		__entry->source = record->source;
		__entry->truncated = record->size > PERFMARK_MAX_TRACEPOINT_PAYLOAD;
		perfmark_own_ids(&__entry->ns_pid, &__entry->ns_tid, &__entry->pidns);
		__entry->sent_raw_ns = 0;
		__entry->sender_pid = 0;
		__entry->sender_tid = 0;
		if (record->postmark) {
			__entry->sent_raw_ns = record->postmark->raw_ns;
			perfmark_ids_in(&record->postmark->ids, &init_pid_ns,
					&__entry->sender_pid, &__entry->sender_tid);
		}
		memcpy(text, record->data, text_size - 1);
		text[text_size - 1] = '\0';
		memcpy(__get_dynamic_array(data), record->data, data_size);
	),

	TP_printk("type=%u size=%u %s%s%s", __entry->type, __entry->size, __get_str(text),
		  __print_hex_str(__get_dynamic_array(data), __get_dynamic_array_len(data)),
		  __entry->truncated ? " [truncated]" : ""),

	perfmark_tracepoint_enable, perfmark_tracepoint_disable
);

#endif /* PERFMARK_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
