/* SPDX-License-Identifier: MIT */
/* What the preload library and the command agree on. They are of one version. */
#ifndef PERFMARK_PRELOAD_H
#define PERFMARK_PRELOAD_H

#include <sys/socket.h>
#include <sys/un.h>

#include "language.h"

/*
 * Lines: the keeper's abstract socket; its secret; 'p' or 't' for the gate's scope,
 * or '-' for no gate; then each trigger, after its role as a digit.
 */
#define PRELOAD_TRIGGERS	"PERFMARK_TRIGGERS"
#define PRELOAD_TRACE_MARKER	"PERFMARK_TRACE_MARKER"
#define PRELOAD_GATE		63
#define PRELOAD_SECRET_SIZE	16

/* X(the name that triggers know it by, symbol, what it returns) */
#define PRELOAD_CALLS(X) \
	X(open, open, INT) X(open, open64, INT) X(open, __open_2, INT) X(open, __open64_2, INT) \
	X(openat, openat, INT) X(openat, openat64, INT) \
	X(openat, __openat_2, INT) X(openat, __openat64_2, INT) \
	X(creat, creat, INT) X(creat, creat64, INT) \
	X(fopen, fopen, STREAM) X(fopen, fopen64, STREAM) \
	X(close, close, INT) X(fclose, fclose, INT) \
	X(read, read, LONG) X(read, __read_chk, LONG) X(write, write, LONG) \
	X(pread, pread, LONG) X(pread, pread64, LONG) \
	X(pread, __pread_chk, LONG) X(pread, __pread64_chk, LONG) \
	X(pwrite, pwrite, LONG) X(pwrite, pwrite64, LONG) \
	X(readv, readv, LONG) X(writev, writev, LONG) \
	X(fsync, fsync, INT) X(fdatasync, fdatasync, INT) \
	X(unlink, unlink, INT) X(rename, rename, INT) \
	X(socket, socket, INT) X(connect, connect, INT) X(bind, bind, INT) X(listen, listen, INT) \
	X(accept, accept, INT) X(accept4, accept4, INT) X(shutdown, shutdown, INT) \
	X(send, send, LONG) X(sendto, sendto, LONG) X(sendmsg, sendmsg, LONG) \
	X(recv, recv, LONG) X(recv, __recv_chk, LONG) \
	X(recvfrom, recvfrom, LONG) X(recvfrom, __recvfrom_chk, LONG) X(recvmsg, recvmsg, LONG)

/*
 * One to a connection, cut short after the path. The thread waits for the answer:
 * an int32_t, the windows that were opened less those that were closed.
 */
struct preload_hit {
	char secret[PRELOAD_SECRET_SIZE];
	int32_t tid;
	uint32_t triggers;
	uint32_t returned;
	struct trigger_call call;
};

/* Returns the length of the abstract address. */
static inline socklen_t preload_address(struct sockaddr_un *address, const char *name)
{
	size_t length = pm_min(strlen(name), sizeof(address->sun_path) - 1);

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, name, length);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

#endif
