/* SPDX-License-Identifier: MIT */
/*
 * What a command leaves running when it ends, as after daemon(). Those that use the
 * library keep an observer at work; the others do not.
 */
#ifndef PERFMARK_DESCENDANTS_H
#define PERFMARK_DESCENDANTS_H

#include "child.h"

/*
 * Makes us the parent of the orphans of @command, which is prepared or has just
 * started. Our other children of that time are no descendants.
 */
void descendants_adopt(const struct child *command);

/*
 * Whether @command or a descendant that uses the library lives, of which it tells the
 * user once. A stop signal ends the wait for the latter. Call it several times a
 * second: it also buries the orphans.
 */
bool descendants_go_on(struct child *command);

#endif
