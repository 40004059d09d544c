// SPDX-License-Identifier: MIT
/*
 * Only each field's name and place are needed. libtraceevent would also compile
 * the print formats, and is not written for hostile input.
 */
#include "tracing.h"

#define MAX_FIELDS 256
#define MAX_BYTES (16 << 20)

static const char magic[] = "\027\010\104tracing";

/* Copies out the next line, cut to @size. */
static void take_line(struct pm_bytes *text, char *line, size_t size)
{
	const uint8_t *end = memchr(text->at, '\n', text->left);
	size_t length = end ? (size_t)(end - text->at) : text->left;
	size_t kept = pm_min(length, size - 1);

	memcpy(line, text->at, kept);
	line[kept] = '\0';
	pm_take(text, length + !!end);
}

static uint64_t number_after(const char *line, const char *label)
{
	const char *at = strstr(line, label);

	return at ? strtoull(at + strlen(label), NULL, 10) : 0;
}

/* "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;" */
static bool parse_field(char *line, struct pm_field *field)
{
	char *end = strchr(line, ';'), *name;

	if (!end || strncmp(line, "\tfield:", strlen("\tfield:")))
		return false;
	*field = (struct pm_field){
		.offset = number_after(end, "offset:"),
		.size = number_after(end, "size:"),
		.is_signed = number_after(end, "signed:"),
		.is_relative = strstr(line, "__rel_loc"),
	};
	field->is_dynamic = field->is_relative || strstr(line, "__data_loc");
	*end = '\0';
	if (end[-1] == ']' && strchr(line, '['))
		*strrchr(line, '[') = '\0';
	name = strrchr(line, ' ');
	if (name)
		snprintf(field->name, sizeof(field->name), "%s", name + 1);
	return name;
}

static int add_format(struct pm_tracing *tracing, const char *system, struct pm_bytes text)
{
	struct pm_field fields[MAX_FIELDS];
	struct pm_tracepoint head = {}, *tracepoint;
	uint64_t id = 0;
	char line[256];
	size_t size;

	while (text.left && head.nr_fields < MAX_FIELDS) {
		take_line(&text, line, sizeof(line));
		if (!strncmp(line, "name: ", strlen("name: ")))
			snprintf(head.name, sizeof(head.name), "%.40s:%.80s", system,
				 line + strlen("name: "));
		else if (!strncmp(line, "ID: ", strlen("ID: ")))
			id = number_after(line, "ID: ");
		else if (parse_field(line, &fields[head.nr_fields]))
			head.nr_fields++;
	}
	/* Events point at the formats, so one is never replaced. */
	if (pm_tracing_find(tracing, id))
		return 0;
	size = sizeof(head) + head.nr_fields * sizeof(*fields);
	tracing->bytes += size;
	if (tracing->bytes > MAX_BYTES)
		return -EBADMSG;
	tracepoint = pm_table_add(&tracing->by_id, id, size);
	if (!tracepoint)
		return -ENOMEM;
	*tracepoint = head;
	memcpy(tracepoint->fields, fields, head.nr_fields * sizeof(*fields));
	return 0;
}

static struct pm_bytes take_file(struct pm_bytes *bytes)
{
	uint64_t size = pm_take_u64(bytes);
	const void *data = pm_take(bytes, size);

	return pm_bytes_of(data, data ? size : 0);
}

static int add_system(struct pm_tracing *tracing, const char *system, struct pm_bytes *bytes)
{
	int err = 0;

	for (uint32_t count = pm_take_u32(bytes); count && !err && !bytes->overrun; count--)
		err = add_format(tracing, system, take_file(bytes));
	return err;
}

int pm_tracing_parse(struct pm_tracing *tracing, struct pm_bytes *bytes)
{
	const void *start = pm_take(bytes, strlen(magic));
	int err;

	if (!start || memcmp(start, magic, strlen(magic)))
		return -EBADMSG;
	/* The version; byte order, size of a long and of a page; two layouts of ftrace's ring. */
	pm_take_string(bytes);
	pm_take(bytes, 1 + 1 + 4);
	for (int i = 0; i < 2; i++) {
		pm_take_string(bytes);
		take_file(bytes);
	}
	err = add_system(tracing, "ftrace", bytes);
	for (uint32_t count = pm_take_u32(bytes); count && !err && !bytes->overrun; count--)
		err = add_system(tracing, pm_take_string(bytes), bytes);
	return err;
}

const struct pm_tracepoint *pm_tracing_find(const struct pm_tracing *tracing, uint64_t id)
{
	return pm_table_get(&tracing->by_id, id);
}

void pm_tracing_clear(struct pm_tracing *tracing)
{
	pm_table_clear(&tracing->by_id, free);
	tracing->bytes = 0;
}

const struct pm_field *pm_tracepoint_field(const struct pm_tracepoint *tracepoint,
					   const char *name)
{
	for (size_t i = 0; i < tracepoint->nr_fields; i++)
		if (!strcmp(tracepoint->fields[i].name, name))
			return &tracepoint->fields[i];
	return NULL;
}

static struct pm_bytes slice(struct pm_bytes raw, size_t offset, size_t size)
{
	const void *data;

	pm_take(&raw, offset);
	data = pm_take(&raw, size);
	return raw.overrun ? raw : pm_bytes_of(data, size);
}

struct pm_bytes pm_field_bytes(const struct pm_field *field, struct pm_bytes raw)
{
	struct pm_bytes bytes;
	uint32_t place;

	if (!field)
		return (struct pm_bytes){ .overrun = true };
	bytes = slice(raw, field->offset, field->size);
	if (!field->is_dynamic)
		return bytes;
	place = pm_take_u32(&bytes);
	if (bytes.overrun)
		return bytes;
	return slice(raw, (place & 0xffff) + (field->is_relative ? field->offset + field->size : 0),
		     place >> 16);
}

bool pm_field_integer(const struct pm_field *field, struct pm_bytes raw, uint64_t *value)
{
	struct pm_bytes bytes = pm_field_bytes(field, raw);
	size_t size = bytes.left;
	uint64_t sign;

	*value = 0;
	if (!size || size > sizeof(*value))
		return false;
	memcpy((char *)value + (PM_IS_BIG_ENDIAN ? sizeof(*value) - size : 0), bytes.at, size);
	sign = (uint64_t)field->is_signed << (size * 8 - 1);
	*value = (*value ^ sign) - sign;
	return true;
}
