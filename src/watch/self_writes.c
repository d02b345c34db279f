#include "watch/self_writes.h"

#include "deps/content.h"
#include "deps/listing.h"

static uint64_t hash_input(const struct input *input)
{
	return S_ISDIR(input->stat.mode) ? listing_hash(input->path, &(struct path_filter){0})
	                                 : content_hash(input->path, &input->stat);
}

bool self_writes_detect(struct input *input, const struct build_run *build)
{
	struct history *history = &input->history, before = *history;

	if (input->roles & ROLE_BUILT)
		return true;
	history->hash = hash_input(input);
	history->changed_in_last_build = history->hash != before.hash;
	history->is_written_by_build |= map_get(&build->written, input->path) != NULL;
	return history->is_written_by_build &&
	       (!history->changed_in_last_build || before.changed_in_last_build);
}

void self_writes_record_edit(struct input *input)
{
	if (input->history.is_written_by_build)
		input->history.hash = hash_input(input);
}
