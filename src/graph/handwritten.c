#include "graph/build_system.h"

const struct build_system handwritten_ninja = {
	.internal_files = ".ninja_log .ninja_deps .ninja_lock",
	.fixes.add_input = "add it as an implicit input, after `|`, or " FIX_WITH_RUN,
	.fixes.add_ordering =
		"add it as an input, spelled as its step spells it; with a depfile, `||` will do",
	.fixes.write_outputs = "have the step write each output, last of all; if it keeps an "
			       "unchanged one, set `restat = 1`",
	.fixes.declare_output =
		"declare it as an implicit output, after `|`, or have the step remove it",
	.fixes.remove_input = "remove it from the inputs, or " FIX_WITH_RUN,
	.fixes.remove_ordering = "remove it from after `||`",
	.fixes.remove_glob = "drop the glob, and " FIX_WITH_RUN,
};

/* Includes the makefiles of Autotools. */
const struct build_system handwritten_make = {
	.internal_files = "Makefile Makefile.in config.status config.log libtool .dirstamp",
	.internal_paths = {"/.deps/"},
	.fixes.add_input = "add it to the prerequisites, or " FIX_WITH_RUN,
	.fixes.add_ordering =
		"add it to the prerequisites; with a depfile, an order-only one will do",
	.fixes.write_outputs = "have the recipe write or touch its target, last of all; if it "
			       "makes no file, declare it .PHONY",
	.fixes.declare_output =
		"make it a target of the rule, with `&:`, or have the recipe remove it",
	.fixes.remove_input = "remove it from the prerequisites, or " FIX_WITH_RUN,
	.fixes.remove_ordering = "remove the order-only prerequisite",
	.fixes.remove_glob = "drop the glob, and " FIX_WITH_RUN,
};
