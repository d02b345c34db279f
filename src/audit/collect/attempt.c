#include "audit/collect/attempt.h"

#include "base/file.h"
#include "base/path.h"
#include "base/procfs.h"
#include "base/subprocess.h"
#include "deps/classify.h"
#include "driver/build/learn.h"
#include "graph/shell.h"
#include "step/state.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

struct attempt {
	struct arena *arena;
	const struct job *job;
	const struct change_listener *undo;
	struct buffer *result;
	volatile bool *is_interrupted;
	int null_fd, output;
};

static void add_entry(const struct attempt *attempt, enum attempt_entry kind, const char *text)
{
	buffer_add_char(attempt->result, (char)kind);
	buffer_add(attempt->result, text, strlen(text) + 1);
}

static bool was_changed(const struct access *access)
{
	return access->uses & (USE_WRITE | USE_DELETE);
}

static bool is_directory(const char *path)
{
	return S_ISDIR(file_lstat(path).st_mode);
}

/* A terminated tool often removes its output, which must happen before the rollback. */
static void kill_descendants(void)
{
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	do
		procfs_kill_descendants();
	while (wait(NULL) > 0);
}

static bool write_response_file(const struct attempt *attempt, const struct job_command *command,
                                struct error *error)
{
	const char *path = command->response_file;

	file_make_directories(path_get_directory(attempt->arena, path));
	if (!undo_send_request(attempt->undo, CHANGE_OPEN, path, NULL, error))
		return false;

	SCOPED_DESCRIPTOR fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

	return (fd >= 0 && file_write_all(fd, command->response, strlen(command->response))) ||
	       error_system(error, "cannot write the response file %s", path);
}

/* Like make, skips the shell for a plain command, which saves a millisecond. */
static char *const *get_argv(struct arena *arena, const char *script)
{
	strings words = shell_split_plain_command(arena, script);

	if (!words.count) {
		vector_push(arena, &words, "/bin/sh");
		vector_push(arena, &words, "-c");
		vector_push(arena, &words, script);
	}
	vector_push(arena, &words, NULL);
	return (char *const *)words.items;
}

static bool run_command(struct attempt *attempt, const struct job_command *command,
                        struct trace *trace, struct error *error)
{
	const struct trace_request request = {
		.argv = get_argv(attempt->arena, command->script),
		.environment = command->environment,
		.directory = command->directory,
		.streams = {attempt->null_fd, attempt->output, attempt->output},
		.shim_only = attempt->job->settings.shim_only,
		.change_listener = attempt->undo,
	};

	capture_take(attempt->arena, attempt->output, NULL);
	setenv("PWD", command->directory, true);
	if (*attempt->is_interrupted)
		return error_set(error, "interrupted");
	if ((command->response_file && !write_response_file(attempt, command, error)) ||
	    !trace_command(attempt->arena, &request, trace, error))
		return false;
	if (trace->interruption) {
		*attempt->is_interrupted = true;
		kill_descendants();
	}
	return !trace->has_unannounced_changes ||
	       undo_send_request(attempt->undo, UNDO_ASSUME_CHANGED, NULL, NULL, error);
}

static void report_failure(const struct attempt *attempt, const struct trace *trace)
{
	struct arena *arena = attempt->arena;
	const char *output = capture_tail(arena, capture_take(arena, attempt->output, NULL), 4);
	const char *status =
		trace->start_errno ? strerror(trace->start_errno)
		: WIFSIGNALED(trace->status)
			? strsignal(WTERMSIG(trace->status))
			: arena_printf(arena, "exit status %d", WEXITSTATUS(trace->status));

	add_entry(attempt, ENTRY_FAILURE, status);
	add_entry(attempt, ENTRY_FAILURE_OUTPUT, output);
}

static void report_input(const struct attempt *attempt, const struct access *input)
{
	/* `truedep run` stats every declared input, which is not a use by the command. */
	bool by_wrapper = input->program && !strcmp(input->program, "truedep");

	if (was_changed(input))
		add_entry(attempt, ENTRY_UNDECLARED_OUTPUT, input->path);
	else if (deps_was_read(input))
		add_entry(attempt, ENTRY_READ, input->path);
	else if (!by_wrapper)
		add_entry(attempt, ENTRY_PROBED, input->path);
}

/* The audit ignores what a wrapped command ignores, which that has just saved in its state file. */
static struct path_filter create_filter(const struct attempt *attempt, const struct trace *trace)
{
	struct path_filter filter = {.ignored = attempt->job->settings.ignored};
	struct step_state state;

	filter.ignored.capacity = filter.ignored.count;
	vector_each (access, &trace->accesses)
		if (was_changed(*access) && state_is_file_path((*access)->path) &&
		    state_load(attempt->arena, (*access)->path, &state))
			vector_each (glob, &state.manifest.filter.ignored)
				vector_push(attempt->arena, &filter.ignored, *glob);
	return filter;
}

