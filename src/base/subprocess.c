#include "base/subprocess.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

int subprocess_run(const struct subprocess *process)
{
	posix_spawn_file_actions_t actions;
	pid_t child;
	int status;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, process->output, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, process->errors, STDERR_FILENO);
	posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	posix_spawn_file_actions_addchdir_np(&actions, process->directory);

	int spawn_errno = posix_spawnp(&child, process->argv[0], &actions, NULL, process->argv,
	                               process->environment ?: environ);

	posix_spawn_file_actions_destroy(&actions);
	errno = spawn_errno;
	return spawn_errno || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 ? -1 : status;
}

int capture_open(void)
{
	int capture = memfd_create("truedep-capture", MFD_CLOEXEC);

	if (capture >= 0)
		fcntl(capture, F_SETFL, O_APPEND);
	return capture;
}

char *capture_take(struct arena *arena, int capture, size_t *size)
{
	off_t end = lseek(capture, 0, SEEK_END);
	char *text = arena_alloc(arena, end > 0 ? (size_t)end + 1 : 1);
	ssize_t read_size = end > 0 ? pread(capture, text, (size_t)end, 0) : 0;

	if (ftruncate(capture, 0) || read_size < 0)
		read_size = 0;
	if (size)
		*size = (size_t)read_size;
	return text;
}

const char *capture_tail(struct arena *arena, const char *text, int line_count)
{
	const size_t max_length = 800;
	const char *end = text + strlen(text);

	while (end > text && end[-1] == '\n')
		end--;

	const char *start = end;

	while (start > text && (size_t)(end - start) < max_length &&
	       (start[-1] != '\n' || --line_count))
		start--;
	return arena_copy(arena, start, (size_t)(end - start));
}
