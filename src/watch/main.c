/*
 * truedep-watch: the program behind `truedep watch` and `truedep verify`. It is separate because
 * libinotifytools is under the GPL. `truedep` checks the options, and then executes one of these:
 *
 *   truedep-watch watch JOBS|'' BUILD_DIR TARGET...
 *   truedep-watch verify auto|shim ROOT... -- IGNORED... -- COMMAND...
 *
 * Both use notify.h. `verify` runs open_monitor.c beside the tracer. `watch` repeats these stages:
 *
 *   build           runs `truedep build`
 *   plan            reads what the build declares; step_states loads what was traced
 *   gather          converts both to inputs; search finds the files that neither names
 *   self_writes     ignores what the build wrote itself
 *   debounce        waits for a change
 *   hidden_changes  lists the changes that the tool would not detect
 */
#include "base/log.h"
#include "base/text.h"
#include "graph/make/probe.h"
#include "watch/verify.h"
#include "watch/watch.h"

static void exit_out_of_memory(void)
{
	fputs("truedep: out of memory\n", stderr);
	_exit(STATUS_INTERNAL_ERROR);
}

/* Consumes the words up to and including the next `--`, or to the end. */
static strings read_list(struct arena *arena, char ***words)
{
	strings list = {0};

	for (; **words && strcmp(**words, "--") != 0; ++*words)
		vector_push(arena, &list, **words);
	*words += **words != NULL;
	return list;
}

static int run_verify(struct arena *arena, char **words, struct error *error)
{
	const bool shim_only = !strcmp(*words++, "shim");
	const strings roots = read_list(arena, &words), ignored = read_list(arena, &words);

	return verify_command(arena, &(struct trace_request){words, .shim_only = shim_only}, roots,
	                      ignored, error);
}

static int run_watch(struct arena *arena, char **words, struct error *error)
{
	const char *jobs = *words++, *directory = *words++;

	watch_build(directory, read_list(arena, &words), *jobs ? jobs : NULL, error);
	return STATUS_INTERNAL_ERROR;
}

/* make runs its hook through the program that queries it. */
static int run_make_hook(struct arena *arena, char **words, struct error *error)
{
	strings list = {(const char **)words};

	while (words[list.count])
		list.count++;
	return make_probe_note(arena, &list, error) ? STATUS_CLEAN : STATUS_INTERNAL_ERROR;
}

int main(int argc, char **argv)
{
	static struct arena arena;
	struct error error = {""};
	int status = STATUS_INTERNAL_ERROR;

	arena_exhausted = exit_out_of_memory;
	log_open(getenv("TRUEDEP_LOG"));
	if (argc > 2 && !strcmp(argv[1], "verify"))
		status = run_verify(&arena, argv + 2, &error);
	else if (argc > 3 && !strcmp(argv[1], "watch"))
		status = run_watch(&arena, argv + 2, &error);
	else if (argc > 2 && !strcmp(argv[1], MAKE_HOOK_COMMAND))
		status = run_make_hook(&arena, argv + 2, &error);
	else
		error_format(&error, false, "run 'truedep watch' or 'truedep verify' instead");
	if (*error.message)
		log_message("%s", error.message);
	return status;
}
