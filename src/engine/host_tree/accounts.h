/* Generates the accounts of the image "host" from this machine's system accounts. */
#pragma once

#include "engine/host_tree/files.h"

/* The ids of system accounts are lower. This one is the user "sandbox". */
#define FIRST_PERSON_ID 1000

struct host_accounts {
	struct buffer passwd;
	struct buffer shadow;
	struct buffer group;
	struct buffer gshadow;
};

#define AUTO_HOST_ACCOUNTS AUTO(host_accounts_release)

/* They have no person's account, no comment and no password. */
int host_accounts_make(struct host_accounts *accounts);
void host_accounts_release(struct host_accounts *accounts);
