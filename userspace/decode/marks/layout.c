// SPDX-License-Identifier: MIT
#include <perfmark/types.h>

#include "layout.h"

#define MAX_FIELDS 256
#define MAX_TEXT 8192
/* Beyond these, records are shown as bytes. */
#define MAX_BYTES (16 << 20)
#define MAX_IN_TABLES (1 << 18)
#define SPACES " \t\r\n"

struct layout {
	struct pm_dict_entry entry;
	uint32_t type;
	const char *name;
	/* A payload need not have the padding at the end of its struct. */
	size_t least_size;
	size_t most_size;
	size_t nr_fields;
	/* After them comes a copy of the text, cut into the names. */
	struct member {
		struct perfmark_field field;
		size_t offset;
		size_t length;
	} members[];
};

/* Takes a decimal number after @before, if that comes next. Too large a one stays there. */
static size_t take_number(char **at, const char *before, size_t otherwise)
{
	size_t length = strlen(before), digits;

	if (strncmp(*at, before, length))
		return otherwise;
	digits = strspn(*at + length, "0123456789");
	return digits && digits <= 5 ? strtoul(*at + length, at, 10) : otherwise;
}

/* @at is such as "u16[4]@8". Without an offset it follows @end, aligned as in C. */
static bool parse_member(struct member *member, char *at, size_t end)
{
	struct perfmark_field *field = &member->field;
	bool is_char = !strncmp(at, "char", 4);
	size_t bits = 8;

	if (is_char) {
		field->kind = PERFMARK_FIELD_STRING;
		at += 4;
	} else if (*at && strchr("isuf", *at)) {
		field->kind = *at == 'f' ? PERFMARK_FIELD_FLOAT :
			      *at == 'u' ? PERFMARK_FIELD_UINT : PERFMARK_FIELD_INT;
		at++;
		bits = take_number(&at, "", 0);
	} else {
		return false;
	}
	if (bits != 32 && bits != 64 && (field->kind == PERFMARK_FIELD_FLOAT || (bits != 8 && bits != 16)))
		return false;
	field->size = bits / 8;
	field->is_array = !is_char && *at == '[';
	member->length = *at == '[' ? take_number(&at, "[", 0) : 1;
	if (!member->length || ((field->is_array || (is_char && at[-1] != 'r')) && *at++ != ']'))
		return false;
	member->offset = take_number(&at, "@", end + -end % field->size);
	return !*at;
}

static int parse_fields(struct layout *layout, char *rest, struct pm_error *error)
{
	size_t end = 0, alignment = 1, nr_values = 0;

	for (char *word; (word = strtok_r(NULL, SPACES, &rest));) {
		struct member *member = &layout->members[layout->nr_fields];
		char *colon = strrchr(word, ':'), *after = word;

		layout->most_size = take_number(&after, "size=", layout->most_size);
		if (!*after)
			continue;
		if (!colon || colon == word || !parse_member(member, colon + 1, end))
			return pm_fail(error, -EINVAL,
				       "'%.64s' is no field; write NAME:TYPE, with a type such as u8, i64, f32, char[16] or u16[4]",
				       word);
		*colon = '\0';
		member->field.name = word;
		for (const struct member *other = layout->members; other < member; other++)
			if (!strcmp(other->field.name, word))
				return pm_fail(error, -EINVAL, "two fields are called '%.64s'", word);
		if (layout->nr_fields++)
			member[-1].field.next = &member->field;
		end = member->offset + member->length * member->field.size;
		alignment = pm_max(alignment, member->field.size);
		layout->least_size = pm_max(layout->least_size, end);
		nr_values += member->length;
	}
	layout->most_size = layout->most_size ?: layout->least_size + -layout->least_size % alignment;
	if (!layout->nr_fields)
		return pm_fail(error, -EINVAL, "it has no fields");
	if (layout->least_size > pm_min(layout->most_size, PERFMARK_MAX_PAYLOAD) ||
	    nr_values > PERFMARK_MAX_PAYLOAD)
		return pm_fail(error, -EINVAL, "its fields do not fit in its size, or in a payload");
	return 0;
}

static int parse(struct layout *layout, char *text, struct pm_error *error)
{
	char *rest;
	unsigned long long type = strtoull(text, &rest, 0);

	rest += strspn(rest, SPACES);
	if (*rest != '=' || type < PERFMARK_TYPE_APPLICATION || type > UINT32_MAX)
		return pm_fail(error, -EINVAL,
			       "it must begin with a type from 256 to 0xffffffff and '=', as in '0x5a170001=io lba:u64 op:u8'");
	layout->type = (uint32_t)type;
	layout->name = strtok_r(rest + 1, SPACES, &rest);
	/* A name may have several words. */
	while (layout->name && strcspn(rest, ":=") > strcspn(rest, SPACES) && rest[strcspn(rest, SPACES)]) {
		rest[-1] = ' ';
		strtok_r(NULL, SPACES, &rest);
	}
	if (!layout->name || strpbrk(layout->name, ":") != strstr(layout->name, "::"))
		return pm_fail(error, -EINVAL, "a name must follow the '='");
	return parse_fields(layout, rest, error);
}

static int intern(struct pm_layouts *layouts, const char *text, size_t size, struct layout **result,
		  struct pm_error *error)
{
	size_t nr_fields = 1, room;
	int err;

