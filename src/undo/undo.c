#include "undo/undo.h"

#include "base/file.h"
#include "base/log.h"
#include "undo/monitor.h"
#include "undo/rollback.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/time.h>
#include <sys/wait.h>

enum {
	MAX_TRANSACTIONS = 1 << 16,
	REQUEST_TIMEOUT_S = 10,
};

struct server {
	struct journal journal;
	uint64_t token;
	VECTOR(struct transaction *) transactions;
};

static void commit_entry(struct journal *journal, struct journal_entry *entry, struct error *error)
{
	const struct undo_options *options = journal->options;
	struct backup *backup = &entry->backup;
	const struct stat current = file_lstat(backup->path);

	if (options->needs_rescue && backup->file_path && S_ISREG(backup->original.st_mode) &&
	    options->needs_rescue(options->context, backup->path, &backup->original) &&
	    !backup_matches(backup, &current) && !rescue_saved_version(&journal->rescue, backup))
		error_format(error, true, "cannot keep a copy of %s", backup->path);
	backup_delete(backup);
}

static void end_transaction(struct journal *journal, struct transaction *transaction,
                            bool rolls_back, struct error *error)
{
	SCOPED_ARENA(scratch);

	*error = transaction->error;

	const journal_entries released = journal_end_transaction(&scratch, journal, transaction);

	if (rolls_back)
		rollback_entries(journal, &released, error);
	else
		vector_each (entry, &released)
			commit_entry(journal, *entry, error);
}

static void handle_request(struct journal *journal, struct transaction *transaction,
                           const struct change *request, struct error *error)
{
	struct journal_entry *entry;
	bool is_backed_up = true;

	switch (request->kind) {
	case UNDO_ADD_OUTPUT:
		if (!transaction->first_output)
			transaction->first_output =
				arena_strdup(journal->arena, request->other_path);
		is_backed_up = journal_add_output(journal, transaction, request->path);
		break;
	case UNDO_KEEP:
		if ((entry = journal_find_entry(journal, request->path)))
			entry->is_kept = true;
		break;
	case UNDO_ASSUME_CHANGED:
		vector_each (held, &transaction->entries)
			if ((*held)->backup.file_path)
				(*held)->backup.flags = (struct backup_flags){.is_changed = true};
		break;
	case UNDO_ROLL_BACK:
	case UNDO_COMMIT:
		end_transaction(journal, transaction, request->kind == UNDO_ROLL_BACK, error);
		break;
	default:
		is_backed_up =
			*request->path != '/' || journal_add_change(journal, transaction, request);
	}
	if (is_backed_up)
		return;
	error_format(error, true, "cannot back up %s in %s", request->path,
	             journal->options->state_directory);
	if (!*transaction->error.message)
		transaction->error = *error;
}

static void serve_connection(struct server *server, int listener_fd)
{
	SCOPED_DESCRIPTOR connection = accept4(listener_fd, NULL, NULL, SOCK_CLOEXEC);
	struct {
		struct change_header header;
		char paths[2 * PATH_MAX + 2];
	} message = {0};
	struct arena *arena = server->journal.arena;
	struct error error = {""};

	if (connection < 0 ||
	    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO,
	               &(struct timeval){.tv_sec = REQUEST_TIMEOUT_S}, sizeof(struct timeval)) ||
	    recv(connection, &message, sizeof message.header + 2 * PATH_MAX, 0) <= 0 ||
	    message.header.token != server->token || message.header.transaction >= MAX_TRANSACTIONS)
		return;

	const struct change request = {.kind = message.header.kind,
	                               .follows_symlink = message.header.follows_symlink,
	                               .path = message.paths,
	                               .other_path = strchr(message.paths, '\0') + 1};

	/* The events of the client's earlier changes are queued by now. */
	monitor_read_events(&server->journal);
	while (server->transactions.count <= message.header.transaction)
		vector_push(arena, &server->transactions, arena_new(arena, struct transaction));
	handle_request(&server->journal, server->transactions.items[message.header.transaction],
	               &request, &error);
	send(connection, error.message, strlen(error.message) + 1, MSG_NOSIGNAL);
}

