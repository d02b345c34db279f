#include "driver/build/makefile.h"

#include "depfile/dialect.h"

/*
 * An exported variable is expanded for each recipe. $(value) avoids a warning where the automatic
 * variables are undefined. The empty recipe keeps make from searching for a rule for this file.
 */
#define PREAMBLE \
	"MAKEFILE_LIST := $(filter-out $(.truedep-self),$(MAKEFILE_LIST))\n" \
	"export " BUILD_TARGET_VARIABLE " = $(value @)\n" \
	"export " BUILD_INPUTS_VARIABLE " = $(filter-out $(.truedep-self),$(value ^))\n" \
	"export " BUILD_NEWER_INPUTS_VARIABLE " = $(value ?)\n" \
	"$(.truedep-self): ;\n"

static void add_forced_target(struct depfile_writer *writer, const struct forced_target *target)
{
	struct buffer *text = &writer->file.text;

	if (!dialect_can_escape(DEPFILE_MAKE, target->name) || strpbrk(target->directory, "\n\\"))
		return;
	buffer_add_text(text, ".truedep-directory := ");
	for (const char *c = target->directory; *c; c++)
		buffer_printf(text, "%s%c", *c == '$' ? "$" : *c == '#' ? "\\" : "", *c);
	buffer_add_text(text, "\nifeq ($(CURDIR),$(.truedep-directory))\n"
	                      "ifneq ($(filter extra-prereqs,$(.FEATURES)),)\n");
	dialect_add_word(writer, target->name);
	buffer_add_text(text, ": .EXTRA_PREREQS += $(.truedep-self)\nelse\n");
	dialect_add_word(writer, target->name);
	buffer_add_text(text, ": $(.truedep-self)\nendif\nendif\n");
}

const char *makefile_format(struct arena *arena, const char *path,
                            const struct pass_overrides *overrides)
{
	struct depfile_writer writer = {&(struct depfile){DEPFILE_MAKE}, {{arena}}};

	buffer_printf(&writer.file.text, ".truedep-self := %s\n" PREAMBLE, path);
	vector_each (target, &overrides->forced_targets)
		add_forced_target(&writer, target);
	return writer.file.text.data;
}
