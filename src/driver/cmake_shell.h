/*
 * The shell text of a custom command, exactly as CMake and the build tool made it.
 *
 * Quoting that text from inside CMake would mean redoing CMake's escaping before its generator
 * expressions have values. So the text stays where CMake puts it, and the package puts this first:
 *
 *     truedep cmake RULE && exit || exit && : # TEXT
 *
 * The shell never reaches TEXT. truedep takes it from the shell's command line, and gives it to a
 * new shell under the tracer, so that redirections, globs and substitutions are all seen.
 */
#pragma once

#include "driver/cmake_rule.h"

struct cmake_script {
	const char *shell;
	const char *text;          /* the project's commands; NULL if more of them are to come */
	const char *ninja_depfile; /* where ninja expects a copy of the depfile; or NULL */
};

/* Under Ninja, where one shell gets all the commands. The last, which makes that copy, is left out.
 */
bool cmake_shell_read_all(struct arena *arena, const struct cmake_rule *rule,
                          struct cmake_script *script, struct error *error);

/* Under Makefiles, where each has its own shell. `line` counts from 1. */
bool cmake_shell_read_line(struct arena *arena, const struct cmake_rule *rule, size_t line,
                           struct cmake_script *script, struct error *error);

/* Saves the line in a file, unless it is the last: then the script becomes all of them, in order.
 */
bool cmake_shell_join_lines(struct arena *arena, const struct cmake_rule *rule, size_t line,
                            struct cmake_script *script, struct error *error);
