#include "cli/helper.h"

#include "base/path.h"
#include "cli/commands.h"

#define HELPER "truedep-watch"

int helper_exec(struct arena *arena, const char *mode, const char *setting, const strings *lists,
                size_t list_count, struct error *error)
{
	const char *program = path_find_installed(arena, HELPER);
	strings argv = {0};

	vector_push(arena, &argv, program);
	vector_push(arena, &argv, mode);
	vector_push(arena, &argv, setting);
	for (size_t i = 0; i < list_count; i++) {
		vector_each (word, &lists[i])
			vector_push(arena, &argv, *word);
		vector_push(arena, &argv, i + 1 < list_count ? "--" : NULL);
	}
	if (program)
		execv(program, (char *const *)argv.items);
	error_format(error, true, "cannot run %s, which 'truedep %s' needs",
	             program ? program : HELPER, mode);
	return EXIT_INTERNAL_ERROR;
}

const char *helper_resolve_directory(struct arena *arena, const char *name, struct error *error)
{
	const char *path = path_real(arena, arena_printf(arena, "%s%s", name, *name ? "/" : ""));

	if (!path)
		error_format(error, true, "cannot watch '%s'", name);
	return path;
}
