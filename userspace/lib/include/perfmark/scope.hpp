/* SPDX-License-Identifier: MIT */
/* The C++ part of <perfmark.h>, which includes it. */
#ifndef PERFMARK_SCOPE_HPP
#define PERFMARK_SCOPE_HPP

#include <perfmark.h>

/* A guard without a name would end its span at once. */
#if __cplusplus >= 202002L
#define PERFMARK_NODISCARD [[nodiscard]]
#else
#define PERFMARK_NODISCARD
#endif

extern "C++" {
namespace perfmark {

/*
 * A span that lasts as long as the object, across a co_await too. If the coroutine goes
 * on in another thread it is cut off: that is what perfmark_async_begin() is for.
 */
class scope {
public:
	PERFMARK_NODISCARD explicit scope(const char *name) noexcept
	{
		perfmark_begin_scope(&token, name);
	}

	PERFMARK_NODISCARD scope(const char *name, size_t size) noexcept
	{
		(void)PERFMARK_IF_LISTENING(perfmark_do_scope_begin(name, size, &token));
	}

	/* std::string, std::string_view and their like. An empty view has no data. */
	template <class String, class = typename String::size_type>
	PERFMARK_NODISCARD explicit scope(const String &name) noexcept
		: scope(name.data() ? name.data() : "", name.size())
	{
	}

	scope(const scope &) = delete;
	scope &operator=(const scope &) = delete;

	~scope()
	{
		perfmark_end_scope(&token);
	}

private:
	uint64_t token = 0;
};

} /* namespace perfmark */
}

#endif /* PERFMARK_SCOPE_HPP */
