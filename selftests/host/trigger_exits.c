// SPDX-License-Identifier: MIT
/* The return instructions that func: would probe in the C library, against objdump's. */
#include <dlfcn.h>

#include "base/proc.h"
#include "base/table.h"
#include "trigger/keeper/site.h"
#include "kselftest_harness.h"

static bool has(const uint64_t *exits, int nr, uint64_t address)
{
	while (nr && exits[nr - 1] != address)
		nr--;
	return nr;
}

TEST(a_function_has_all_its_returns_and_nothing_else)
{
	unsigned int nr_functions = 0, nr_followed = 0;
	struct pm_table returns = {};
	uint64_t exits[MAX_EXITS];
	char command[PATH_MAX + 80];
	Elf_Data *symbols;
	GElf_Shdr header;
	GElf_Sym symbol;
	Dl_info libc;
	Elf *elf;

	ASSERT_TRUE(dladdr(dlsym(RTLD_NEXT, "gnu_get_libc_version"), &libc));
	snprintf(command, sizeof(command), "objdump -d --no-show-raw-insn %s | grep -w 'ret *$'",
		 libc.dli_fname);
	/* NOLINTNEXTLINE(cert-env33-c) */
	pm_for_each_line(line, popen(command, "r"))
		pm_table_put(&returns, strtoull(line.at, NULL, 16), &returns);
	elf_version(EV_CURRENT);
	elf = elf_begin(open(libc.dli_fname, O_RDONLY), ELF_C_READ_MMAP, NULL);
	symbols = elf_getdata(elf_section(elf, ".dynsym", &header), NULL);
	for (int i = 0; gelf_getsym(symbols, i, &symbol); i += 3) {
		int nr;

		if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || !symbol.st_size)
			continue;
		nr = exits_find(elf, symbol.st_value, exits);
		nr_functions++;
		nr_followed += nr >= 0;
		for (int j = 0; j < nr; j++)
			ASSERT_NE(NULL, pm_table_get(&returns, exits[j]));
		for (uint64_t at = symbol.st_value; nr >= 0 && at < symbol.st_value + symbol.st_size; at++)
			ASSERT_EQ(!!pm_table_get(&returns, at), has(exits, nr, at));
	}
	EXPECT_GT(nr_followed, nr_functions * 3 / 4);
	pm_table_clear(&returns, NULL);
	elf_end(elf);
}

TEST_HARNESS_MAIN
