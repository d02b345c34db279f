#include "depfile/depfile.h"

#include "base/path.h"
#include "config/path_filter.h"
#include "depfile/dialect.h"

static void add_prerequisite(struct depfile_writer *writer, const char *name)
{
	buffer_add_text(&writer->file.text, " \\\n ");
	dialect_add_word(writer, name);
	buffered_writer_flush_if_full(&writer->file);
}

static bool share_top_directory(const char *a, const char *b)
{
	size_t length = 1 + strcspn(b + 1, "/");

	return !strncmp(a, b, length) && (!a[length] || a[length] == '/');
}

/*
 * In a copy of the project, an absolute name would still refer to the original. A command such as
 * Python makes those from its relative arguments, so the relative name is given too. Not so for a
 * directory in the build's own, which could be taken for a phony target.
 */
static void add_relative_alias(struct depfile_writer *writer, const struct depfile_entry *entry)
{
	const char *from = writer->depfile->alias_base;
	enum depfile_format format = writer->depfile->format;

	if (!from || (*entry->name != '/' && dialect_can_escape(format, entry->name)) ||
	    (entry->kind == ENTRY_DIRECTORY && path_below(entry->path, from)) ||
	    path_is_system(entry->path) || !share_top_directory(entry->path, from))
		return;

	const char *name = path_relative(writer->file.text.arena, entry->path, from);

	add_prerequisite(writer, dialect_can_escape(format, name)
	                                 ? name
	                                 : dialect_create_symlink(writer, name));
}

/* One rule, with no comments and no empty rules, is all that ninja and CMake agree on. */
static void write_plain(struct depfile_writer *writer)
{
	const struct depfile *depfile = writer->depfile;
	struct arena *arena = writer->file.text.arena;

	dialect_add_word(writer, depfile->target);
	buffer_add_char(&writer->file.text, ':');
	for (size_t i = 0;
	     i < depfile->entries.count && depfile->entries.count <= DEPFILE_MAX_NINJA_ENTRIES;
	     i++) {
		add_prerequisite(writer, dialect_get_name(writer, &depfile->entries.items[i]));
		if (2 * depfile->entries.count <= DEPFILE_MAX_NINJA_ENTRIES)
			add_relative_alias(writer, &depfile->entries.items[i]);
	}
	/* A file that does not exist keeps a step dirty. */
	if (depfile->is_dirty || depfile->stamp_name)
		add_prerequisite(writer, path_join(arena, depfile->state_directory_name,
		                                   depfile->is_dirty ? DEPFILE_DIRTY_NAME
		                                                     : depfile->stamp_name));
	buffer_add_char(&writer->file.text, '\n');
}

bool depfile_write(const struct depfile *depfile, const char *path, struct error *error)
{
	SCOPED_ARENA(scratch);
	struct depfile_writer writer = {depfile, {{&scratch}, path, error}};

	buffered_writer_keep_if_unchanged(&writer.file);
	if (depfile->format == DEPFILE_MAKE)
		dialect_write_make(&writer);
	else
		write_plain(&writer);
	return buffered_writer_finish(&writer.file);
}
