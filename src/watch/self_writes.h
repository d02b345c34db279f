/*
 * Decides whether the build or the user changed an input during a build.
 *
 * inotify does not report the writer, so such a change triggers another build. If that repeats, one
 * build is traced to find the files that it writes. A change to one of those is then the build's if
 * the contents are the same, or differ in consecutive builds, as with a date.
 */
#pragma once

#include "watch/build.h"
#include "watch/inputs.h"

/* For an input that changed during the build: whether the build wrote it. Updates its history. */
bool self_writes_detect(struct input *input, const struct build_run *build);

/* For an input that changed between builds. */
void self_writes_record_edit(struct input *input);
