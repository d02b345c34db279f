/*
 * One run of a build tool under `truedep build`. This memfd is shared by `truedep build`, the tool
 * shim in each ninja or make process, and each step.
 */
#pragma once

#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>

/* The path of the memfd. */
#define BUILD_PASS_VARIABLE "TRUEDEP_BUILD"

#define BUILD_PASS_SEALS (F_SEAL_SEAL | F_SEAL_GROW | F_SEAL_SHRINK)

/* make gives each recipe its `$@`, `$^` and `$?` in the variables that start with this. */
#define BUILD_RULE_PREFIX "TRUEDEP_RULE_"
#define BUILD_TARGET_VARIABLE BUILD_RULE_PREFIX "TARGET"

/* The hidden subcommand: truedep build-step PASS PROCESS_ID COMMAND [ARG]... */
#define BUILD_STEP_COMMAND "build-step"

enum build_tool {
	TOOL_OTHER, /* such as `cmake --build`, which starts one of these */
	TOOL_NINJA,
	TOOL_MAKE,
};

/* What stat() tells the tool about a file, until the file changes or its recipe starts. */
struct mtime_override {
	uint64_t inode;
	int64_t ctime_ns;
	int64_t mtime_ns; /* 0 makes the file appear to be missing */
	_Atomic bool is_cancelled;
};

enum {
	BUILD_EXAMINED_BITS = 1 << 22,
	BUILD_WARNING_SIZE = 1024
};

struct build_pass {
	int64_t started_ns;
	int pid;         /* of `truedep build` */
	int start_errno; /* why the tool could not be executed, or 0 */
	uint8_t tool;
	bool traces_all, is_dry_run, is_dedicated;
	_Atomic bool is_attached; /* the tool shim has seen a tool call stat() */
	_Atomic bool has_started_commands, has_warning;
	char warning[BUILD_WARNING_SIZE];
	char program[PATH_MAX], tool_program[PATH_MAX], tool_shim[PATH_MAX], makefile[PATH_MAX];
	char directory[PATH_MAX], source_directory[PATH_MAX], manifest[PATH_MAX];

	/* The files that the tool has passed to stat(), by their keys modulo the size. */
	_Atomic uint8_t examined[BUILD_EXAMINED_BITS / CHAR_BIT];

	uint64_t override_count;
	struct mtime_override overrides[]; /* sorted by inode */
};

/* Returns NULL unless `path` is the value of BUILD_PASS_VARIABLE for a pass that is running. */
struct build_pass *build_pass_attach(const char *path);

/* Returns the override for a file with this status, or NULL. */
struct mtime_override *build_pass_find_override(struct build_pass *pass, uint64_t inode,
                                                int64_t ctime_ns);
int build_pass_compare_overrides(const void *a, const void *b);

/* `key` is the inode number of a file, or build_pass_hash_name() of its name as given. */
void build_pass_mark_examined(struct build_pass *pass, uint64_t key);
bool build_pass_was_examined(const struct build_pass *pass, uint64_t key);
uint64_t build_pass_hash_name(const char *name);

/* `path` is that of a program, whose name may end with a version. */
enum build_tool build_tool_identify(const char *path);