/* Runs while the step's files are still on disk. */
static void report_trace(const struct attempt *attempt, const struct trace *trace)
{
	struct arena *arena = attempt->arena;
	const struct path_filter filter = create_filter(attempt, trace);
	struct deps deps;
	struct map changed_paths = {0};

	vector_each (access, &trace->accesses)
		if (was_changed(*access) || (*access)->noop_uses)
			map_add(arena, &changed_paths, (*access)->path);
	vector_each (path, &attempt->job->outputs) {
		const struct stat status = file_lstat(*path);

		add_entry(attempt, ENTRY_TOUCHED, *path);
		if (timespec_to_ns(status.st_mtim) == UNDO_BACKDATED_MTIME_NS ||
		    (status.st_nlink > 1 && S_ISREG(status.st_mode) &&
		     !map_get(&changed_paths, *path)))
			add_entry(attempt, ENTRY_UNTOUCHED, *path);
	}
	deps_classify(arena, trace, &filter, &deps);
	vector_each (input, &deps.inputs)
		report_input(attempt, *input);
	vector_each (link, &deps.links)
		add_entry(attempt, ENTRY_READ, (*link)->path);
	vector_each (file, &deps.absent)
		add_entry(attempt, ENTRY_ABSENT, (*file)->path);
	vector_each (file, &deps.undeclared_outputs)
		if (!is_directory((*file)->path))
			add_entry(attempt, ENTRY_UNDECLARED_OUTPUT, (*file)->path);
	vector_each (access, &trace->accesses)
		if (was_changed(*access) && !path_filter_excludes(&filter, (*access)->path) &&
		    !is_directory((*access)->path))
			add_entry(attempt, ENTRY_TOUCHED, (*access)->path);
	if (trace->status)
		report_failure(attempt, trace);
	if (trace->incomplete)
		add_entry(attempt, ENTRY_INCOMPLETE, trace->incomplete);
	add_entry(attempt, ENTRY_NANOSECONDS, arena_printf(arena, "%.0f", trace->seconds * 1e9));
	add_entry(attempt, ENTRY_PEAK_KIB, arena_printf(arena, "%ld", trace->peak_kib));
}

/*
 * Some commands, such as `ln` and `gzip`, fail if their output exists. Removes each output that the
 * failed command probed without reading; one that it read may be maintained by hand.
 */
static bool remove_blocking_outputs(const struct attempt *attempt, const struct trace *trace)
{
	struct error reported_by_rollback;
	bool has_removed = false;

	vector_each (item, &trace->accesses) {
		const struct access *access = *item;

		if ((access->link || !deps_was_read(access)) && !is_directory(access->path) &&
		    strings_contain(&attempt->job->outputs, access->path) &&
		    undo_send_request(attempt->undo, CHANGE_REMOVE, access->path, NULL,
		                      &reported_by_rollback))
			has_removed |= !unlink(access->path) && !access->replaced;
	}
	return has_removed;
}

static bool run_and_report(struct attempt *attempt, struct trace *trace, struct error *error)
{
	const struct job *job = attempt->job;

	vector_each (path, &job->outputs)
		if (!undo_send_request(attempt->undo, UNDO_ADD_OUTPUT, *path, job->first_output,
		                       error))
			return false;
	vector_each (command, &job->commands)
		if (!run_command(attempt, command, trace, error))
			return false;
	for (size_t i = 0; i < job->outputs.count && trace->status && !*attempt->is_interrupted &&
	                   remove_blocking_outputs(attempt, trace);
	     i++)
		if (!run_command(attempt, &job->commands.items[job->commands.count - 1], trace,
		                 error))
			return false;
	if (!*attempt->is_interrupted)
		report_trace(attempt, trace);
	return true;
}

static void roll_back(void *context)
{
	const struct attempt *attempt = context;
	struct error error;

	if (!undo_send_request(attempt->undo, UNDO_ROLL_BACK, NULL, NULL, &error))
		add_entry(attempt, ENTRY_INTERNAL_ERROR, error.message);
}

static bool run_for_learner(struct trace *trace, void *context, struct error *error)
{
	return run_and_report(context, trace, error) &&
	       !*((struct attempt *)context)->is_interrupted;
}

/* The command's own failure has been reported, and is no error. */
static bool learn_inputs(struct attempt *attempt, struct error *error)
{
	const struct job *job = attempt->job;
	const struct rerunner rerunner = {run_for_learner, roll_back, attempt,
	                                  job->commands.items[job->commands.count - 1].environment};

	*error->message = '\0';
	return learn_from_rerun(job->tree, job->rule, &rerunner, error) || !*error->message;
}

void attempt_job(const struct job *job, const struct change_listener *undo, struct buffer *result,
                 volatile bool *is_interrupted)
{
	SCOPED_DESCRIPTOR null_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	SCOPED_DESCRIPTOR output = capture_open();
	struct attempt attempt = {.arena = result->arena,
	                          .job = job,
	                          .undo = undo,
	                          .result = result,
	                          .is_interrupted = is_interrupted,
	                          .null_fd = null_fd,
	                          .output = output};
	struct error error;

	if (!(job->rule ? learn_inputs(&attempt, &error)
	                : run_and_report(&attempt, &(struct trace){0}, &error)))
		add_entry(&attempt, ENTRY_INTERNAL_ERROR, error.message);
	roll_back(&attempt);
}
