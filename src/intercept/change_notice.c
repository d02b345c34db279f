#include "intercept/change_notice.h"

#include "intercept/bypass_syscall.h"
#include "intercept/number.h"

socklen_t change_notice_get_address(uint64_t address, struct sockaddr_un *socket_address)
{
	socket_address->sun_family = AF_UNIX;
	socket_address->sun_path[0] = '\0';

	char *end = number_format(stpcpy(socket_address->sun_path + 1, "truedep-"), address, 16);

	return (socklen_t)(end - (char *)socket_address);
}

#define RETRY_IF_INTERRUPTED(call) \
	({ \
		long result; \
		while ((result = (call)) == -EINTR) \
			continue; \
		result; \
	})

bool change_notice_send(const struct change_listener *listener, const struct change *change,
                        char *reply, size_t reply_size)
{
	const char *other_path = change->other_path ?: "";
	struct change_header header = {.token = listener->token,
	                               .transaction = listener->transaction,
	                               .kind = change->kind,
	                               .follows_symlink = change->follows_symlink};
	struct iovec parts[] = {{&header, sizeof header},
	                        {(void *)change->path, strlen(change->path) + 1},
	                        {(void *)other_path, strlen(other_path) + 1}};
	struct msghdr message = {.msg_iov = parts, .msg_iovlen = sizeof parts / sizeof *parts};
	struct sockaddr_un address;
	socklen_t address_length = change_notice_get_address(listener->address, &address);
	long fd = bypass_syscall(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;

	bool has_reply =
		!RETRY_IF_INTERRUPTED(bypass_syscall(connect, fd, &address, address_length)) &&
		RETRY_IF_INTERRUPTED(bypass_syscall(sendmsg, fd, &message, MSG_NOSIGNAL)) > 0 &&
		RETRY_IF_INTERRUPTED(bypass_syscall(read, fd, reply, reply_size)) > 0;

	bypass_syscall(close, fd);
	return has_reply;
}
