// libmicrohttpd's response objects. Making one with its headers is a fifth of what a small request
// costs outside the kernel, so those for short JSON bodies are reused. An object's length and Date
// are fixed: the pool has a list for each length, and is emptied when the second changes.
#pragma once

#include <microhttpd.h>
#include <time.h>

#include "api/rest/request.h"

#define RESPONSE_DATE_SIZE sizeof "Thu, 01 Jan 1970 00:00:00 GMT"
#define RESPONSE_LONGEST_POOLED 512

void response_format_date(time_t when, char date[static RESPONSE_DATE_SIZE]);
void response_add_headers(struct MHD_Response *response, const struct request *request);

struct pooled_response {
    struct MHD_Response *response;
    struct pooled_response *next;
    const struct response_header *own_headers; // of the request that has it
    time_t second;
    size_t len;
    char body[];
};

// One worker's. A zeroed pool is ready.
struct response_pool {
    time_t second;
    char date[RESPONSE_DATE_SIZE];
    size_t count;
    struct pooled_response *by_length[RESPONSE_LONGEST_POOLED + 1];
};

// A response with this body and the request's headers, or NULL if it is not of the usual kind.
struct pooled_response *response_pool_take(struct response_pool *pool,
                                           const struct request *request, struct slice body);
// Once the response has been sent, and while the request's headers still exist.
void response_pool_return(struct response_pool *pool, struct pooled_response *pooled);
void response_pool_empty(struct response_pool *pool);
