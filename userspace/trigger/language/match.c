// SPDX-License-Identifier: MIT
/* Does a call meet a trigger's condition? */
#include <fnmatch.h>

#include "language.h"

#define ALL_BITS 128

struct value {
	struct trigger_operand is;
	/* Of an fd that is a socket. */
	uint64_t socket;
};

/* False if @call lacks the field. */
static bool field_value(const struct trigger_call *call, enum trigger_field field,
			struct value *value)
{
	if (field > FIELD_RET && !(call->present & BIT(field)))
		return false;
	switch (field) {
	case FIELD_RET:
		value->is.number = call->ret;
		break;
	case FIELD_FD:
		value->is.number = call->fd;
		value->socket = call->socket;
		break;
	case FIELD_PATH:
		value->is.type = TYPE_STRING;
		value->is.string = call->path;
		break;
	case FIELD_HOST:
		value->is.type = TYPE_ADDRESS;
		value->is.address = call->host;
		value->is.prefix = ALL_BITS;
		break;
	case FIELD_PORT:
		value->is.number = call->port;
		break;
	default:
		value->is.number = call->args[field];
	}
	return true;
}

static bool strings_agree(const struct trigger_operand *a, const struct trigger_operand *b)
{
	return !strcmp(a->string, b->string) ||
	       (a->source == FROM_LITERAL && !fnmatch(a->string, b->string, 0)) ||
	       (b->source == FROM_LITERAL && !fnmatch(b->string, a->string, 0));
}

static bool addresses_agree(const struct trigger_operand *a, const struct trigger_operand *b)
{
	unsigned int bits = pm_min(a->prefix, b->prefix), bytes = bits / 8;
	const uint8_t *left = a->address.s6_addr, *right = b->address.s6_addr;

	return !memcmp(left, right, bytes) &&
	       (!(bits % 8) || !((left[bytes] ^ right[bytes]) >> (8 - bits % 8)));
}

/* A negative int may come in a register whose upper half is zero. */
static int64_t number_beside(const struct trigger_operand *operand,
			     const struct trigger_operand *other)
{
	bool is_int = operand->source != FROM_LITERAL && operand->field < FIELD_RET &&
		      !((uint64_t)operand->number >> 32) &&
		      other->source == FROM_LITERAL && other->number < 0;

	return is_int ? (int32_t)operand->number : operand->number;
}

static bool are_equal(const struct value *a, const struct value *b)
{
	if (a->is.type == TYPE_STRING)
		return strings_agree(&a->is, &b->is);
	if (a->is.type == TYPE_ADDRESS)
		return addresses_agree(&a->is, &b->is);
	/* A socket is the same under any number, and its number may come to mean another. */
	if (a->is.field == FIELD_FD && b->is.field == FIELD_FD && (a->socket || b->socket))
		return a->socket == b->socket;
	return number_beside(&a->is, &b->is) == number_beside(&b->is, &a->is);
}

static bool compare(enum trigger_op op, const struct value *a, const struct value *b)
{
	int64_t left, right;

	if (op == OP_EQ || op == OP_NE)
		return are_equal(a, b) == (op == OP_EQ);
	left = number_beside(&a->is, &b->is);
	right = number_beside(&b->is, &a->is);
	if (op == OP_BITS)
		return left & right;
	if (left == right)
		return op == OP_LE || op == OP_GE;
	return (left < right) == (op == OP_LT || op == OP_LE);
}

static bool holds(const struct trigger_node *node, const struct trigger_call *call,
		  const struct trigger_call *start)
{
	struct value values[2];

	if (node->op == OP_NOT)
		return !holds(node->children[0], call, start);
	if (node->op == OP_AND)
		return holds(node->children[0], call, start) &&
		       holds(node->children[1], call, start);
	if (node->op == OP_OR)
		return holds(node->children[0], call, start) ||
		       holds(node->children[1], call, start);
	for (int i = 0; i < 2; i++) {
		const struct trigger_operand *operand = &node->operands[i];

		values[i] = (struct value){ .is = *operand };
		if (operand->source != FROM_LITERAL &&
		    !field_value(operand->source == FROM_START ? start : call, operand->field,
				 &values[i]))
			return false;
	}
	return compare(node->op, &values[0], &values[1]);
}

bool trigger_matches(const struct trigger *trigger, const struct trigger_call *call,
		     const struct trigger_call *start)
{
	return !trigger->condition || holds(trigger->condition, call, start);
}

bool trigger_calls_differ(const struct trigger_call *a, const struct trigger_call *b,
			  uint32_t fields)
{
	for_each_bit(field, fields) {
		struct value left = { .is = { .source = FROM_CALL, .field = field } }, right = left;
		bool has_left = field_value(a, field, &left);

		if (has_left != field_value(b, field, &right) ||
		    (has_left && !are_equal(&left, &right)))
			return true;
	}
	return false;
}
