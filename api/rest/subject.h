// The thing that a request's path names (a key, or one of its members), and how to ask about it.
#pragma once

#include "api/rest/request.h"

// Narrows a JSON route's subject to a part of the document.
extern const struct param param_pointer;

bool subject_is_named(const struct request *request);
// Whether it is that whole key, and not a part of it.
bool subject_is_key(const struct request *request);

// Adds one read, which subject_exists interprets. That may loosen the read's test as a guard.
void subject_ask_existence(const struct request *request, struct unit *unit);
bool subject_exists(struct step *read, const struct unit *unit);

// Adds reads, perhaps none. Each string that they answer is content for which a client may hold an
// ETag.
void subject_ask_content(const struct request *request, struct unit *unit);

// How to ask whether a member exists, by the route's type and the end of its path. Any other path
// names its key.
struct member_kind {
    enum value_type type;
    const char *path_end;
    const char *command;
    size_t repeats; // of the member, as an argument
};

#define REGISTER_MEMBER_KIND(type, path_end, command, repeats)                                     \
    static const struct member_kind member_kind = {type, path_end, command, repeats};              \
    REGISTRY_ADD(member_kinds, member_kind)
