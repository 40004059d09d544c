#!/bin/sh
# SPDX-License-Identifier: MIT
#
# Usage: container.sh COMMAND...
#
# Runs COMMAND as process 1 of a small container, whose /dev has only perfmark.
# That is all that it needs to mark; Docker and Podman take --device /dev/perfmark.
# Record from outside: perfmark record -- ./container.sh ./hello

# shellcheck disable=SC2016 # for the inner shell
exec unshare --map-root-user --mount --pid --fork --mount-proc sh -ec '
	mount -t tmpfs -o mode=755 tmpfs /mnt
	touch /mnt/perfmark
	mount --bind /dev/perfmark /mnt/perfmark
	mount --rbind /mnt /dev
	exec "$@"' container "$@"
