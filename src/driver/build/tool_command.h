/* Reads the command line of ninja or make, as far as `truedep build` needs it. */
#pragma once

#include "base/vector.h"
#include "tool_shim/build_pass.h"

enum tool_mode {
	MODE_BUILD,
	MODE_DRY_RUN, /* it reports what it would build */
	MODE_OTHER,   /* it builds nothing, as for --version, `ninja -t` and `make -t` */
};

struct tool_command {
	enum build_tool tool;
	enum tool_mode mode;
	const char *directory; /* as given; "." by default */
	const char *file;      /* the last -f option, or NULL */
	bool has_goals;
	strings graph_arguments; /* those that select the steps: goals and, for make, options */
	strings assignments;     /* make's NAME=VALUE */
};

/* `words` is followed by a NULL. */
struct tool_command tool_command_parse(struct arena *arena, const char *program,
                                       const strings *words, char *const *environment);

/* Whether `words` is `cmake --build` or `meson compile`. */
bool tool_command_starts_tool(const strings *words);

/* Finds a program as execvp() does, but passes over links to truedep. Sets errno on failure. */
const char *tool_command_find_program(struct arena *arena, const char *name);
