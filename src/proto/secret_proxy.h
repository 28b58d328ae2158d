/*
 * The protocol of the secret proxy, the only process besides the caller that has the values of
 * bound secrets. Like the launch protocol, it may change without a new PROTOCOL_VERSION.
 *
 * The keeper starts the proxy, but the values bypass it, since a native supervisor is a clone of
 * the keeper. The library sends FRAME_LAUNCH with a struct secret_proxy_config on a socket of its
 * own, and the answer is a struct buffer with the CA's certificate in PEM.
 *
 * For each connection to a bound host, the keeper passes the descriptors of enum handoff_fd, and
 * sends FRAME_CONNECT with a struct handoff on the first of them. Before a request leaves with a
 * value in it, the proxy sends FRAME_EVENT there with a struct secret_use, and waits for an answer.
 */
#pragma once

#include "base/wire.h"
#include "net/endpoint.h"

#define SECRET_PROXY_NAME "vitro-secrets"
#define MAX_SECRET_NAME 63

/* The descriptors that the proxy starts with. */
enum { SECRET_PROXY_FD_LIBRARY = 3, SECRET_PROXY_FD_KEEPER, SECRET_PROXY_FD_PROGRAM };

enum handoff_fd {
	HANDOFF_CONTROL,
	HANDOFF_FROM_WORKLOAD,
	HANDOFF_TO_WORKLOAD,
	HANDOFF_SERVER, /* connected to an address of the target that the allow-list accepts */
	HANDOFF_FD_COUNT,
};

struct bound_secret {
	char *name;
	struct strlist hosts; /* HOST[:PORT] */
	char *placeholder;
	char *value; /* NULL in stored settings */
};

struct bound_secrets {
	struct bound_secret *items;
	size_t count;
};

struct secret_proxy_config {
	struct bound_secrets secrets;
	struct buffer trusted; /* the certificates that the host trusts, in PEM */
};

struct handoff {
	struct endpoint target;
	bool is_loopback;    /* the server's address is on the host's loopback */
	struct buffer early; /* what was already read from the workload */
};

struct secret_use {
	char name[MAX_SECRET_NAME + 1];
	bool is_tls;
};

/* A host without a port stands for ports 80 and 443, as in the allow-list. */
bool bound_hosts_have(const struct strlist *hosts, const struct endpoint *target);

wire_codec bound_secret_codec;
wire_codec bound_secrets_codec;
wire_codec secret_proxy_config_codec;
wire_codec certificate_codec;
wire_codec handoff_codec;
wire_codec secret_use_codec;
