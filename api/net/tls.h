// TLS for the HTTP port, the RESP port and connections to a Redis, on GnuTLS.
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "api/config/config.h"

#define TLS_PRIORITIES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"
// The most plain bytes in one record.
#define TLS_RECORD_SIZE (16 * KIB)

// The credentials of one side, which any thread may use.
struct tls_context;
// One connection. This is what GnuTLS's gnutls_session_t points to.
struct gnutls_session_int;
typedef struct gnutls_session_int tls_session;

// From --tls-cert and --tls-key.
struct tls_context *tls_new_server(const struct config *config, struct failure *failure);
// From --upstream-ca, or the system's authorities; and from --upstream-cert and --upstream-key.
struct tls_context *tls_new_client(const struct config *config, struct failure *failure);
// Reads the files again, for the sessions that begin from now on. A failure changes nothing.
bool tls_reload(struct tls_context *tls, struct failure *failure);
// Its sessions must have ended. It may be NULL.
void tls_context_free(struct tls_context *tls);

// For a session that libmicrohttpd has created.
void tls_set_credentials(struct tls_context *tls, tls_session *session);

tls_session *tls_accept(struct tls_context *tls, int fd);
// The peer's certificate must be for one of the two `names`, which must outlive the session.
tls_session *tls_connect(struct tls_context *tls, int fd, const char *const names[static 2]);
// Returns the epoll events to wait for before calling again, 0 once it is done, or -1.
int tls_handshake(tls_session *session, struct failure *failure);
// Does not close the descriptor. It may be NULL.
void tls_close(tls_session *session);

// As recv and send on a non-blocking socket, which is what they are if `session` is NULL.
// `len` must be at least TLS_RECORD_SIZE, so that no bytes stay behind where epoll cannot see them.
ssize_t tls_recv(tls_session *session, int fd, char *to, size_t len);
// After a short count or EAGAIN, the next call must begin with the bytes that were not counted.
ssize_t tls_send(tls_session *session, int fd, struct slice bytes);
