// Which web pages may use the server. A browser will send a request to this machine on behalf of
// any page, so those from other sites are refused unless --cors-origin lists them.
#pragma once

#include "api/config/config.h"
#include "api/rest/request.h"

bool site_check_config(const struct config *config, struct failure *failure);

// Fails the request unless it comes from no page, from our own, or from a listed one.
bool site_admits(struct request *request);
// Whether it comes from a listed origin. If so, its response gets what lets the page read it.
bool site_allows_reading(struct request *request);
// For an OPTIONS request from a listed origin: makes the response to a preflight.
void site_answer_preflight(struct request *request);
