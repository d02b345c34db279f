/*
 * Announces a change to a file before the system call runs, so that a listener can back it up.
 *
 * The listener is an abstract SOCK_SEQPACKET socket. Each connection carries one request (a `struct
 * change_header` and two NUL-terminated paths) and one reply (an error message or "").
 */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

struct change_listener {
	uint64_t address; /* 0 if there is no listener */
	uint64_t token;   /* authenticates a request, since any user can see `address` */
	uint32_t transaction;
};

enum change_kind {
	CHANGE_OPEN,       /* opens `path` for writing, and may create it */
	CHANGE_ATTRIBUTES, /* sets its size, timestamps, mode, owner or extended attributes */
	CHANGE_CREATE,     /* creates a directory, a link or a node */
	CHANGE_REMOVE,
	CHANGE_RENAME,   /* `other_path` is the destination */
	CHANGE_EXCHANGE, /* likewise */
	CHANGE_KIND_COUNT,
};

struct change {
	uint32_t kind; /* an enum change_kind, or one of the listener's own requests */
	bool follows_symlink;
	const char *path, *other_path; /* absolute; `other_path` may be NULL */
};

struct change_header {
	uint64_t token;
	uint32_t transaction, kind, follows_symlink, padding;
};

/* Returns the length of `socket_address`. */
socklen_t change_notice_get_address(uint64_t address, struct sockaddr_un *socket_address);

/* Sends `change` and waits for `reply`. Returns false if the listener is unreachable. */
bool change_notice_send(const struct change_listener *listener, const struct change *change,
                        char *reply, size_t reply_size);
