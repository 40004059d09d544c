// SPDX-License-Identifier: MIT
#include "balance.h"
#include "samples.h"

struct pm_balance *pm_balance_get(struct pm_dict *balances, const char *root, size_t size)
{
	struct pm_balance *balance = pm_dict_get(balances, 0, root, size);

	if (balance || balances->bytes > PM_BALANCE_BUDGET)
		return balance;
	return pm_dict_add(balances, 0, root, size, sizeof(*balance));
}

static uint64_t all_claims(const struct pm_balance *balance, double unit_ns)
{
	return pm_add(pm_scale(balance->weight, unit_ns), balance->throttled_ns);
}

/* Rounding the running sum, and not each share, keeps the total exact. */
uint64_t pm_balance_share(struct pm_balance *balance, uint64_t ns, double unit_ns)
{
	uint64_t claims = all_claims(balance, unit_ns), before = balance->given_ns;
	double factor = claims > balance->running_ns ?
				(double)balance->running_ns / (double)claims : 1;

	balance->claimed_ns = pm_add(balance->claimed_ns, ns);
	balance->given_ns = pm_min(pm_scale(balance->claimed_ns, factor), balance->running_ns);
	return balance->given_ns - before;
}

uint64_t pm_balance_rest(const struct pm_balance *balance, double unit_ns)
{
	return all_claims(balance, unit_ns) < balance->running_ns ?
		       balance->running_ns - balance->given_ns : 0;
}
