/* JSON values that several reports share. Each is a new reference. */
#pragma once

#include "audit/model.h"
#include "base/buffer.h"
#include "base/text.h"

/* Appends a document to `out`, and releases it. */
void values_dump(json_t *document, size_t flags, struct buffer *out);

/* Writes a document to `path`, and releases it. */
bool values_save(json_t *document, size_t flags, const char *path, struct error *error);

/* A step's first output. */
json_t *values_encode_name(const struct step *step);

json_t *values_encode_strings(const strings *list);

json_t *values_encode_causes(const struct audit *audit);

/* Lists each step as `encode_step` gives it. */
json_t *values_encode_timing(const struct audit *audit,
                             json_t *(*encode_step)(const struct step *));

/* JSON's null if there was no baseline. */
json_t *values_encode_baseline(const struct audit *audit);

extern const char *const evidence_names[], *const state_names[];
