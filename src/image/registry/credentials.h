/* Finds what `docker login` saved for a registry: in Docker's config.json, or through a helper. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* If neither field is set, there are no credentials. */
struct login {
	char *basic; /* USER:PASSWORD, in base64 */
	char *identity_token;
};

#define AUTO_LOGIN AUTO(login_release)

/* `registry` is HOST[:PORT], and `credentials` must be zeroed. */
int login_find(const char *registry, struct login *login, struct vitro_error *err);
void login_release(struct login *login);
