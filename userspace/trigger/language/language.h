/* SPDX-License-Identifier: MIT */
/*
 * The trigger language of perfmark-triggers(7): parsing it, and matching calls.
 * The preload library has this code too, so it allocates and prints nothing.
 */
#ifndef PERFMARK_TRIGGER_LANGUAGE_H
#define PERFMARK_TRIGGER_LANGUAGE_H

#include <netinet/in.h>

#include "base/util.h"

/* A set of triggers is a uint32_t. */
#define TRIGGER_MAX		32
#define TRIGGER_MAX_TEXT	1024
#define TRIGGER_MAX_NODES	64
#define TRIGGER_NR_ARGS		6

#define BIT(n) (1U << (n))
#define for_each_bit(n, set) \
	for (uint32_t n##_left = (set), n; \
	     n##_left && (n = __builtin_ctz(n##_left), true); n##_left &= n##_left - 1)

enum trigger_kind {
	TRIGGER_SPAN,
	TRIGGER_FUNC,
	TRIGGER_KFUNC,
	TRIGGER_SYSCALL,
	TRIGGER_LIB,
	TRIGGER_USDT,
	TRIGGER_NR_KINDS,
};

enum trigger_role { TRIGGER_DURING, TRIGGER_START, TRIGGER_STOP };

/* Those below FIELD_RET are the arguments. */
enum trigger_field {
	FIELD_RET = TRIGGER_NR_ARGS,
	FIELD_FD,
	FIELD_PATH,
	FIELD_HOST,
	FIELD_PORT,
	NR_FIELDS,
};

enum trigger_type { TYPE_NUMBER, TYPE_STRING, TYPE_ADDRESS };

struct trigger_operand {
	enum { FROM_LITERAL, FROM_CALL, FROM_START } source;
	enum trigger_type type;
	enum trigger_field field;
	/* How many leading bits of ->address count. IPv4 addresses are held mapped. */
	unsigned int prefix;
	union {
		int64_t number;
		const char *string;
		struct in6_addr address;
	};
};

enum trigger_op { OP_EQ, OP_NE, OP_LT, OP_LE, OP_GT, OP_GE, OP_BITS, OP_NOT, OP_AND, OP_OR };

struct trigger_node {
	enum trigger_op op;
	union {
		struct trigger_operand operands[2];
		const struct trigger_node *children[2];
	};
};

/* It points into itself, and so cannot be copied. */
struct trigger {
	enum trigger_kind kind;
	enum trigger_role role;
	const char *text;
	const char *name;
	/* Of a func: or usdt: trigger, or NULL. */
	const char *file;
	/* NULL if every call matches. */
	const struct trigger_node *condition;
	const struct call_shape *shape;
	/* The fields needed of its calls, and those that a stop needs of its start's. */
	uint32_t fields;
	uint32_t start_fields;
	unsigned int nr_nodes;
	struct trigger_node nodes[TRIGGER_MAX_NODES];
	char strings[TRIGGER_MAX_TEXT + TRIGGER_MAX_NODES * 2 + 2];
};

/* All zero is empty. A stop comes right after its start. */
struct trigger_list {
	unsigned int nr;
	uint32_t of_kind[TRIGGER_NR_KINDS];
	struct trigger at[TRIGGER_MAX];
};

struct trigger_error {
	/* The offset of the mistake in the text. */
	size_t at;
	char text[400];
};

/* Parses @text, which must outlive @list. Returns 0, or -EINVAL and leaves @list as it was. */
int trigger_add(struct trigger_list *list, enum trigger_role role, const char *text,
		struct trigger_error *error);

/* One system or library call. */
struct trigger_call {
	int64_t args[TRIGGER_NR_ARGS];
	int64_t ret;
	/* Which of the fields below it has. */
	uint32_t present;
	int32_t fd;
	/* The inode of ->fd if that is a socket, else 0. */
	uint64_t socket;
	struct in6_addr host;
	uint16_t port;
	char path[PATH_MAX];
};

/* @start is the call that opened the window, if ->start_fields says that it is needed. */
bool trigger_matches(const struct trigger *trigger, const struct trigger_call *call,
		     const struct trigger_call *start);
/* Could a stop that refers to @fields of its start tell these two apart? */
bool trigger_calls_differ(const struct trigger_call *a, const struct trigger_call *b,
			  uint32_t fields);

/* Where the call of that name keeps its named fields. Never NULL. */
const struct call_shape *call_shape_of(const char *name);
uint32_t call_shape_fields(const struct call_shape *shape);
/* Does it need something that is known only when the call returns? */
bool trigger_needs_result(const struct trigger *trigger);

/* Reads a thread's memory. Returns how much could be read. */
size_t call_peek(pid_t tid, int64_t address, void *to, size_t size);
/*
 * Looks up the named fields that the triggers in @set need. Call it at the entry,
 * with ->args set, and again when it has @returned, with ->ret. Changes errno.
 */
void call_describe(struct trigger_call *call, const struct trigger_list *list, uint32_t set,
		   pid_t pid, pid_t tid, bool returned);

/* Collects the names that are most like a wrong one. Set ->wanted and zero the rest. */
struct near_names {
	const char *wanted;
	struct {
		unsigned int distance;
		char name[96];
	} best[3];
};

void near_consider(struct near_names *near, const char *name, size_t length);
/* Returns @text, holding "; did you mean a or b?" or nothing. */
const char *near_words(const struct near_names *near, char *text, size_t size);

#define NEAR_WORDS(near) near_words(near, (char[320]) { 0 }, 320)

#endif
