// SPDX-License-Identifier: MIT
/*
 *	trigger    = KIND ":" NAME [ "(" [ either ] ")" ]
 *	either     = both { "||" both }
 *	both       = term { "&&" term }
 *	term       = "!" term | "(" either ")" | operand OPERATOR operand
 */
#include <arpa/inet.h>

#include "language.h"

#define SPACE " \t\r\n"
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define MAX_DEPTH 32
#define MAX_ERRNO 256
#define IPV4_PREFIX 96
#define IPV6_BITS 128

struct parser {
	struct trigger *trigger;
	/* Of a stop; else NULL. */
	const struct trigger *start;
	const char *at;
	/* The free part of the trigger's ->strings. */
	char *strings;
	unsigned int depth;
	struct trigger_error *error;
};

static const char *const kinds[] = { "span", "func", "kfunc", "syscall", "lib", "usdt" };
static const char *const fields[] = {
	"arg0", "arg1", "arg2", "arg3", "arg4", "arg5", "ret", "fd", "path", "host", "port",
};

static const char *const types[] = { "a number", "a string", "an address" };

/* Longer ones come before those that they begin with. */
static const struct {
	const char *text;
	enum trigger_op op;
} operators[] = {
	{ "==", OP_EQ }, { "!=", OP_NE }, { "<=", OP_LE }, { ">=", OP_GE }, { "<", OP_LT },
	{ ">", OP_GT }, { "~", OP_EQ }, { "!~", OP_NE }, { "&", OP_BITS },
};

static PM_PRINTF(3, 4) void word_error(struct parser *parser, const char *at, const char *format,
				       ...)
{
	va_list args;

	parser->error->at = at - parser->trigger->text;
	va_start(args, format);
	vsnprintf(parser->error->text, sizeof(parser->error->text), format, args);
	va_end(args);
}

#define fail(parser, at, ...) (word_error(parser, at, __VA_ARGS__), -EINVAL)

static const char *skip_space(struct parser *parser)
{
	parser->at += strspn(parser->at, SPACE);
	return parser->at;
}

static bool take(struct parser *parser, const char *token)
{
	if (strncmp(skip_space(parser), token, strlen(token)))
		return false;
	parser->at += strlen(token);
	return true;
}

/* There is room: each piece of the text is kept once, and a node has two at most. */
static char *keep(struct parser *parser, const char *text, size_t length)
{
	char *kept = memcpy(parser->strings, text, length);

	kept[length] = '\0';
	parser->strings += length + 1;
	return kept;
}

/* Returns the index of @word, or -1 with its likes in @near. */
static int find_word(const char *word, const char *const *words, size_t nr, struct near_names *near)
{
	*near = (struct near_names){ .wanted = word };
	for (size_t i = 0; i < nr; i++) {
		if (!strcmp(word, words[i]))
			return (int)i;
		near_consider(near, words[i], strlen(words[i]));
	}
	return -1;
}

static bool read_number(const char *word, struct trigger_operand *operand)
{
	const char *digits = word + (*word == '-');
	uint64_t value = 0;
	char *end;

	if (isdigit((unsigned char)*digits)) {
		errno = 0;
		value = strtoull(digits, &end, 0);
		if (errno || *end || (digits != word && value > 1ULL << 63))
			return false;
	} else {
		while (++value < MAX_ERRNO && strcmp(digits, strerrorname_np((int)value) ?: "?"))
			;
		if (value == MAX_ERRNO || *digits != 'E')
			return false;
	}
	operand->type = TYPE_NUMBER;
	operand->number = (int64_t)(digits == word ? value : -value);
	return true;
}

static bool read_address(const char *word, struct trigger_operand *operand)
{
	size_t length = strcspn(word, "/");
	struct in6_addr address = { .s6_addr = { [10] = 0xff, [11] = 0xff } };
	unsigned long prefix = IPV6_BITS;
	char text[INET6_ADDRSTRLEN], *end;
	bool is_ipv4;

	if (length >= sizeof(text))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)length, word);
	is_ipv4 = inet_pton(AF_INET, text, &address.s6_addr[IPV4_PREFIX / 8]) == 1;
	if (!is_ipv4 && inet_pton(AF_INET6, text, &address) != 1)
		return false;
	if (word[length]) {
		prefix = pm_add(strtoul(word + length + 1, &end, 10), is_ipv4 ? IPV4_PREFIX : 0);
		if (!isdigit((unsigned char)word[length + 1]) || *end || prefix > IPV6_BITS)
			return false;
	}
	*operand = (struct trigger_operand){ .type = TYPE_ADDRESS, .prefix = prefix };
	operand->address = address;
	return true;
}

static int read_field(struct parser *parser, const char *at, const char *word,
		      struct trigger_operand *operand)
{
	bool of_start = !strncmp(word, "start.", strlen("start."));
	const struct trigger *owner = of_start ? parser->start : parser->trigger;
	const char *name = of_start ? word + strlen("start.") : word;
	struct near_names near;
	int field = find_word(name, fields, NR_FIELDS, &near);

