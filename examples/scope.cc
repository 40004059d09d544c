// SPDX-License-Identifier: MIT
// A guard ends its span however the scope is left.
#include <perfmark.h>
#include <stdexcept>
#include <string>

static void load(const std::string &table)
{
	const perfmark::scope span("load " + table);

	if (table == "orders")
		throw std::runtime_error("no such table");
}

int main()
{
	PERFMARK_SCOPE("start-up");

	try {
		load("users");
		load("orders");
	} catch (const std::exception &error) {
		perfmark_text(error.what());
	}
}
