// The arguments of the hash commands that take `FIELDS count field...`. Each function returns false
// after replying with an error.
#pragma once

#include "commands/expiry.h"

struct field_request {
    const struct slice *fields; // for HSETEX, names and values in turn
    size_t count;               // of fields
    enum expiry_form form;
    int64_t deadline; // NO_DEADLINE unless the form has a time
    unsigned condition;
    bool only_new, only_existing;
};

// key FIELDS count field...
bool field_request_parse_plain(struct call *call, struct field_request *request);
// key time, then [NX | XX | GT | LT] and the fields in either order.
bool field_request_parse_expire(struct call *call, enum expiry_form form,
                                struct field_request *request);
// key, then the options of HGETEX or HSETEX and the fields in any order.
bool field_request_parse_options(struct call *call, bool sets, struct field_request *request);
