// SPDX-License-Identifier: MIT
/* build-flags: -std=gnu++20 */
/*
 * Usage: switcher fibers|scoped-fibers|coroutines|deep N
 *        switcher jumps|scoped-jumps
 *
 * Spans that do not end in order. The text "ends NAME" comes just before each one's end.
 */
#include <coroutine>
#include <csetjmp>
#include <cstdlib>
#include <perfmark.h>
#include <string>
#include <ucontext.h>
#include <vector>

static ucontext_t scheduler;
static std::vector<ucontext_t> fibers;
static std::vector<std::coroutine_handle<>> waiting;
static jmp_buf on_error;

static std::string name_of(int number)
{
	return "task" + std::to_string(number);
}

static void fiber(int number)
{
	perfmark_begin(name_of(number).c_str());
	swapcontext(&fibers[number], &scheduler);
	perfmark_printf("ends task%d", number);
	perfmark_end();
}

static void scoped_fiber(int number)
{
	PERFMARK_SCOPE(name_of(number).c_str());

	swapcontext(&fibers[number], &scheduler);
	perfmark_printf("ends task%d", number);
}

static void run_fibers(void (*body)(int), int count)
{
	const size_t size = 64 << 10;
	std::vector<char> stacks(count * size);

	fibers.resize(count);
	for (int i = 0; i < count; i++) {
		getcontext(&fibers[i]);
		fibers[i].uc_stack = { &stacks[i * size], 0, size };
		fibers[i].uc_link = &scheduler;
		makecontext(&fibers[i], (void (*)())body, 1, i);
	}
	for (int i = 0; i < 2 * count; i++)
		swapcontext(&scheduler, &fibers[i % count]);
}

struct task {
	struct promise_type {
		task get_return_object()
		{
			waiting.push_back(std::coroutine_handle<promise_type>::from_promise(*this));
			return {};
		}

		std::suspend_never initial_suspend()
		{
			return {};
		}

		std::suspend_never final_suspend() noexcept
		{
			return {};
		}

		void return_void()
		{
		}

		void unhandled_exception()
		{
			abort();
		}
	};
};

static task coroutine(int number)
{
	perfmark::scope span(name_of(number));

	co_await std::suspend_always();
	perfmark_printf("ends task%d", number);
}

static void descend(int levels)
{
	PERFMARK_SCOPE(name_of(levels).c_str());

	if (levels > 1)
		descend(levels - 1);
	perfmark_arg_int("level", levels);
	perfmark_printf("ends task%d", levels);
}

static __attribute__((noinline)) void parse(bool fails, bool is_scoped)
{
	if (is_scoped) {
		PERFMARK_SCOPE("parse");

		if (fails)
			longjmp(on_error, 1);
		perfmark_text("ends parse");
		return;
	}
	perfmark_begin("parse");
	if (fails)
		longjmp(on_error, 1);
	perfmark_text("ends parse");
	perfmark_end();
}

static __attribute__((noinline)) void handle(bool fails, bool is_scoped)
{
	if (!setjmp(on_error))
		parse(fails, is_scoped);
	perfmark_text("ends request");
}

/* Of 20 requests, the first and the eleventh jump out of parse. */
static void jump(bool is_scoped)
{
	for (int i = 0; i < 20; i++) {
		if (is_scoped) {
			PERFMARK_SCOPE("request");

			handle(i % 10 == 0, true);
			continue;
		}
		perfmark_begin("request");
		handle(i % 10 == 0, false);
		perfmark_end();
	}
}

int main(int argc, char **argv)
{
	const std::string how = argc > 1 ? argv[1] : "";
	const int count = argc > 2 ? (int)strtol(argv[2], nullptr, 10) : 0;

	if (how.ends_with("jumps"))
		jump(how != "jumps");
	else if (how.ends_with("fibers"))
		run_fibers(how == "fibers" ? fiber : scoped_fiber, count);
	else if (how == "deep")
		descend(count);
	for (int i = 0; how == "coroutines" && i < count; i++)
		coroutine(i);
	for (const auto &each : waiting)
		each.resume();
}
