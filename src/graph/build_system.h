/*
 * The behaviour that differs between the systems that write build files. The rows are defined in
 * handwritten.c, cmake/conventions.c and meson/conventions.c. Any pointer may be NULL.
 */
#pragma once

#include "graph/graph.h"

enum step_role {
	ROLE_ALIAS, /* only names other steps, or creates directories */
	ROLE_GENERATOR,
	ROLE_COMPILE,
	ROLE_LINK,
	ROLE_ACTION,      /* writes no file, and so always runs */
	ROLE_NESTED,      /* runs another build, which has its own graph */
	ROLE_BOOKKEEPING, /* regenerates the build files */
};

/* What a shell command does. */
enum command_kind {
	COMMAND_COMPILE = 1 << 0,
	COMMAND_LINK = 1 << 1,
	COMMAND_LINK_SCRIPT = 1 << 2,
	COMMAND_BUILD = 1 << 3,
	COMMAND_CONFIGURE = 1 << 4,
	COMMAND_MKDIR = 1 << 5,
	COMMAND_FILE_OPERATION = 1 << 6,
	COMMAND_OTHER = 1 << 7,
	COMMAND_QUERY = 1 << 8, /* changes no file */
	COMMAND_TRUEDEP = 1 << 9,
	COMMAND_PROGRESS = 1 << 10, /* only prints */
	COMMAND_RENAME = 1 << 11,   /* or link */
};

/* Returns the `enum command_kind` that `argument` implies for a CMake command, or 0. */
unsigned cmake_classify_argument(const char *program, const char *argument);

struct rule_role {
	const char *substring; /* of a ninja rule's name; NULL ends a list */
	enum step_role role;
};

#define FIX_WITH_RUN "wrap the command in `truedep run`, which finds its inputs"

/* Instructions for the user, in the system's syntax. */
struct fix_texts {
	const char *add_input, *add_ordering, *write_outputs, *declare_output;
	const char *remove_input, *remove_ordering, *remove_glob;
};

struct build;

struct build_system {
	bool is_generator;          /* false if the build files are hand-written */
	bool orders_only_targets;   /* a step outside any `group` has no user-declared ordering */
	bool duplicates_commands;   /* copies a command into each sub-make that needs its output */
	const char *marker_file;    /* identifies a build directory */
	const char *source_file;    /* defines the targets of a source directory */
	const char *module_suffix;  /* of the files that `source_file` includes */
	const char *custom_command; /* the function that defines a generator step */
	const char *target_path;    /* a substring of the paths of a target's private files */
	const char *internal_files; /* space-separated names of files that are not step inputs */
	const char *internal_paths[3]; /* substrings of the paths of more such files */
	const struct rule_role *rule_roles;
	struct fix_texts fixes;

	/* Fills the fields of `build` that the system has recorded in `build->directory`. */
	void (*read_configuration)(struct arena *arena, struct build *build);
	/* Adds what the build tool does not know, such as each step's target. */
	void (*apply_conventions)(struct graph *graph);
	/* Returns the files that the build was generated from. */
	strings (*list_sources)(struct arena *arena, const struct graph *graph);
	/* For make: returns the files that its steps write, without asking make. */
	strings (*list_outputs)(struct arena *arena, const char *directory);
	/* Returns the source directory of a subdirectory of the build, or NULL. */
	const char *(*find_source_directory)(struct arena *arena, const char *directory);
	/* Returns the user's name for the target that `node` refers to. */
	const char *(*get_target_name)(const struct graph *graph, const struct node *node);
	/* Whether `step`, whose output does not exist, is not meant to write it. */
	bool (*is_action)(const struct graph *graph, const struct step *step);
	bool (*is_nested_build)(const struct step *step);
};

extern const struct build_system handwritten_ninja, handwritten_make, cmake_system, meson_system;
