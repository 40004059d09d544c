// SPDX-License-Identifier: MIT
/* Which symbols a function's name means, in C, C++ and Rust. */
#include <dlfcn.h>

#include "site.h"

#define RUST_HASH_SIZE strlen("::h0123456789abcdef")

/* Returns a string to free, or NULL. Only C++ programs make us load its library. */
static char *demangle(const char *name)
{
	static char *(*cxa_demangle)(const char *name, char *buffer, size_t *size, int *status);
	static bool tried;
	int status;

	if (strncmp(name, "_Z", 2))
		return NULL;
	if (!tried) {
		void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

		cxa_demangle = library ? dlsym(library, "__cxa_demangle") : NULL;
		tried = true;
	}
	return cxa_demangle ? cxa_demangle(name, NULL, NULL, &status) : NULL;
}

/* Without a symbol version, or what the compiler adds to a copy that stands in for it. */
static size_t plain_length(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".lto_priv.", ".llvm." };
	size_t length = strcspn(name, "@");

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *suffix = strstr(name, suffixes[i]);

		length = suffix ? pm_min(length, suffix - name) : length;
	}
	return length;
}

/* Returns what follows @wanted at the start of @text, or NULL. Spaces do not count. */
static const char *after(const char *text, const char *wanted)
{
	for (; *wanted; wanted++) {
		if (*wanted == ' ')
			continue;
		text += strspn(text, " ");
		if (*text++ != *wanted)
			return NULL;
	}
	return text;
}

/* The return type, template arguments, ABI tag and parameters may each be left out. */
static bool is_cxx_match(const char *readable, const char *wanted)
{
	int depth = 0;

	for (const char *at = readable; *at; at++) {
		bool begins = !depth &&
			      (at == readable || at[-1] == ' ' || at[-1] == '*' || at[-1] == '&');
		const char *rest = begins ? after(at, wanted) : NULL;

		/*
		 * What is local to a function, as a lambda is, has that function's
		 * name in its own.
		 */
		if (rest && strchr("(<[", *rest) && !strstr(rest, ")::") && !strstr(rest, ">::") &&
		    strncmp(rest, "::", 2))
			return true;
		depth += (*at == '(' || *at == '<') - (*at == ')' || *at == '>');
	}
	return false;
}

/* Drops the hash from a Rust name, and restores what was no letter. */
static void read_as_rust(char *name)
{
	static const char *const escapes[] = { "<$LT$", ">$GT$", "&$RF$", ",$C$", " $u20$", ":." };
	char *hash = name + pm_sub(strlen(name), RUST_HASH_SIZE), *to = name;

	if (strncmp(hash, "::h", 3) || strspn(hash + 3, "0123456789abcdef") != RUST_HASH_SIZE - 3)
		return;
	for (const char *at = name + !strncmp(name, "_$", 2); at < hash; to++) {
		const char *escape = NULL;

		for (size_t i = 0; i < ARRAY_SIZE(escapes); i++)
			/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): a prefix */
			if (!strncmp(at, escapes[i] + 1, strlen(escapes[i] + 1)))
				escape = escapes[i];
		*to = *(escape ?: at);
		at += escape ? strlen(escape + 1) : 1;
	}
	*to = '\0';
}

char *names_readable(const char *symbol)
{
	char *plain = strndup(symbol, plain_length(symbol));
	char *readable = plain ? demangle(plain) : NULL;

	if (!readable)
		return plain;
	read_as_rust(readable);
	free(plain);
	return readable;
}

/* Rust's newer mangling has each part of a path after its length, and ends with the last. */
static bool is_rust_match(const char *symbol, const char *wanted)
{
	char part[TRIGGER_MAX_TEXT + 8];

	do {
		int length = (int)strcspn(wanted, ":");

		snprintf(part, sizeof(part), "%d%s%.*s", length, *wanted == '_' ? "_" : "", length,
			 wanted);
		symbol = strstr(symbol, part);
		symbol = symbol ? symbol + strlen(part) : NULL;
		wanted += length + strspn(wanted + length, ":");
	} while (symbol && *wanted);
	/* A digit begins a further part; the others begin type arguments or the crate. */
	return symbol && !isdigit((unsigned char)*symbol);
}

bool names_match(const char *wanted, const char *symbol, const char *readable)
{
	size_t length = strlen(wanted);

	if (!strncmp(symbol, "_R", 2) && strstr(wanted, "::"))
		return is_rust_match(symbol, wanted);
	return (length == plain_length(symbol) && !strncmp(symbol, wanted, length)) ||
	       (!strncmp(symbol, "_Z", 2) && is_cxx_match(readable, wanted));
}
