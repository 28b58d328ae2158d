#include "image/oci/digest.h"

#include <openssl/evp.h>
#include <stdio.h>

#include "base/dlopen.h"

#define FUNCTIONS(X)            \
	X(EVP_MD_CTX_new)       \
	X(EVP_MD_CTX_free)      \
	X(EVP_MD_CTX_copy_ex)   \
	X(EVP_get_digestbyname) \
	X(EVP_DigestInit_ex)    \
	X(EVP_DigestUpdate)     \
	X(EVP_DigestFinal_ex)

struct hasher {
	struct {
		FUNCTIONS(DYNAMIC_POINTER)
	} crypto;
	EVP_MD_CTX *state;
	bool failed;
};

bool digest_is_hex(const char *text)
{
	return strspn(text, "0123456789abcdef") == DIGEST_DIGITS && !text[DIGEST_DIGITS];
}

int digest_parse(const char *text, struct digest *digest, struct vitro_error *err)
{
	size_t skip = strlen(DIGEST_PREFIX);

	if (!text)
		return error_set(err, VITRO_E_BAD_INPUT, "a digest is missing");
	if (strncmp(text, DIGEST_PREFIX, skip) != 0 || !digest_is_hex(text + skip))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "the digest '%.200s' is not sha256: and 64 lower-case hex digits",
				 text);
	memcpy(digest->hex, text + skip, sizeof(digest->hex));
	return 0;
}

int digest_expect(const struct digest *found, const struct digest *expected, const char *what,
		  struct vitro_error *err)
{
	if (digest_equal(found, expected))
		return 0;
	return error_set(err, VITRO_E_BAD_INPUT,
			 "%s is corrupt: its digest is sha256:%s and should be sha256:%s", what,
			 found->hex, expected->hex);
}

int hasher_new(struct hasher **hasher, struct vitro_error *err)
{
	return hasher_new_of("SHA256", hasher, err);
}

int hasher_new_of(const char *algorithm, struct hasher **hasher, struct vitro_error *err)
{
	AUTO_HASHER struct hasher *made = calloc(1, sizeof(*made));

	if (!made)
		return error_no_memory(err);
	TRY(dynamic_load("libcrypto.so.3", FUNCTIONS(DYNAMIC_NAME), &made->crypto, err));
	made->state = made->crypto.EVP_MD_CTX_new();
	if (!made->state ||
	    !made->crypto.EVP_DigestInit_ex(made->state,
					    made->crypto.EVP_get_digestbyname(algorithm), NULL))
		return error_set(err, VITRO_E_IO, "libcrypto offers no %s", algorithm);
	*hasher = take_pointer(&made);
	return 0;
}

void hasher_add(struct hasher *hasher, const void *bytes, size_t size)
{
	hasher->failed |= !hasher->crypto.EVP_DigestUpdate(hasher->state, bytes, size);
}

int hasher_finish(struct hasher *hasher, struct digest *digest, struct vitro_error *err)
{
	EVP_MD_CTX *copy = hasher->crypto.EVP_MD_CTX_new();
	unsigned char sum[EVP_MAX_MD_SIZE];
	unsigned size = 0;

	hasher->failed |= !copy || !hasher->crypto.EVP_MD_CTX_copy_ex(copy, hasher->state) ||
			  !hasher->crypto.EVP_DigestFinal_ex(copy, sum, &size);
	hasher->crypto.EVP_MD_CTX_free(copy);
	if (hasher->failed)
		return error_set(err, VITRO_E_IO, "libcrypto failed to compute a digest");
	for (size_t i = 0; i < size && i < DIGEST_DIGITS / 2; i++)
		snprintf(digest->hex + 2 * i, 3, "%02x", sum[i]);
	return 0;
}

void hasher_free(struct hasher **hasher)
{
	if (*hasher && (*hasher)->state)
		(*hasher)->crypto.EVP_MD_CTX_free((*hasher)->state);
	free(take_pointer(hasher));
}

int digest_of(const void *bytes, size_t size, struct digest *digest, struct vitro_error *err)
{
	AUTO_HASHER struct hasher *hasher = NULL;

	TRY(hasher_new(&hasher, err));
	hasher_add(hasher, bytes, size);
	return hasher_finish(hasher, digest, err);
}
