// SPDX-License-Identifier: MIT
/* A row for each span, as it ends. The heading comes first, so a pass before finds the columns. */
#include "export.h"

static const char own_columns[] =
	"span,start_ns,duration_ns,pid,tid,parent,comm,serial,parent_serial,cut_off,self_ns,running_ns,runnable_ns,blocked_ns,queued_ns";

/* These are the tags of the other columns. */
enum { COUNT, ARGUMENT };

struct column {
	struct pm_dict_entry entry;
	size_t index;
	/* Of the span at hand, if ->is_set. */
	struct pm_span_arg value;
	bool is_set;
};

static struct table {
	struct pm_dict columns;
	/* NULL in the first pass. */
	struct column **order;
} table;

static int set_cell(struct pm_export *export, int tag, const struct pm_span_arg *arg)
{
	struct column *column = pm_dict_get(&table.columns, tag, arg->key, arg->key_size);

	if (column && !column->is_set && table.order) {
		column->value = *arg;
		column->is_set = true;
	}
	if (column || table.order)
		return 0;
	if (table.columns.count == PM_CSV_MAX_COLUMNS) {
		export->has_too_many_columns = true;
		return 0;
	}
	column = pm_dict_add(&table.columns, tag, arg->key, arg->key_size, sizeof(*column));
	if (column)
		column->index = table.columns.count;
	return column ? 0 : -ENOMEM;
}

/* It has the arguments that --where finds: its own, and those of the spans around it. */
static int set_cells(struct pm_export *export, const struct pm_span *span)
{
	const struct pm_spans *spans = &export->pass.spans;
	bool is_nested = !(span->flags & (PM_SPAN_ASYNC | PM_SPAN_BETWEEN));
	bool has_counts = span->counts && !(span->flags & (PM_SPAN_MIGRATED | PM_SPAN_CUT_OFF));
	int err = 0;

	for (const struct pm_span *each = span; each;
	     each = is_nested ? pm_thread_next_span(span->thread, each) : NULL)
		for (const struct pm_span_arg *arg = each->args; arg && !err; arg = arg->next)
			if (!pm_key_is_count(arg->key, arg->key_size))
				err = set_cell(export, ARGUMENT, arg);
	for (size_t i = 0; has_counts && i < spans->nr_counters && !err; i++)
		err = set_cell(export, COUNT, &(struct pm_span_arg){
			.key = spans->counters[i]->name, .key_size = strlen(spans->counters[i]->name),
			.value = span->counts[i] });
	if (err || !pm_span_has_id(span))
		return err;
	return set_cell(export, ARGUMENT,
			&(struct pm_span_arg){ .key = "id", .key_size = 2, .value = span->id });
}

static void put_number(struct out *out, bool is_known, uint64_t number)
{
	out_char(out, ',');
	if (is_known)
		out_u64(out, number);
}

static void put_text(struct out *out, const char *text, size_t size)
{
	out_char(out, ',');
	if (text)
		csv_text(out, text, size);
}

