// Which web pages may use the server. A browser will send a request to this machine on behalf of
// any page, so those from other sites are refused unless --cors-origin lists them.
#pragma once

#include "api/config/config.h"
#include "api/rest/request.h"

bool cors_check_config(const struct config *config, struct failure *failure);

// Fails a cross-origin request whose origin is not listed.
bool cors_check_origin(struct request *request);
// If the request's origin is listed, adds the CORS response headers and returns true.
bool cors_add_headers(struct request *request);
// For an OPTIONS request from a listed origin: makes the response to a preflight.
void cors_answer_preflight(struct request *request);
