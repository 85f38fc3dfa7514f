// DELETE /admin/idempotency, which works in slices.
#include "api/routes/common.h"

#define RECORDS_PER_SLICE 1000

static void bind_forget(struct request *request) {
    REQUEST_STEP(request, "FORGET", arena_integer(request->arena, RECORDS_PER_SLICE));
    if (!request->state)
        request->state = ARENA_NEW(request->arena, int64_t);
}

static void shape_forget(struct request *request, struct reply_reader *reply) {
    int64_t *deleted = request->state, more = reply_read_integer(reply);
    *deleted += more;
    if (more == RECORDS_PER_SLICE)
        request_again(request);
    else
        json_add_integer(&request->json, "deleted", *deleted);
}

static const struct route idempotency_routes[] = {
    {DELETE, "/admin/idempotency", TYPE_NONE, ROUTE_NO_BATCH, bind_forget, shape_forget,
     .role = ROLE_ADMIN},
};

REGISTER_ROUTES(idempotency_routes);
