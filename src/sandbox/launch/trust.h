/*
 * The trust stores of the host and of a sandbox with bound secrets. The sandbox's is a copy of its
 * image's, with the secret proxy's CA added. It is in a tmpfs, so no diff or image includes it, and
 * variables point programs to it.
 */
#pragma once

#include "base/buffer.h"
#include "base/strlist.h"

struct trust {
	struct buffer ca;	  /* in PEM; empty if the sandbox has no bound secrets */
	struct strlist own_files; /* the stores that the sandbox's variables named before */
};

/* Appends the host's CAs in PEM, from SSL_CERT_FILE and SSL_CERT_DIR if they are set. */
int trust_read_host(struct buffer *pem, struct vitro_error *err);

int trust_set_variables(struct trust *trust, struct strlist *env);
/* Writes the sandbox's store, or writes it again. */
int trust_install(const struct trust *trust, int control_fd, struct vitro_error *err);
void trust_release(struct trust *trust);