/* Waking for each inotify event would slow the steps down, so they are read at each heartbeat. */
static void serve_until_closed(struct server *server, int listener_fd, int channel)
{
	struct journal *journal = &server->journal;
	struct pollfd watched[] = {{.fd = channel, .events = POLLIN},
	                           {.fd = listener_fd, .events = POLLIN}};

	for (int64_t next_heartbeat_ns = 0; !watched[0].revents;) {
		poll(watched, COUNT(watched),
		     journal->active_count ? UNDO_HEARTBEAT_INTERVAL_MS : -1);

		int64_t now_ns = clock_get_ns(CLOCK_MONOTONIC);

		if (now_ns >= next_heartbeat_ns) {
			monitor_read_events(journal);
			futimens(journal->directory_fd, NULL);
			next_heartbeat_ns =
				now_ns + UNDO_HEARTBEAT_INTERVAL_MS * INT64_C(1000000) / 2;
		}
		if (watched[1].revents)
			serve_connection(server, listener_fd);
	}
}

static _Noreturn void run_server(const struct undo_options *options, uint64_t token,
                                 int listener_fd, int channel)
{
	struct arena arena = {0};
	struct server server = {.journal = journal_create(&arena, options), .token = token};
	sigset_t all_signals;

	sigfillset(&all_signals);
	sigprocmask(SIG_SETMASK, &all_signals, NULL);
	prctl(PR_SET_NAME, "truedep-undo");
	serve_until_closed(&server, listener_fd, channel);
	close(listener_fd);
	vector_each (transaction, &server.transactions) {
		struct error error;

		monitor_read_events(&server.journal);
		end_transaction(&server.journal, *transaction, true, &error);
		if (*error.message)
			log_message("%s", error.message);
	}
	rescue_print_summary(&server.journal.rescue);
	journal_close(&server.journal);

	/* Closing an inotify instance takes milliseconds, for which no client should wait. */
	dup2(server.journal.inotify_fd, 0);
	descriptor_close_from(1);
	_exit(0);
}

static int open_listener(struct change_listener *listener)
{
	struct sockaddr_un address;
	uint64_t random[2];

	if (getrandom(random, sizeof random, 0) < 0)
		return -1;
	*listener = (struct change_listener){.address = random[0] | 1, .token = random[1]};

	socklen_t address_length = change_notice_get_address(listener->address, &address);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0 ||
	    (!bind(fd, (struct sockaddr *)&address, address_length) && !listen(fd, SOMAXCONN)))
		return fd;
	descriptor_close(&fd);
	return -1;
}

bool undo_start_server(struct undo_server *server, const struct undo_options *options,
                       struct error *error)
{
	SCOPED_DESCRIPTOR listener_fd = open_listener(&server->listener);
	int channels[2];
	pid_t child;

	if (listener_fd < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, channels))
		return error_system(error, "cannot create a socket for the undo server");

	/* Forked twice, so that the caller has no child to reap. */
	if (!(child = fork())) {
		close(channels[0]);
		setsid();
		if (!fork())
			run_server(options, server->listener.token, listener_fd, channels[1]);
		_exit(0);
	}
	descriptor_close(&channels[1]);
	server->channel = channels[0];
	if (child < 0) {
		descriptor_close(&server->channel);
		return error_system(error, "cannot start the undo server");
	}
	TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	return true;
}

bool undo_send_request(const struct change_listener *listener, uint32_t kind, const char *path,
                       const char *other_path, struct error *error)
{
	const struct change request = {kind, .path = path ?: "", .other_path = other_path};
	struct error reply = {""};

	if (!change_notice_send(listener, &request, reply.message, sizeof reply.message - 1))
		return error_set(error, "the process that restores files was killed");
	return !*reply.message || error_set(error, "%s", reply.message);
}

void undo_stop_server(const struct undo_server *server)
{
	char unused;

	shutdown(server->channel, SHUT_WR);
	TEMP_FAILURE_RETRY(read(server->channel, &unused, 1));
	close(server->channel);
}

bool undo_is_active(const struct journal *journal, const char *path)
{
	return journal_find_entry(journal, path);
}
