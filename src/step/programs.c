#include "step/programs.h"

#include "base/path.h"
#include "base/text.h"
#include "config/environment.h"
#include "graph/shell.h"
#include "intercept/program.h"

static const char *find_program(struct arena *arena, const struct step_request *request,
                                const char *name)
{
	const char *search_path = environment_get(request->caller.environment, "PATH");
	char *rest = arena_strdup(arena, search_path && !strchr(name, '/') ? search_path : "");

	for (const char *directory; (directory = strsep(&rest, ":"));) {
		const char *path = path_join(arena, *directory ? directory : ".", name);

		if (!access(path, X_OK))
			return path;
	}
	return NULL;
}

static shell_commands split_command(struct arena *arena, const strings *command)
{
	shell_commands commands = {0};

	if (command->count >= 3 && text_ends_with(command->items[0], "sh") &&
	    !strcmp(command->items[1], "-c"))
		shell_split(arena, command->items[2], &commands);
	return commands;
}

bool programs_need_privileges(const struct step_request *request)
{
	SCOPED_ARENA(scratch);

	/* root installs the seccomp filter without giving anything up. */
	if (!geteuid())
		return false;

	const shell_commands commands = split_command(&scratch, &request->command);

	vector_each (each, &commands) {
		const char *path = each->words.count && !shell_is_idle(each)
		                           ? find_program(&scratch, request, each->words.items[0])
		                           : NULL;

		if (path && program_gains_privileges(path))
			return true;
	}
	return false;
}

bool programs_are_missing(const struct step_request *request)
{
	SCOPED_ARENA(scratch);
	const shell_commands commands = split_command(&scratch, &request->command);

	vector_each (each, &commands) {
		const char *rest = each->end + strspn(each->end, " \t");
		const char *name = each->words.count ? each->words.items[0] : "";

		/* A relative path depends on any `cd` before it. */
		if (rest[0] == '|' && rest[1] != '|' &&
		    shell_split_plain_command(&scratch, name).count &&
		    (*name == '/' || !strchr(name, '/')) && !find_program(&scratch, request, name))
			return true;
	}
	return false;
}
