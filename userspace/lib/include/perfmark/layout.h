/* SPDX-License-Identifier: MIT */
/* Typed records that describe themselves. <perfmark.h> includes this. */
#ifndef PERFMARK_LAYOUT_H
#define PERFMARK_LAYOUT_H

#include <perfmark.h>

/**
 * PERFMARK_LAYOUT() - say what the bytes of a type hold
 * @type: as for perfmark_write()
 * @name: what readers call such a record
 * @record: the struct that is written
 * @...: up to 64 of its members: integers, floats, and arrays of those or of char
 *
 * It stands at file scope, in any one file of the program or in a header:
 *
 *	PERFMARK_LAYOUT(0x5a170001, "io", struct io, lba, len, op);
 */
#ifdef PERFMARK_DISABLE
#define PERFMARK_LAYOUT(type, name, record, ...)	struct perfmark_member
#else
#define PERFMARK_LAYOUT(type, name, record, ...) \
	PERFMARK_LAYOUT_IN(PERFMARK_JOIN(perfmark_layout_, __COUNTER__), type, name, record, __VA_ARGS__)
#endif

/* The rest is what that is made of. It is ABI, but not for programs to use. */
struct perfmark_member {
	const char *name;
	size_t offset;
	size_t size;
	size_t element_size;
	/* 'i', 'u', 'f', or 'c' for a string. */
	int kind;
	int is_array;
};

#pragma GCC visibility push(default)
#ifdef __cplusplus
extern "C" {
#endif
/* @members end with one that has no name. */
int perfmark_do_struct(uint32_t type, const char *name, size_t size,
		       const struct perfmark_member *members);
#ifdef __cplusplus
}
#endif
#pragma GCC visibility pop

#define PERFMARK_LAYOUT_IN(function, type, name, record, ...)				\
	__attribute__((constructor(103))) static void function(void)			\
	{										\
		typedef record perfmark_record;						\
		static const struct perfmark_member members[] = {			\
			PERFMARK_SCAN_64(PERFMARK_EACH_A(__VA_ARGS__, (), ()))		\
			{ PERFMARK_NULL, 0, 0, 0, 0, 0 }				\
		};									\
											\
		perfmark_do_struct(type, name, sizeof(perfmark_record), members);	\
	}										\
	struct perfmark_member

/* A and B take turns, one for each scan, until "()" calls PERFMARK_STOP. */
#define PERFMARK_EACH_A(member, next, ...) \
	PERFMARK_MEMBER(member), PERFMARK_UNLESS_LAST(next, PERFMARK_EACH_B)(next, __VA_ARGS__)
#define PERFMARK_EACH_B(member, next, ...) \
	PERFMARK_MEMBER(member), PERFMARK_UNLESS_LAST(next, PERFMARK_EACH_A)(next, __VA_ARGS__)
#define PERFMARK_UNLESS_LAST(next, each)	PERFMARK_CHOOSE(PERFMARK_STOP next, each, 0)
#define PERFMARK_STOP()				0, PERFMARK_IGNORE
#define PERFMARK_CHOOSE(...)			PERFMARK_SECOND(__VA_ARGS__)
#define PERFMARK_SECOND(first, second, ...)	second PERFMARK_IGNORE(0)
#define PERFMARK_IGNORE(...)
#define PERFMARK_SCAN_64(...)	PERFMARK_SCAN_16(PERFMARK_SCAN_16(PERFMARK_SCAN_16(__VA_ARGS__)))
#define PERFMARK_SCAN_16(...)	PERFMARK_SCAN_8(PERFMARK_SCAN_8(PERFMARK_SCAN_8(__VA_ARGS__)))
#define PERFMARK_SCAN_8(...)	PERFMARK_SCAN_2(PERFMARK_SCAN_2(PERFMARK_SCAN_2(__VA_ARGS__)))
#define PERFMARK_SCAN_2(...)	PERFMARK_SCAN(PERFMARK_SCAN(__VA_ARGS__))
#define PERFMARK_SCAN(...)	__VA_ARGS__

#define PERFMARK_MEMBER(member) \
	PERFMARK_DESCRIBE(#member, offsetof(perfmark_record, member), \
			  __typeof__(PERFMARK_CAST(perfmark_record *, PERFMARK_NULL)->member))

#ifdef __cplusplus
extern "C++" {
namespace perfmark {
/* An enum or a pointer is its number. Anything else that is no number does not compile. */
template <class T, bool = __is_enum(T)> struct element {
	enum { size = sizeof(T), is_array = 0 };
	enum { kind = T(0.5) > T(0) && T(0.5) < T(1) ? 'f' : T(-1) < T(1) ? 'i' : 'u' };
};

template <class T> struct element<T, true> : element<__underlying_type(T)> {};
template <class T> struct element<T *, false> : element<uintptr_t> {};
template <class T, size_t N> struct element<T[N], false> : element<T> {
	enum { is_array = 1 };
};

template <size_t N> struct element<char[N], false> {
	enum { size = 1, is_array = 1, kind = 'c' };
};
} /* namespace perfmark */
}

#define PERFMARK_DESCRIBE(name, offset, T) \
	{ name, offset, sizeof(T), perfmark::element<T>::size, perfmark::element<T>::kind, \
	  perfmark::element<T>::is_array }
#else
/* To __builtin_classify_type(), 5 is a pointer or an array, and 8 is a float. */
#define PERFMARK_VALUE(T)	(*(T *)0)
#define PERFMARK_IS_ARRAY(T) \
	(__builtin_classify_type(PERFMARK_VALUE(T)) == 5 && \
	 !__builtin_types_compatible_p(T, __typeof__(((void)0, PERFMARK_VALUE(T)))))
#define PERFMARK_ELEMENT(T) \
	__typeof__(*__builtin_choose_expr(PERFMARK_IS_ARRAY(T), PERFMARK_VALUE(T), (T *)0))
#define PERFMARK_NUMBER(E) \
	__typeof__(__builtin_choose_expr(__builtin_classify_type(PERFMARK_VALUE(E)) == 5, 0U, \
					 PERFMARK_VALUE(E)))
#define PERFMARK_KIND_OF(E, is_array) \
	((is_array) && __builtin_types_compatible_p(E, char) ? 'c' : \
	 __builtin_classify_type(PERFMARK_VALUE(E)) == 8 ? 'f' : \
	 (PERFMARK_NUMBER(E))-1 < (PERFMARK_NUMBER(E))1 ? 'i' : 'u')
#define PERFMARK_DESCRIBE(name, offset, T) \
	{ name, offset, sizeof(T), sizeof(PERFMARK_ELEMENT(T)), \
	  PERFMARK_KIND_OF(PERFMARK_ELEMENT(T), PERFMARK_IS_ARRAY(T)), PERFMARK_IS_ARRAY(T) }
#endif

#endif /* PERFMARK_LAYOUT_H */
