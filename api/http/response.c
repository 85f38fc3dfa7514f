#include "api/http/response.h"

#include "base/memory.h"

#define MAX_POOLED 1024

void response_format_date(time_t when, char date[static RESPONSE_DATE_SIZE]) {
    strftime(date, RESPONSE_DATE_SIZE, "%a, %d %b %Y %T GMT", gmtime_r(&when, &(struct tm){0}));
}

static void add_common_headers(struct MHD_Response *response, const struct request *request) {
    if (request->status != MHD_HTTP_NO_CONTENT)
        MHD_add_response_header(response, "Content-Type",
                                request->content_type ?: "application/json; charset=utf-8");
    MHD_add_response_header(response, "Cache-Control", request->cache_control ?: "no-store");
}

static void add_own_headers(struct MHD_Response *response, const struct request *request) {
    for (const struct response_header *header = request->response_headers; header;
         header = header->next)
        MHD_add_response_header(response, header->name, header->value);
}

void response_add_headers(struct MHD_Response *response, const struct request *request) {
    add_common_headers(response, request);
    add_own_headers(response, request);
}

static struct pooled_response *pooled_new(const struct response_pool *pool,
                                          const struct request *request, size_t len) {
    struct pooled_response *pooled = memory_resize_scratch(NULL, sizeof *pooled + len);
    *pooled = (struct pooled_response){
        MHD_create_response_from_buffer(len, pooled->body, MHD_RESPMEM_PERSISTENT),
        .second = pool->second, .len = len};
    if (!pooled->response) {
        memory_free_scratch(pooled);
        return NULL;
    }
    MHD_add_response_header(pooled->response, "Date", pool->date);
    add_common_headers(pooled->response, request);
    return pooled;
}

static void pooled_free(struct pooled_response *pooled) {
    MHD_destroy_response(pooled->response);
    memory_free_scratch(pooled);
}

static struct pooled_response *pop(struct response_pool *pool, size_t len) {
    struct pooled_response *pooled = pool->by_length[len];
    if (pooled) {
        pool->by_length[len] = pooled->next;
        pool->count--;
    }
    return pooled;
}

void response_pool_empty(struct response_pool *pool) {
    for (size_t len = 0; pool->count; len++)
        for (struct pooled_response *pooled; (pooled = pop(pool, len));)
            pooled_free(pooled);
}

struct pooled_response *response_pool_take(struct response_pool *pool,
                                           const struct request *request, struct slice body) {
    if (body.len > RESPONSE_LONGEST_POOLED || request->content_type || request->cache_control ||
        request->status == MHD_HTTP_NO_CONTENT)
        return NULL;
    time_t now = time(NULL);
    if (UNLIKELY(now != pool->second)) {
        response_pool_empty(pool);
        pool->second = now;
        response_format_date(now, pool->date);
    }
    struct pooled_response *pooled = pop(pool, body.len) ?: pooled_new(pool, request, body.len);
    if (!pooled)
        return NULL;
    slice_copy_to(pooled->body, body);
    add_own_headers(pooled->response, request);
    pooled->own_headers = request->response_headers;
    return pooled;
}

void response_pool_return(struct response_pool *pool, struct pooled_response *pooled) {
    bool is_reusable = pooled->second == pool->second && pool->count < MAX_POOLED;
    for (const struct response_header *header = pooled->own_headers; header && is_reusable;
         header = header->next)
        is_reusable = MHD_del_response_header(pooled->response, header->name, header->value);
    if (!is_reusable) {
        pooled_free(pooled);
        return;
    }
    pooled->next = pool->by_length[pooled->len];
    pool->by_length[pooled->len] = pooled;
    pool->count++;
}
