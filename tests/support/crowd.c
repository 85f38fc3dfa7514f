#include "tests/support/crowd.h"

int crowd_setup(void **state) {
    static struct crowd crowd;
    struct config config = http_config();
    config.threads = 4;
    crowd.http = http_open(config);
    for (size_t i = 0; i < CLIENTS; i++)
        crowd.clients[i] = http_client_open(crowd.http->port);
    *state = &crowd;
    return 0;
}

int crowd_teardown(void **state) {
    struct crowd *crowd = *state;
    for (size_t i = 0; i < CLIENTS; i++)
        http_client_close(crowd->clients[i]);
    http_close(crowd->http);
    return 0;
}
