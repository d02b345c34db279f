#include "depfile/dialect.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

#include <inttypes.h>
#include <sys/param.h>

/* ninja 1.11 stops at a path of more than 60 components, and CMake may add some. */
enum {
	MAX_COMPONENTS = 40
};

static const struct {
	const char *plain, *escaped;
} dialects[] = {
	[DEPFILE_NINJA] = {"_+,@~(){}%=[]!:", " #$"},
	[DEPFILE_CMAKE] = {"_+,@", " "},
	[DEPFILE_MAKE] = {"_+@", " "},
};

static bool is_plain_everywhere(unsigned char c)
{
	return (unsigned)((c | 0x20) - 'a') < 26 || (c >= '-' && c <= '9') || c >= 0x80;
}

bool dialect_can_escape(enum depfile_format format, const char *name)
{
	size_t components = 0;
	const char *c = name;

	for (; *c; c++) {
		components += *c == '/';
		if (!is_plain_everywhere((unsigned char)*c) &&
		    !strchr(dialects[format].plain, *c) && !strchr(dialects[format].escaped, *c))
			return false;
	}
	return c > name && *name != ' ' && c[-1] != ' ' && c[-1] != ':' &&
	       components < MAX_COMPONENTS;
}

void dialect_add_part(struct depfile_writer *writer, const char *name, size_t length)
{
	/* Only a target, for which no link can stand in, has any of the others. */
	const char *special = writer->depfile->format == DEPFILE_MAKE ? " #$:%*?[=;" : " #$";

	for (const char *end = name + length;; name++) {
		size_t plain = MIN(strcspn(name, special), (size_t)(end - name));

		buffer_add(&writer->file.text, name, plain);
		if ((name += plain) == end)
			return;
		if (*name == '=' || *name == ';')
			buffer_printf(&writer->file.text, "$(strip %s%c)", *name == ';' ? "\\" : "",
			              *name);
		else
			buffer_printf(&writer->file.text, "%c%c", *name == '$' ? '$' : '\\', *name);
	}
}

void dialect_add_word(struct depfile_writer *writer, const char *name)
{
	dialect_add_part(writer, name, strlen(name));
}

/* Returns the last components of `path` that need no escape in any format, with their slash. */
static const char *find_plain_suffix(const char *path)
{
	const char *tail = strchr(path, '\0');
	size_t components = 0;

	for (const char *c = tail - 1;
	     c > path && (is_plain_everywhere((unsigned char)*c) || *c == '_'); c--)
		if (*c == '/' && ++components < MAX_COMPONENTS / 2)
			tail = c;
	return tail;
}

const char *dialect_create_symlink(struct depfile_writer *writer, const char *path)
{
	/* One symlink to a directory serves all the files in it. */
	struct arena *arena = writer->file.text.arena;
	const char *tail = find_plain_suffix(path),
		   *target = arena_copy(arena, path, (size_t)(tail - path));

	if (*path != '/')
		target = path_relative(
			arena,
			path_normalize(arena,
		                       path_join(arena, writer->depfile->alias_base, target)),
			path_join(arena, path_resolve(arena, writer->depfile->state_directory),
		                  "links"));

	const char *name =
		arena_printf(arena, "links/%016" PRIx64, XXH3_64bits(target, strlen(target)));
	const char *link = path_join(arena, writer->depfile->state_directory, name);

	if (map_add(arena, &writer->links, name) && symlink(target, link) && errno != EEXIST &&
	    (!file_make_directories(path_get_directory(arena, link)) ||
	     (symlink(target, link) && errno != EEXIST)))
		writer->file.failed =
			!error_system(writer->file.error, "cannot create the link %s", link);
	return arena_printf(arena, "%s/%s%s", writer->depfile->state_directory_name, name, tail);
}

const char *dialect_get_name(struct depfile_writer *writer, const struct depfile_entry *entry)
{
	if (dialect_can_escape(writer->depfile->format, entry->name))
		return entry->name;
	return dialect_create_symlink(writer, entry->path);
}
