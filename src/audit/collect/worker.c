#include "audit/collect/worker.h"

#include "audit/collect/attempt.h"
#include "base/file.h"
#include "base/subprocess.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

static volatile bool is_interrupted;

static void handle_stop_signal(int signal)
{
	(void)signal;
	is_interrupted = true;
}

static void free_graph(struct audit *audit)
{
	SCOPED_DESCRIPTOR peak = open("/proc/self/clear_refs", O_WRONLY | O_CLOEXEC);

	/* proc(5): a 5 resets the peak resident size. */
	arena_free(audit->graph->arena);
	file_write_all(peak, "5", 1);
}

static _Noreturn void serve_jobs(const struct worker *worker, pid_t parent)
{
	static const int stop_signals[] = {SIGTERM, SIGINT, SIGHUP};
	const struct job *job;
	sigset_t none;

	for (size_t i = 0; i < COUNT(stop_signals); i++)
		sigaction(stop_signals[i],
		          &(struct sigaction){.sa_handler = handle_stop_signal,
		                              .sa_flags = SA_RESTART},
		          NULL);
	setsid();
	prctl(PR_SET_NAME, "audit-worker");
	prctl(PR_SET_PDEATHSIG, SIGTERM);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	while (!is_interrupted && getppid() == parent &&
	       read(worker->channel, &job, sizeof job) == sizeof job) {
		SCOPED_ARENA(arena);
		struct buffer result = {.arena = &arena};

		attempt_job(job, &worker->undo, &result, &is_interrupted);
		if (is_interrupted || !file_write_all(worker->results, result.data, result.length))
			break;
		send(worker->channel, "", 1, MSG_NOSIGNAL);
	}
	_exit(0);
}

bool worker_start(struct audit *audit, const struct undo_server *undo, struct worker *siblings,
                  int index, struct error *error)
{
	struct worker *worker = &siblings[index];
	pid_t parent = getpid();
	int sockets[2];

	worker->undo = undo->listener;
	worker->undo.transaction = (uint32_t)index;
	worker->results = capture_open();
	if (worker->results < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) ||
	    (worker->pid = fork()) < 0)
		return error_system(error, "cannot start a process");
	worker->channel = sockets[!worker->pid];
	close(sockets[worker->pid != 0]);
	if (worker->pid)
		return true;
	for (int i = 0; i < index; i++)
		close(siblings[i].channel);
	free_graph(audit);
	serve_jobs(worker, parent);
}

void worker_send(const struct worker *worker, const struct job *job)
{
	send(worker->channel, &job, sizeof job, MSG_NOSIGNAL);
}

bool worker_receive(struct audit *audit, const struct worker *worker, struct outcome *outcome)
{
	SCOPED_ARENA(scratch);
	char done;
	size_t size;

	if (TEMP_FAILURE_RETRY(read(worker->channel, &done, 1)) != 1)
		return false;

	const char *entries = capture_take(&scratch, worker->results, &size);
	files *const lists[UCHAR_MAX + 1] = {
		[ENTRY_READ] = &outcome->read,
		[ENTRY_PROBED] = &outcome->probed,
		[ENTRY_ABSENT] = &outcome->absent,
		[ENTRY_UNDECLARED_OUTPUT] = &outcome->undeclared_outputs,
		[ENTRY_TOUCHED] = &outcome->touched,
		[ENTRY_UNTOUCHED] = &outcome->untouched,
	};
	const char **const texts[UCHAR_MAX + 1] = {
		[ENTRY_FAILURE] = &outcome->failure,
		[ENTRY_FAILURE_OUTPUT] = &outcome->failure_output,
		[ENTRY_INCOMPLETE] = &outcome->incomplete,
		[ENTRY_INTERNAL_ERROR] = &outcome->internal_error,
	};

	*outcome = (struct outcome){0};
	for (const char *at = entries; at < entries + size; at += strlen(at) + 1) {
		unsigned char kind = (unsigned char)*at;
		const char *text = at + 1;

		if (lists[kind])
			vector_push(audit->arena, lists[kind],
			            graph_get_resolved_file(audit->graph, text));
		else if (texts[kind])
			*texts[kind] = arena_strdup(audit->arena, text);
		else if (kind == ENTRY_NANOSECONDS)
			outcome->seconds = strtod(text, NULL) / 1e9;
		else if (kind == ENTRY_PEAK_KIB)
			outcome->peak_kib = strtol(text, NULL, 10);
	}
	return true;
}

void worker_stop(const struct worker *worker)
{
	kill(worker->pid, SIGTERM);
	close(worker->channel);
	close(worker->results);
	TEMP_FAILURE_RETRY(waitpid(worker->pid, NULL, 0));
}