	if (field < 0)
		return fail(parser, at, "'%.60s' is not a field, a number, an address or a quoted string%s",
			    word, NEAR_WORDS(&near));
	if (!owner)
		return fail(parser, at, "only a --stop can refer to its start");
	if (!owner->shape || !(call_shape_fields(owner->shape) & BIT(field)))
		return fail(parser, at, "%s:%.60s has no %s", kinds[owner->kind], owner->name,
			    name);
	*(of_start ? &parser->trigger->start_fields : &parser->trigger->fields) |= BIT(field);
	operand->source = of_start ? FROM_START : FROM_CALL;
	operand->field = field;
	operand->type = field == FIELD_PATH ? TYPE_STRING :
			field == FIELD_HOST ? TYPE_ADDRESS : TYPE_NUMBER;
	return 0;
}

/* Backslashes stay in it, for the glob. */
static int parse_string(struct parser *parser, struct trigger_operand *operand)
{
	const char *open = parser->at, *at;

	for (at = open + 1; *at != *open; at++) {
		at += *at == '\\';
		if (iscntrl((unsigned char)*at))
			return fail(parser, open, "this string has no closing %c", *open);
	}
	operand->type = TYPE_STRING;
	operand->string = keep(parser, open + 1, at - open - 1);
	parser->at = at + 1;
	return 0;
}

static int parse_operand(struct parser *parser, struct trigger_operand *operand)
{
	const char *at = skip_space(parser), *word;
	size_t length = strcspn(at, SPACE "()=!<>~&|'\",");

	if (*at == '"' || *at == '\'')
		return parse_string(parser, operand);
	if (!length)
		return fail(parser, at, "expected a field or a value");
	parser->at += length;
	word = keep(parser, at, length);
	if (read_number(word, operand) || read_address(word, operand))
		return 0;
	if (!strchr("/*.", *word))
		return read_field(parser, at, word, operand);
	operand->type = TYPE_STRING;
	operand->string = word;
	return 0;
}

static int new_node(struct parser *parser, enum trigger_op op, struct trigger_node **node)
{
	struct trigger *trigger = parser->trigger;

	if (trigger->nr_nodes == TRIGGER_MAX_NODES)
		return fail(parser, parser->at, "more than %d operators", TRIGGER_MAX_NODES);
	*node = &trigger->nodes[trigger->nr_nodes++];
	(*node)->op = op;
	return 0;
}

static int parse_operator(struct parser *parser, enum trigger_op *op)
{
	for (size_t i = 0; strncmp(parser->at, "&&", 2) && i < ARRAY_SIZE(operators); i++) {
		if (take(parser, operators[i].text)) {
			*op = operators[i].op;
			return 0;
		}
	}
	return fail(parser, parser->at, "expected ==, !=, <, <=, >, >=, ~, !~ or &");
}

static int check_types(struct parser *parser, struct trigger_node *node, const char *op_at,
		       const char *right_at)
{
	struct trigger_operand *sides = node->operands;

	for (int i = 0; i < 2; i++)
		if (sides[i].source == FROM_LITERAL && sides[i].type == TYPE_STRING &&
		    sides[!i].type == TYPE_ADDRESS)
			read_address(sides[i].string, &sides[i]);
	if (sides[0].type != sides[1].type)
		return fail(parser, right_at, "expected %s, not %s", types[sides[0].type],
			    types[sides[1].type]);
	if (sides[0].type != TYPE_NUMBER && node->op != OP_EQ && node->op != OP_NE)
		return fail(parser, op_at, "%s takes only == and !=", types[sides[0].type]);
	if (sides[0].source == FROM_LITERAL && sides[1].source == FROM_LITERAL)
		return fail(parser, op_at, "neither side is a field");
	return 0;
}

static int parse_comparison(struct parser *parser, const struct trigger_node **result)
{
	struct trigger_node *node = NULL;
	const char *op_at, *right_at;
	int err = new_node(parser, OP_EQ, &node) ?: parse_operand(parser, &node->operands[0]);

	op_at = skip_space(parser);
	err = err ?: parse_operator(parser, &node->op);
	right_at = skip_space(parser);
	*result = node;
	return err ?: parse_operand(parser, &node->operands[1]) ?:
	       check_types(parser, node, op_at, right_at);
}

static int parse_chain(struct parser *parser, enum trigger_op op,
		       const struct trigger_node **result);

static int parse_group(struct parser *parser, const struct trigger_node **result)
{
	int err = parse_chain(parser, OP_OR, result);

	return err || take(parser, ")") ? err : fail(parser, parser->at, "expected &&, || or )");
}

static int parse_term(struct parser *parser, const struct trigger_node **result)
{
	struct trigger_node *node = NULL;
	int err;

	if (++parser->depth > MAX_DEPTH)
		return fail(parser, parser->at, "nested more than %d deep", MAX_DEPTH);
	if (take(parser, "!")) {
		err = new_node(parser, OP_NOT, &node) ?: parse_term(parser, &node->children[0]);
		*result = node;
	} else {
		err = (take(parser, "(") ? parse_group : parse_comparison)(parser, result);
	}
	parser->depth--;
	return err;
}