static void put_row(struct pm_export *export, const struct pm_span *span)
{
	const struct pm_recording *recording = export->pass.recording;
	const char *host = pm_recording_host(recording);
	const struct pm_span *outer = pm_span_outer(span);
	bool is_whole = !(span->flags & PM_SPAN_CUT_OFF);
	bool is_split = is_whole && pm_span_has_split(span);
	struct out *out = export->out;
	size_t size;
	const char *name = pm_span_name(span, &size);

	csv_text(out, name, size);
	put_number(out, !(span->flags & PM_SPAN_NO_BEGIN), span->begin_time);
	put_number(out, is_whole, span->duration_ns);
	put_number(out, span->pid >= 0, span->pid);
	put_number(out, span->tid >= 0, span->tid);
	put_text(out, outer ? outer->name : NULL, outer ? outer->name_size : 0);
	put_text(out, span->comm, strlen(span->comm));
	put_number(out, true, span->serial);
	put_number(out, outer, outer ? outer->serial : 0);
	put_number(out, true, !is_whole);
	put_number(out, is_whole, pm_sub(span->duration_ns, span->children_ns));
	put_number(out, is_split && recording->has_sleeps, span->split.running_ns);
	put_number(out, is_split && recording->has_sleeps, span->split.runnable_ns);
	put_number(out, is_split && recording->has_sleeps, span->split.blocked_ns);
	put_number(out, is_split, span->split.queued_ns);
	if (pm_recording_has_others(recording)) {
		put_text(out, host, host ? strlen(host) : 0);
		put_text(out, recording->path, strlen(recording->path));
	}
	for (struct column **column = table.order; *column; (*column++)->is_set = false) {
		const struct pm_span_arg *value = &(*column)->value;
		char room[PM_NUMBER_SIZE];

		put_text(out, (*column)->is_set ? value->text : NULL, value->text_size);
		if ((*column)->is_set && !value->text)
			out_str(out, pm_number_text(value->value, room));
	}
	out_char(out, '\n');
}

static int take_span(void *context, struct pm_span *span)
{
	struct pm_export *export = context;
	bool is_wanted = export->selector.invert ? !pm_span_is_in_chosen(span) :
			 span->flags & PM_SPAN_CHOSEN || !export->pass.spans.chosen;
	int err;

	if (!is_wanted || span->flags & PM_SPAN_TAIL)
		return 0;
	err = set_cells(export, span);
	if (table.order)
		put_row(export, span);
	return err ?: export->out->error;
}

/* Databases do not tell upper from lower case in the names of columns. */
static void put_heading(struct out *out, bool has_files)
{
	struct strbuf taken PM_FREE = {}, name PM_FREE = {};

	out_printf(out, "%s%s", own_columns, has_files ? ",host,file" : "");
	strbuf_addf(&taken, ",,%s,%s", own_columns, has_files ? "host,file," : "");
	for (struct column **column = table.order; *column; column++) {
		const struct pm_dict_entry *key = &(*column)->entry;
		bool is_taken;

		name.size = 0;
		strbuf_addf(&name, ",%s,", key->key);
		is_taken = strcasestr(strbuf_str(&taken), strbuf_str(&name));
		if (key->tag == COUNT)
			strbuf_addf(&taken, "%s,", key->key);
		name.size = 0;
		strbuf_addf(&name, "%s", is_taken ? "arg:" : "");
		strbuf_add(&name, key->key, key->key_size);
		put_text(out, name.at, name.size);
	}
	out_char(out, '\n');
}

static int by_index(const void *a, const void *b)
{
	const struct column *one = *(void *const *)a, *other = *(void *const *)b;

	return pm_compare(one->entry.tag, other->entry.tag) ?: pm_compare(one->index, other->index);
}

/* The first pass has no spans on tracks unless another came before it, and so may lack "track". */
static int write_table(struct pm_export *export)
{
	struct pm_consumer consumer = { .end = take_span, .context = export };
	int err;

	pm_pass_add(&export->pass, &consumer);
	err = pm_pass_run_all(&export->pass, "finding columns");
	pm_for_each_recording(each, export->pass.recording)
		if (!err && each->correlator && !export->pass.spans.chosen)
			err = set_cell(export, ARGUMENT,
				       &(struct pm_span_arg){ .key = "track", .key_size = 5 });
	table.order = err ? NULL : (void *)pm_dict_sorted(&table.columns, by_index);
	if (table.order) {
		put_heading(export->out, export->pass.recording->next);
		err = pm_pass_run_all(&export->pass, "writing");
	}
	err = err ?: table.order ? 0 : -ENOMEM;
	free(table.order);
	pm_dict_clear(&table.columns, NULL);
	table.order = NULL;
	return err;
}

const struct pm_format pm_csv_format = {
	.name = "csv",
	.table = write_table,
};
