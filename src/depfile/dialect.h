/* Escaping of names, for each depfile format. */
#pragma once

#include "base/buffered_writer.h"
#include "base/map.h"
#include "depfile/depfile.h"

struct depfile_writer {
	const struct depfile *depfile;
	struct buffered_writer file;
	struct map links; /* the symlinks created so far */
};

/* Whether the reader takes this name, once dialect_add_word() has escaped it. */
bool dialect_can_escape(enum depfile_format format, const char *name);

void dialect_add_word(struct depfile_writer *writer, const char *name);
void dialect_add_part(struct depfile_writer *writer, const char *name, size_t length);

/* Returns a name for `path` through a new symlink in the state directory. A path that is
 * relative to `alias_base` gets a relative link. */
const char *dialect_create_symlink(struct depfile_writer *writer, const char *path);

/* Returns `entry->name` if it can be escaped, and otherwise a name through a symlink. */
const char *dialect_get_name(struct depfile_writer *writer, const struct depfile_entry *entry);

void dialect_write_make(struct depfile_writer *writer);
