/* A build's inputs. Each is watched before its stat(), so that no change is lost. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "step/state.h"

/* Which changes require a build. An input with no role is only a recorded dependency. */
enum role {
	ROLE_CONTENTS = 1 << 0,   /* any change counts */
	ROLE_PRESENCE = 1 << 1,   /* it matches a glob, so its creation and deletion count */
	ROLE_REQUIRED = 1 << 2,   /* no build succeeds without it */
	ROLE_BUILD_FILE = 1 << 3, /* it defines the steps */
	ROLE_BUILT = 1 << 4,      /* the build writes it, so only changes between builds count */
	ROLE_GUESSED = 1 << 5,    /* a step that failed may have read it */
};

/* A recorded dependency on a path. */
struct reference {
	struct step_state *state;
	struct dependency *dependency;
	struct reference *next;
};

/* The changes to a path during builds; see self_writes.h. */
struct history {
	uint64_t hash;
	bool changed_in_last_build; /* the last build left different contents */
	bool is_written_by_build;   /* according to a trace */
};

struct input {
	const char *path; /* absolute; no component but the last is a symlink */
	struct file_stat stat;
	struct input *target; /* if it is a symlink */
	struct reference *references;
	struct history history;
	uint8_t roles;
	bool has_event : 1;      /* inotify has reported it since its last stat() */
	bool is_being_saved : 1; /* according to inotify it is missing or open for writing */
	bool changed : 1;        /* it is a reason for the next build */
	bool is_new : 1;         /* it was missing before that change */
};

typedef VECTOR(struct input *) input_list;

/* A directory that is watched, or that will be if it appears. */
struct directory_watch {
	uint32_t events;
	strings globs; /* a new entry that matches one may be a new input */
};

/* Start from inputs_new(). Its arena owns everything. */
struct inputs {
	struct arena arena;
	const char *build_directory;
	input_list list;
	struct map paths, directory_watches;
	struct error fatal_error;   /* why watching cannot continue, or "" */
	struct error watch_warning; /* why one directory is not watched, or "" */
};

/* Call notify_open() first. */
struct inputs *inputs_new(const char *build_directory);
void inputs_free(struct inputs *inputs);

/* Finds or adds `path`, and adds `roles` to it and to its symlink targets. */
struct input *inputs_add(struct inputs *inputs, const char *path, unsigned roles);

/* `state` must outlive `inputs`. */
void inputs_add_dependency(struct inputs *inputs, struct step_state *state,
                           struct dependency *dependency);

/* Watches the names in a directory. */
struct directory_watch *inputs_watch_names(struct inputs *inputs, const char *directory);

/* Whether the recorded dependency has changed. */
bool reference_is_stale(const struct reference *reference, const struct input *input);
bool input_has_stale_reference(const struct input *input);

/* Whether the change from `before` to `input->stat` requires a build. */
bool input_differs(const struct input *input, const struct file_stat *before);
