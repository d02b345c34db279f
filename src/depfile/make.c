/*
 * The dialect for plain GNU make. Each entry is an expression that yields the file, or a phony
 * target if the file is gone. The usual empty rule for each input will not do: it
 * lets a built-in rule overwrite the input, and `input: ;` overrides a generated input's recipe.
 */
#include "base/digest.h"
#include "base/path.h"
#include "config/path_filter.h"
#include "depfile/dialect.h"

#include <inttypes.h>

#define FORCE ".truedep-force"

/* A name for make's functions, which split their arguments at every space. */
static const char *get_argument(struct depfile_writer *writer, const char *name, const char *path)
{
	if (!strchr(name, ' ') && dialect_can_escape(DEPFILE_MAKE, name))
		return name;
	return dialect_create_symlink(writer, path);
}

static void add_entry(struct depfile_writer *writer, const struct depfile_entry *entry)
{
	buffer_printf(&writer->file.text, " \\\n $(if $(realpath %s),",
	              get_argument(writer, entry->name, entry->path));
	dialect_add_word(writer, dialect_get_name(writer, entry));
	buffer_add_text(&writer->file.text, "," FORCE ")");
	buffered_writer_flush_if_full(&writer->file);
}

/*
 * Built-in rules such as `%: %.sh` would overwrite an input that has a sibling with a known suffix.
 * A pattern rule with no recipe turns them off for the names that it matches. It turns off the
 * project's own match-anything rules too, so it is made only if such a sibling exists.
 */
static void disable_builtin_rules(struct depfile_writer *writer, const struct depfile_entry *entry)
{
	const char *name = dialect_get_name(writer, entry);
	size_t stem = strlen(name) - 1;

	if (entry->is_executed || path_is_system(entry->path))
		return;
	buffer_add_text(&writer->file.text, "$(if $(wildcard $(foreach s,$(SUFFIXES),");
	dialect_add_word(writer, name);
	buffer_add_text(&writer->file.text, "$s)),$(eval ");
	dialect_add_part(writer, name, stem ? stem : 1);
	buffer_add_text(&writer->file.text, stem ? "%:))\n" : ": ;))\n");
	buffered_writer_flush_if_full(&writer->file);
}

/*
 * Runs the check once in each make process, and returns the variable that holds its output: the
 * stamps of the stale steps that need a complete `$?`, or under -n, -q and -t of all stale steps.
 * Before 4.4, make does not export the variables of its command line to $(shell), so they are
 * passed as arguments.
 */
static const char *add_check(struct depfile_writer *writer, const char *state_directory)
{
	const struct depfile *depfile = writer->depfile;
	struct buffer *text = &writer->file.text;
	const char *variable = arena_printf(text->arena, ".truedep-stale-%s", depfile->group_name);
	const char *command =
		arena_printf(text->arena,
	                     "shell $(or $(wildcard %s),truedep) " DEPFILE_CHECK_COMMAND
	                     " $(if $(strip $(foreach o,n q t,$(findstring $o,$(firstword "
	                     "-$(MAKEFLAGS))))),--dry-run)",
	                     get_argument(writer, depfile->program_path, depfile->program_path));

	buffer_printf(
		text,
		"ifndef %s\n%s := checked $(%s -- %s %s $(foreach v,$(.VARIABLES),"
		"$(if $(filter command,$(origin $v)),'$(subst ','\\'',$v=$(value $v))')))\nendif\n",
		variable, variable, command, state_directory, depfile->group_name);
	if (depfile->partial_state_name)
		buffer_printf(text,
		              "$(if $(if $(realpath %s/%s),$(findstring %s,$(%s)),lost),$(%s "
		              "--backdate -- %s))\n",
		              state_directory, depfile->partial_state_name, depfile->stamp_name,
		              variable, command,
		              get_argument(writer, depfile->target, depfile->target_path));
	return variable;
}

void dialect_write_make(struct depfile_writer *writer)
{
	const struct depfile *depfile = writer->depfile;
	struct buffer *text = &writer->file.text;
	const char *list = arena_printf(text->arena, ".truedep-%016" PRIx64,
	                                XXH3_64bits(depfile->target, strlen(depfile->target)));
	const char *state_directory =
		get_argument(writer, depfile->state_directory_name, depfile->state_directory);
	const char *stale_stamps = depfile->is_dirty && !depfile->partial_state_name
	                                   ? NULL
	                                   : add_check(writer, state_directory);

	/* A target with a value of its own for that variable no longer gets the global one. */
	buffer_printf(text, ".PHONY: " FORCE "\n%s := $(.EXTRA_PREREQS) ", list);
	if (depfile->is_dirty)
		buffer_add_text(text, FORCE);
	else
		buffer_printf(
			text,
			"$(if $(realpath %s/%s),$(if $(findstring %s,$(%s))," FORCE ")," FORCE ")",
			state_directory, depfile->stamp_name, depfile->stamp_name, stale_stamps);
	vector_each (entry, &depfile->entries)
		add_entry(writer, entry);

	/*
	 * Since make 4.3 the traced inputs can be kept out of `$^`. make expands .EXTRA_PREREQS
	 * while it iterates over its table of files, and crashes if new names make that grow. So a
	 * rule that is never used enters them first.
	 */
	buffer_printf(text, "\nifneq ($(filter extra-prereqs,$(.FEATURES)),)\n%s: $(%s)\n", list,
	              list);
	dialect_add_word(writer, depfile->target);
	buffer_printf(text, ": .EXTRA_PREREQS += $(%s)\nelse\n", list);
	dialect_add_word(writer, depfile->target);
	buffer_printf(text, ": $(%s)\nendif\n", list);
	vector_each (entry, &depfile->entries)
		disable_builtin_rules(writer, entry);
}
