// SPDX-License-Identifier: MIT
/* C++ names, exceptions and dlopen(), for triggers. */
#include <dlfcn.h>
#include <future>
#include <thread>

static volatile int sink;

namespace db {

struct table {
	__attribute__((noinline)) static void scan(int rows) { sink = rows; }
	__attribute__((noinline)) static void scan(const char *name, long rows) { sink = *name + rows; }
	__attribute__((noinline)) static void scanner() { sink = 3; }
};

template <typename T> __attribute__((noinline)) void store(T value)
{
	sink = sink + value;
}

__attribute__((noinline)) void check(int row)
{
	if (row % 2)
		throw row;
	sink = row;
}

}

/* The thread is older than the library that it calls. */
static void call_late_library()
{
	std::promise<void *> function;
	std::promise<void> started;
	std::thread thread([&] {
		started.set_value();
		reinterpret_cast<const char *(*)()>(function.get_future().get())();
	});

	started.get_future().get();
	function.set_value(dlsym(dlopen("libz.so.1", RTLD_NOW), "zlibVersion"));
	thread.join();
}

int main(int argc, char **argv)
{
	db::table::scan(argc);
	db::table::scan(argv[0], argc);
	db::table::scan(argv[0], argc + 1);
	db::table::scanner();
	db::store(argc);
	for (int row = argc; row < argc + 6; row++) {
		try {
			db::check(row);
		} catch (int thrown) {
			sink = thrown;
		}
	}
	call_late_library();
	return 0;
}
