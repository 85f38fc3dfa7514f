// The two kinds of patch. The document shares values with the patch, so a patch may be applied only
// once. Each returns false after a fault.
#pragma once

#include "types/document/edit.h"

// JSON Patch, RFC 6902.
bool document_patch(struct document_edit *edit, const json_t *patch);
// Whether a JSON Patch is well formed, whatever a document holds.
bool document_patch_check(struct document_work *work, const json_t *patch);
// Merge patch, RFC 7396, of the value at `place`, which may be vacant.
bool document_merge(struct document_edit *edit, const struct document_node *place, json_t *patch);
