#include "commands/string/access.h"

void reply_string_part(struct call *call, const struct string *string, size_t offset, size_t len) {
    if (string->form == STRING_RAW) {
        reply_blob(call->reply, string->blob, (struct slice){string->blob->data + offset, len});
        return;
    }
    char *bytes = reply_blank_bytes(call->reply, len);
    if (bytes)
        string_read(string, offset, len, bytes);
}

void reply_string_of(struct call *call, const struct key *key) {
    const struct string *string = &key->value.string;
    if (!key->exists || key->value.type != TYPE_STRING)
        reply_null(call->reply);
    else if (string->form == STRING_EMBEDDED)
        reply_bytes(call->reply, string->text);
    else
        reply_string_part(call, string, 0, string_len(string));
}