static int parse_link(struct parser *parser, enum trigger_op op, const struct trigger_node **result)
{
	return op == OP_OR ? parse_chain(parser, OP_AND, result) : parse_term(parser, result);
}

static int parse_chain(struct parser *parser, enum trigger_op op,
		       const struct trigger_node **result)
{
	int err = parse_link(parser, op, result);

	while (!err && take(parser, op == OP_OR ? "||" : "&&")) {
		struct trigger_node *node;

		err = new_node(parser, op, &node);
		if (err)
			break;
		node->children[0] = *result;
		*result = node;
		err = parse_link(parser, op, &node->children[1]);
	}
	return err;
}

static int parse_call(struct parser *parser)
{
	struct trigger *trigger = parser->trigger;
	size_t length = strspn(skip_space(parser), NAME_LETTERS);
	int err = 0;

	if (!length)
		return fail(parser, parser->at, "expected the name of a call");
	trigger->name = keep(parser, parser->at, length);
	trigger->shape = call_shape_of(trigger->name);
	parser->at += length;
	if (take(parser, "(") && !take(parser, ")"))
		err = parse_group(parser, &trigger->condition);
	if (!err && *skip_space(parser))
		return fail(parser, parser->at, "expected the trigger's end, or a condition in ( )");
	return err;
}

/* The colon after FILE is a single one, and outside the brackets of a C++ name. */
static void split_off_file(struct trigger *trigger, char *name)
{
	for (char *at = name; *at && !strchr("(<[", *at); at++) {
		if (at[0] == ':' && at[1] == ':') {
			at++;
		} else if (at[0] == ':') {
			*at = '\0';
			trigger->file = name;
			trigger->name = at + 1;
			return;
		}
	}
}

static int parse_name(struct parser *parser)
{
	struct trigger *trigger = parser->trigger;
	bool is_exact = trigger->kind == TRIGGER_SPAN;
	const char *at = is_exact ? parser->at : skip_space(parser);
	size_t length = strlen(at), good = strspn(at, NAME_LETTERS ".");
	char *name;

	while (!is_exact && length && strchr(SPACE, at[length - 1]))
		length--;
	for (size_t i = 0; i < length; i++)
		if (iscntrl((unsigned char)at[i]))
			return fail(parser, at + i, "a name cannot hold control characters");
	if (trigger->kind == TRIGGER_KFUNC && good < length)
		return fail(parser, at + good, "kfunc: takes a symbol and nothing else");
	name = keep(parser, at, length);
	trigger->name = name;
	if (trigger->kind == TRIGGER_USDT && !strchr(name, ':'))
		return fail(parser, at + length, "expected PROVIDER:NAME");
	if (trigger->kind == TRIGGER_USDT && trigger->role == TRIGGER_DURING)
		return fail(parser, at, "a USDT probe is one instant; give it to --start, and another to --stop");
	if (trigger->kind == TRIGGER_FUNC ||
	    (trigger->kind == TRIGGER_USDT && strchr(name, ':') != strrchr(name, ':')))
		split_off_file(trigger, name);
	if (trigger->file && !*trigger->file)
		return fail(parser, at, "expected the name of a file");
	return *trigger->name ? 0 : fail(parser, at + length, "expected a name");
}

static int parse_trigger(struct parser *parser)
{
	const char *at = skip_space(parser);
	size_t length = strspn(at, NAME_LETTERS);
	struct near_names near;
	int kind;

	if (strlen(parser->trigger->text) >= TRIGGER_MAX_TEXT)
		return fail(parser, at, "longer than %d bytes", TRIGGER_MAX_TEXT - 1);
	kind = find_word(keep(parser, at, length), kinds, TRIGGER_NR_KINDS, &near);
	if (kind < 0 || at[length] != ':')
		return fail(parser, at, "expected func:, usdt:, span:, kfunc:, syscall: or lib:%s",
			    kind < 0 ? NEAR_WORDS(&near) : "");
	parser->trigger->kind = kind;
	parser->at += length + 1;
	return kind == TRIGGER_SYSCALL || kind == TRIGGER_LIB ? parse_call(parser) :
	       parse_name(parser);
}

int trigger_add(struct trigger_list *list, enum trigger_role role, const char *text,
		struct trigger_error *error)
{
	struct trigger *trigger = &list->at[list->nr];
	bool wants_stop = list->nr && trigger[-1].role == TRIGGER_START;
	struct parser parser = { .trigger = trigger, .at = text, .error = error };
	int err;

	if (list->nr == TRIGGER_MAX) {
		error->at = 0;
		snprintf(error->text, sizeof(error->text), "more than %d triggers", TRIGGER_MAX);
		return -EINVAL;
	}
	*trigger = (struct trigger){ .role = role, .text = text };
	if (wants_stop != (role == TRIGGER_STOP))
		return fail(&parser, text, "each --start must be followed by its --stop");
	parser.start = wants_stop ? trigger - 1 : NULL;
	parser.strings = trigger->strings;
	err = parse_trigger(&parser);
	if (err)
		return err;
	if (wants_stop)
		trigger[-1].fields |= trigger->start_fields;
	list->of_kind[trigger->kind] |= BIT(list->nr++);
	return 0;
}
