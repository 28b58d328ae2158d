/* So that regexec() is declared with a plain pointer. */
#define _REGEX_NELTS(count)

#include "allocator.h"

#include <dlfcn.h>
#include <errno.h>
#include <jansson.h>
#include <regex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifdef __SANITIZE_ADDRESS__
#define REAL(name) __interceptor_##name
#else
#define REAL(name) __libc_##name
#endif

/* These are called before a sanitizer is ready. */
#define UNSANITIZED __attribute__((no_sanitize("address", "undefined")))

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t nmemb, size_t size);
void *REAL(realloc)(void *block, size_t size);
void REAL(free)(void *block);

static atomic_long allocation_count, failing_number, balance;
static _Thread_local bool is_suspended;

void allocator_fail(long number)
{
	allocation_count = 0;
	failing_number = number;
}

long allocator_stop_failing(void)
{
	failing_number = 0;
	return allocation_count;
}

long allocator_balance(void)
{
#ifdef __SANITIZE_ADDRESS__
	return 0;
#else
	return balance;
#endif
}

/*
 * When an allocation of theirs fails, libarchive may end the process, and libcrypto keeps memory.
 */
static bool is_exempt(const void *caller)
{
	Dl_info place;

	return dladdr(caller, &place) &&
	       (strstr(place.dli_fname, "/libarchive.") || strstr(place.dli_fname, "/libcrypto."));
}

#define fails() fails_for(__builtin_return_address(0))

UNSANITIZED static bool fails_for(const void *caller)
{
	if (is_suspended || ++allocation_count != failing_number || is_exempt(caller))
		return false;
	errno = ENOMEM;
	return true;
}

UNSANITIZED static void *counted(void *block)
{
	balance += block != NULL;
	return block;
}

UNSANITIZED void *malloc(size_t size)
{
	return fails() ? NULL : counted(REAL(malloc)(size));
}

UNSANITIZED void *calloc(size_t nmemb, size_t size)
{
	return fails() ? NULL : counted(REAL(calloc)(nmemb, size));
}

UNSANITIZED void *realloc(void *ptr, size_t size)
{
	if (fails())
		return NULL;
	return ptr ? REAL(realloc)(ptr, size) : counted(REAL(malloc)(size));
}

UNSANITIZED void free(void *ptr)
{
	balance -= ptr != NULL;
	REAL(free)(ptr);
}

/*
 * Jansson 2.14's reader goes on when it cannot grow the buffer of a token: it drops a byte, or
 * trips an assertion. No caller can fix that, so a reading counts as one allocation, and fails as
 * a whole.
 */
json_t *json_loadb(const char *buffer, size_t buflen, size_t flags, json_error_t *error)
{
	__typeof__(json_loadb) *real;
	json_t *value;

	if (fails()) {
		if (error)
			*error = (json_error_t){ .line = -1, .column = -1 };
		return NULL;
	}
	is_suspended = true;
	real = (__typeof__(real))dlsym(RTLD_NEXT, "json_loadb");
	value = real(buffer, buflen, flags, error);
	is_suspended = false;
	return value;
}

json_t *json_loads(const char *input, size_t flags, json_error_t *error)
{
	return input ? json_loadb(input, strlen(input), flags, error) : NULL;
}

/* Likewise, since glibc 2.36 frees a block twice when an allocation in it fails. */
int regcomp(regex_t *preg, const char *pattern, int cflags)
{
	__typeof__(regcomp) *real;
	int status;

	if (fails())
		return REG_ESPACE;
	is_suspended = true;
	real = (__typeof__(real))dlsym(RTLD_NEXT, "regcomp");
	status = real(preg, pattern, cflags);
	is_suspended = false;
	return status;
}

/* And since it leaks. It reports the failure as this does. */
int regexec(const regex_t *preg, const char *String, size_t nmatch, regmatch_t *pmatch, int eflags)
{
	__typeof__(regexec) *real;
	int status;

	if (fails())
		return REG_NOMATCH;
	is_suspended = true;
	real = (__typeof__(real))dlsym(RTLD_NEXT, "regexec");
	status = real(preg, String, nmatch, pmatch, eflags);
	is_suspended = false;
	return status;
}
