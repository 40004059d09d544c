/* SPDX-License-Identifier: GPL-2.0 */
#ifndef PERFMARK_PMU_H
#define PERFMARK_PMU_H

int perfmark_pmu_type(void);
int perfmark_pmu_init(void);
void perfmark_pmu_exit(void);

#endif /* PERFMARK_PMU_H */
