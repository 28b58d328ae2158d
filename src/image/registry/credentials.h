/* Finds what `docker login` saved for a registry: in Docker's config.json, or through a helper. */
#pragma once

#include "base/cleanup.h"
#include "base/error.h"

/* With neither field set, there is no login. */
struct login {
	char *basic; /* USER:PASSWORD, in base64 */
	char *identity_token;
};

#define AUTO_LOGIN AUTO(login_release)

/* `registry` is HOST[:PORT], and `login` is zeroed. */
int login_find(const char *registry, struct login *login, struct vitro_error *err);
void login_release(struct login *login);
