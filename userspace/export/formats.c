// SPDX-License-Identifier: MIT
#include "format.h"

extern const struct pm_format pm_folded_format, pm_chrome_format;

const struct pm_format *const pm_formats[] = { &pm_folded_format, &pm_chrome_format, NULL };
