// A document's saved form, for its value class.
#pragma once

#include "types/saver.h"

void document_save(const void *root, struct buffer *out);
void *document_load(struct decoder *in);
struct saver *document_start_saver(const struct value *value);
