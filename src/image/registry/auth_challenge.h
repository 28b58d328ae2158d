/* Reads a WWW-Authenticate header, in which a server says how to log in. */
#pragma once

#include "base/strlist.h"

/* In order of preference, the best last. */
enum auth_scheme { AUTH_NONE, AUTH_BASIC, AUTH_BEARER };

struct challenge {
	enum auth_scheme scheme;
	struct strlist parameters; /* NAME=VALUE, with the name in lower case */
};

#define AUTO_CHALLENGE AUTO(challenge_release)

/* Keeps the best of the header's challenges, if that is better than the one in `best`. */
int challenge_read(const char *header, struct challenge *best);
void challenge_release(struct challenge *challenge);
