#include "workflow/scheduler/env_digest.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>

#include "base/buffer.h"
#include "base/dlopen.h"

#define FUNCTIONS(X) X(EVP_PBE_scrypt)

/* These use 16 MiB, five times over. Digests are stored, so later releases must keep the values. */
#define SCRYPT_N (1U << 14)
#define SCRYPT_R 8
#define SCRYPT_P 5

int env_digest_make(const struct strlist *env, const char *earlier, struct env_digest *digest,
		    struct vitro_error *err)
{
	struct {
		FUNCTIONS(DYNAMIC_POINTER)
	} crypto;
	AUTO_BUFFER struct buffer all = { 0 };
	unsigned char check[3];
	uint64_t salt;

	if (earlier)
		snprintf(digest->text, sizeof(digest->text), "%-*.*s", SALT_DIGITS, SALT_DIGITS,
			 earlier);
	else if (getrandom(&salt, sizeof(salt), 0) == sizeof(salt))
		snprintf(digest->text, sizeof(digest->text), "%016" PRIx64, salt);
	else
		return error_from_errno(err, "cannot get random bytes");
	for (size_t i = 0; i < env->count; i++)
		if (buffer_append(&all, env->items[i], strlen(env->items[i]) + 1) < 0)
			return error_no_memory(err);
	TRY(dynamic_load("libcrypto.so.3", FUNCTIONS(DYNAMIC_NAME), &crypto, err));
	if (!crypto.EVP_PBE_scrypt(buffer_text(&all), all.size, (unsigned char *)digest->text,
				   SALT_DIGITS, SCRYPT_N, SCRYPT_R, SCRYPT_P, 0, check,
				   sizeof(check)))
		return error_set(err, VITRO_E_IO,
				 "libcrypto failed to compute the scrypt digest of the variables");
	snprintf(digest->text + SALT_DIGITS, CHECK_DIGITS + 1, "%02x%02x%x", check[0], check[1],
		 check[2] & 0xfU);
	return 0;
}
