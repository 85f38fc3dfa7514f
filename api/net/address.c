#include "api/net/address.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/number.h"

static const char *unix_path(const struct address *address) {
    const struct sockaddr_un *local = (const struct sockaddr_un *)&address->socket;
    return local->sun_family == AF_UNIX ? local->sun_path : NULL;
}

static bool parse_path(const char *path, struct address *address, struct failure *failure) {
    struct sockaddr_un *local = (struct sockaddr_un *)&address->socket;
    if (!*path || strlen(path) >= sizeof local->sun_path)
        return failure_set(failure, "a socket's path must be 1 to %zu bytes long",
                           sizeof local->sun_path - 1);
    local->sun_family = AF_UNIX;
    slice_copy_to(local->sun_path, slice_of(path));
    address->len = sizeof *local;
    return true;
}

bool address_parse(const char *text, struct address *address, struct failure *failure) {
    *address = (struct address){0};
    if (slice_starts_with(slice_of(text), SLICE("unix:")))
        return parse_path(text + strlen("unix:"), address, failure);

    const char *colon = strrchr(text, ':');
    int64_t port;
    if (!colon || colon == text || !number_parse_integer(slice_of(colon + 1), &port) || port < 0 ||
        port > UINT16_MAX)
        return failure_set(
            failure, "'%s' is not an address like 127.0.0.1:7380, [::1]:7380 or unix:PATH", text);
    bool bracketed = text[0] == '[' && colon[-1] == ']';
    char host[NI_MAXHOST];
    snprintf(host, sizeof host, "%.*s", (int)(colon - text) - 2 * bracketed, text + bracketed);

    struct addrinfo *found;
    int error =
        getaddrinfo(host, colon + 1, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &found);
    if (error)
        return failure_set(failure, "cannot resolve '%s': %s", host, gai_strerror(error));
    memcpy(&address->socket, found->ai_addr, found->ai_addrlen);
    address->len = found->ai_addrlen;
    freeaddrinfo(found);
    return true;
}

void address_format(const struct address *address, char text[static ADDRESS_TEXT_MAX]) {
    if (unix_path(address)) {
        snprintf(text, ADDRESS_TEXT_MAX, "unix:%s", unix_path(address));
        return;
    }
    char host[INET6_ADDRSTRLEN + 16] = "";
    getnameinfo((const struct sockaddr *)&address->socket, address->len, host, sizeof host, NULL, 0,
                NI_NUMERICHOST);
    snprintf(text, ADDRESS_TEXT_MAX, address->socket.ss_family == AF_INET6 ? "[%s]:%d" : "%s:%d",
             host, address_port(address));
}

bool address_is_local(const struct address *address) {
    const struct sockaddr_in *v4 = (const struct sockaddr_in *)&address->socket;
    const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)&address->socket;
    if (address->socket.ss_family == AF_INET)
        return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return unix_path(address) || IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
}

int address_port(const struct address *address) {
    // The port is at the same offset in both families.
    return unix_path(address) ? 0 : ntohs(((const struct sockaddr_in *)&address->socket)->sin_port);
}

// A socket file outlives a process that was killed, and would block the next start.
static void remove_if_stale(const struct address *address) {
    struct stat file;
    if (lstat(unix_path(address), &file) != 0 || !S_ISSOCK(file.st_mode))
        return;
    int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (probe < 0)
        return;
    if (connect(probe, (const struct sockaddr *)&address->socket, address->len) != 0 &&
        errno == ECONNREFUSED)
        unlink(unix_path(address));
    close(probe);
}

int address_listen(struct address *address, struct failure *failure) {
    if (unix_path(address))
        remove_if_stale(address);
    struct sockaddr *name = (struct sockaddr *)&address->socket;
    int fd = socket(name->sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0) {
        setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        if (name->sa_family == AF_INET6)
            setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
        if (bind(fd, name, address->len) == 0 && listen(fd, INT32_MAX) == 0 &&
            getsockname(fd, name, &address->len) == 0)
            return fd;
    }
    int error = errno;
    char text[ADDRESS_TEXT_MAX];
    address_format(address, text);
    failure_set(failure, "cannot listen on %s: %s%s", text, strerror(error),
                error == EADDRINUSE ? ". Stop the program that has it, or choose another address"
                                    : "");
    if (fd >= 0)
        close(fd);
    return -1;
}

void address_stop_listening(const struct address *address, int fd) {
    if (unix_path(address))
        unlink(unix_path(address));
    close(fd);
}

bool socket_has_peer(int fd) {
    return poll(&(struct pollfd){fd, POLLRDHUP}, 1, 0) <= 0;
}
