// Where to listen: HOST:PORT, [IPv6]:PORT or unix:PATH.
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "base/notice.h"

struct address {
    struct sockaddr_storage socket;
    socklen_t len;
};

#define ADDRESS_TEXT_MAX 128

bool address_parse(const char *text, struct address *address, struct failure *failure);
void address_format(const struct address *address, char text[static ADDRESS_TEXT_MAX]);
// Whether only this machine can reach it.
bool address_is_local(const struct address *address);
// 0 for a Unix socket.
int address_port(const struct address *address);

// Returns a non-blocking socket, or -1. Port 0 in `address` becomes the port that was chosen.
int address_listen(struct address *address, struct failure *failure);
// Closes the socket, and removes its file if it has one.
void address_stop_listening(const struct address *address, int fd);

// Whether the other end of a connected socket is still there, even if it has left input unread.
bool socket_has_peer(int fd);
