#include "api/rest/request.h"
#include "api/state/worker.h"

static void shape_ticket(struct request *request, struct reply_reader *reply) {
    JSON_WRITE_NAME(&request->json, "ticket");
    json_write_text(&request->json, auth_issue_ticket(request->worker->server->auth,
                                                      request->unit->access, request->arena));
    JSON_WRITE_NAME(&request->json, "ttl");
    json_write_integer(&request->json, TICKET_LIFETIME_MS / 1000);
}

static const struct route ticket_routes[] = {
    {POST, "/tickets", TYPE_NONE, 0, NULL, shape_ticket},
};

REGISTER_ROUTES(ticket_routes);
