// The two kinds of patch. Each returns false after a fault. If the edit's `is_last` is set, that
// means that nothing follows the patch.
#pragma once

#include "base/json_reader.h"
#include "types/document/edit.h"

// JSON Patch, RFC 6902.
bool document_patch(struct document_edit *edit, const json_t *patch);
// Whether a JSON Patch is well formed, whatever a document holds.
bool document_patch_check(struct document_work *work, const json_t *patch);
// Whether any of its operations is a "copy". It need not be well formed.
bool document_patch_copies(const json_t *patch);
// Merge patch, RFC 7396, of the value at `place`, which may be vacant. With `keeps_places`, it
// removes members by document_mark_removed.
bool document_merge(struct document_edit *edit, const struct document_node *place,
                    struct document_value patch, bool keeps_places);