	*result = pm_dict_get(&layouts->by_text, 0, text, size);
	if (*result)
		return 0;
	for (size_t i = 0; i < size; i++)
		nr_fields += text[i] == ':';
	if (size > MAX_TEXT || nr_fields > MAX_FIELDS + 1 || layouts->by_text.bytes > MAX_BYTES)
		return pm_fail(error, -E2BIG, "a layout may have %d bytes and %d fields", MAX_TEXT,
			       MAX_FIELDS);
	room = sizeof(**result) + nr_fields * sizeof(struct member);
	*result = pm_dict_add(&layouts->by_text, 0, text, size, room + size + 1);
	if (!*result)
		return -ENOMEM;
	err = parse(*result, memcpy((char *)*result + room, text, size), error);
	if (err)
		pm_dict_remove(&layouts->by_text, *result);
	return err;
}

static int put(struct pm_layouts *layouts, int32_t pid, struct layout *layout, bool yields)
{
	struct pm_table *own = pm_table_get(&layouts->by_pid, (uint32_t)pid);
	bool is_new = !own || !pm_table_get(own, layout->type);

	if (is_new ? layouts->nr_in_tables == MAX_IN_TABLES : yields)
		return 0;
	layouts->nr_in_tables += is_new;
	own = own ?: pm_table_add(&layouts->by_pid, (uint32_t)pid, sizeof(*own));
	return own ? pm_table_put(own, layout->type, layout) : -ENOMEM;
}

int pm_layouts_add(struct pm_layouts *layouts, int32_t pid, const char *text, size_t size,
		   bool yields, struct pm_error *error)
{
	struct layout *layout;
	int err = intern(layouts, text, size ? strnlen(text, size) : 0, &layout, error);

	return err ?: put(layouts, pid, layout, yields);
}

static void free_table(void *table)
{
	pm_table_clear(table, NULL);
	free(table);
}

int pm_layouts_inherit(struct pm_layouts *layouts, int32_t pid, int32_t parent)
{
	struct pm_table *old = pid > 0 ? pm_table_remove(&layouts->by_pid, (uint32_t)pid) : NULL;
	const struct pm_table *given = parent ? pm_table_get(&layouts->by_pid, (uint32_t)parent) : NULL;
	struct layout *layout;
	size_t position = 0;
	int err = 0;

	if (old) {
		layouts->nr_in_tables -= old->count;
		free_table(old);
	}
	while (!err && given && pid > 0 && (layout = pm_table_next(given, &position)))
		err = put(layouts, pid, layout, false);
	return err;
}

void pm_layouts_clear(struct pm_layouts *layouts, bool all)
{
	struct pm_table *given = all ? NULL : pm_table_remove(&layouts->by_pid, (uint32_t)PM_ANY_PROCESS);

	pm_table_clear(&layouts->by_pid, free_table);
	layouts->nr_in_tables = given ? given->count : 0;
	if (given && pm_table_put(&layouts->by_pid, (uint32_t)PM_ANY_PROCESS, given))
		free_table(given);
	if (all)
		pm_dict_clear(&layouts->by_text, NULL);
}

static union perfmark_value read_value(const struct perfmark_field *field, const char *from)
{
	union { uint8_t u8; uint16_t u16; uint32_t u32; uint64_t u64; float f32; } raw = {};
	unsigned int unused_bits = 64 - 8 * field->size;
	union perfmark_value value;

	memcpy(&raw, from, field->size);
	value.u = field->size == 1 ? raw.u8 : field->size == 2 ? raw.u16 :
		  field->size == 4 ? raw.u32 : raw.u64;
	if (field->kind == PERFMARK_FIELD_INT)
		value.i = (int64_t)(value.u << unused_bits) >> unused_bits;
	else if (field->kind == PERFMARK_FIELD_FLOAT && field->size == sizeof(float))
		value.f = raw.f32;
	return value;
}

static void read_fields(struct layout *layout, const char *data, union perfmark_value *values)
{
	for (struct member *member = layout->members; member < layout->members + layout->nr_fields;
	     member++) {
		struct perfmark_field *field = &member->field;

		if (field->kind == PERFMARK_FIELD_STRING) {
			field->text = data + member->offset;
			field->count = strnlen(field->text, member->length);
			continue;
		}
		field->values = values;
		for (field->count = 0; field->count < member->length; field->count++)
			*values++ = read_value(field, data + member->offset + field->count * field->size);
	}
}

static struct layout *find(const struct pm_layouts *layouts, int32_t pid, uint32_t type)
{
	const struct pm_table *own = pm_table_get(&layouts->by_pid, (uint32_t)pid);

	return own ? pm_table_get(own, type) : NULL;
}

int pm_layouts_take(struct pm_layouts *layouts, struct perfmark_mark *mark)
{
	struct layout *layout;
	struct pm_error error;
	int err;

	if (mark->kind == PERFMARK_KIND_LAYOUT) {
		err = mark->flags & PERFMARK_IS_TRUNCATED ? -EINVAL :
		      pm_layouts_add(layouts, mark->pid, mark->text, mark->text_size, false, &error);
		mark->flags |= err ? PERFMARK_IS_MALFORMED : 0;
		return err == -ENOMEM ? err : 0;
	}
	/* A parser of the reader's own comes first. */
	if (!layouts->nr_in_tables || mark->kind != PERFMARK_KIND_DATA || mark->name ||
	    mark->flags & PERFMARK_IS_MALFORMED)
		return 0;
	layout = find(layouts, mark->pid, mark->type) ?: find(layouts, PM_ANY_PROCESS, mark->type);
	if (!layout)
		return 0;
	mark->name = layout->name;
	mark->name_size = strlen(layout->name);
	if (mark->size < layout->least_size || mark->original_size > layout->most_size) {
		mark->flags |= PERFMARK_IS_MALFORMED;
		return 0;
	}
	read_fields(layout, mark->data, layouts->values);
	mark->kind = PERFMARK_KIND_RECORD;
	mark->fields = &layout->members->field;
	return 0;
}
