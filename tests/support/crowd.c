#include "tests/support/crowd.h"

struct crowd *crowd_open(struct config config) {
    static struct crowd crowd;
    crowd.http = http_open(config);
    for (size_t i = 0; i < CLIENTS; i++)
        crowd.clients[i] = http_client_open(crowd.http->port);
    return &crowd;
}

int crowd_setup(void **state) {
    struct config config = http_config();
    config.threads = 4;
    *state = crowd_open(config);
    return 0;
}

int crowd_teardown(void **state) {
    struct crowd *crowd = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_client_close(crowd->clients[i]);
    http_close(crowd->http);
    return 0;
}
