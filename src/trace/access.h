/* A command's use of one path, after resolving symlinks and renames. */
#pragma once

#include "base/vector.h"

enum use {
	USE_READ = 1 << 0, /* opened for reading, a link or rename source, or a followed symlink */
	USE_WRITE = 1 << 1,
	USE_EXEC = 1 << 2,
	USE_STAT = 1 << 3,
	USE_ABSENT = 1 << 4,
	USE_LIST = 1 << 5,
	USE_DELETE = 1 << 6,
	USE_ANY_CHANGE = USE_WRITE | USE_DELETE,
};

enum {
	USE_KIND_COUNT = 7
};

/* The names of the uses, lowest bit first. */
extern const char *const use_names[USE_KIND_COUNT];

/* A node of the access tree. A directory that was only traversed has no `uses`. */
struct access {
	const char *path;    /* absolute; only the last component may be a symlink */
	const char *link;    /* the target, if `path` is a symlink */
	const char *alias;   /* a path through symlinks that the command used, or NULL */
	const char *program; /* the first program to use it, or else to traverse it */
	struct access *parent, *first_child, *next_sibling;
	uint8_t uses;       /* a mask of enum use */
	uint8_t prior_uses; /* the `uses` of the file that existed before the command */
	uint8_t type;       /* DT_REG and so on; DT_UNKNOWN if it is missing */
	uint8_t final_type; /* of a changed path, from lstat() after the command */
	uint8_t noop_uses;  /* logged changes that left the file as it was; not in `uses` */

	bool replaced : 1;          /* the command created, replaced or removed it */
	bool writable : 1;          /* the command may have changed it in place */
	bool ctime_changed : 1;     /* the command changed its ctime, by a hard link or chmod() */
	bool has_relative_path : 1; /* the command named it by a relative path */
	bool examined : 1;          /* `type` and `link` are set */
	bool opaque : 1;            /* a procfs symlink, which only the command can resolve */
};

typedef VECTOR(const struct access *) accesses;
