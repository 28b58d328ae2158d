#include "image/registry/credentials.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/io.h"
#include "base/text/base64.h"
#include "host/subprocess.h"
#include "image/oci/document.h"
#include "image/oci/reference.h"
#include "proto/image_limits.h"
#include "json/members.h"

/* The key under which Docker stores the default registry's credentials. */
#define DEFAULT_KEY "https://index." DEFAULT_REGISTRY "/v1/"
/* A helper may be waiting for someone to unlock a key ring. */
#define HELPER_TIMEOUT_MS 120000

void registry_credentials_release(struct registry_credentials *credentials)
{
	free(credentials->basic);
	free(credentials->identity_token);
	*credentials = (struct registry_credentials){ 0 };
}

static bool is_set(const char *text)
{
	return text && *text;
}

static int copy_if_set(char **field, const char *text, struct vitro_error *err)
{
	if (!is_set(text))
		return 0;
	*field = strdup(text);
	return *field ? 0 : error_no_memory(err);
}

static int set_password(struct registry_credentials *credentials, const char *user,
			const char *password, struct vitro_error *err)
{
	AUTO_BUFFER struct buffer coded = { 0 };
	AUTO_FREE char *pair = NULL;

	if (!is_set(user) || !password)
		return 0;
	pair = format_text("%s:%s", user, password);
	if (!pair || base64_encode(pair, strlen(pair), &coded) < 0)
		return error_no_memory(err);
	credentials->basic = take_pointer(&coded.data);
	return 0;
}

/* A key may be a bare host, or a URL with a path. */
static bool key_matches(const char *key, const char *registry)
{
	const char *start = strstr(key, "://") ? strstr(key, "://") + 3 : key;
	char host[REFERENCE_MAX + 2];

	snprintf(host, sizeof(host), "%.*s", (int)strcspn(start, "/"), start);
	return strcasecmp(host, registry) == 0 ||
	       (is_default_registry(host) && is_default_registry(registry));
}

static const char *canonical_key(const char *registry)
{
	return is_default_registry(registry) ? DEFAULT_KEY : registry;
}

static const json_t *entry_for(json_t *table, const char *registry)
{
	json_t *entry = json_object_get(table, canonical_key(registry));

	for (void *at = json_object_iter(table); at && !entry;
	     at = json_object_iter_next(table, at))
		if (key_matches(json_object_iter_key(at), registry))
			entry = json_object_iter_value(at);
	return entry;
}

static int read_entry(const json_t *entry, struct registry_credentials *credentials,
		      struct vitro_error *err)
{
	size_t kept = 0;

	TRY(copy_if_set(&credentials->identity_token, string_at(entry, "identitytoken"), err));
	TRY(copy_if_set(&credentials->basic, string_at(entry, "auth"), err));
	if (!credentials->basic)
		return set_password(credentials, string_at(entry, "username"),
				    string_at(entry, "password"), err);
	/* base64(1) breaks its lines, and Docker does not mind. */
	for (const char *at = credentials->basic; *at; at++)
		if (*at != '\r' && *at != '\n')
			credentials->basic[kept++] = *at;
	credentials->basic[kept] = '\0';
	return 0;
}

static int run_credential_helper(const char *helper, const char *registry,
				 struct registry_credentials *credentials, struct vitro_error *err)
{
	AUTO_FREE char *name = format_text("docker-credential-%s", helper);
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = (const char *[]){ name, "get", NULL },
		.input = canonical_key(registry),
		.input_size = strlen(canonical_key(registry)),
		.timeout_ms = HELPER_TIMEOUT_MS,
	};
	json_auto_t *answer = NULL;
	const char *user;
	int status;

	if (!name)
		return error_no_memory(err);
	if (strchr(helper, '/'))
		return error_set(err, VITRO_E_BAD_INPUT,
				 "'%s' is not a valid credential helper name", helper);
	status = subprocess_run(&call, err);
	TRY(status);
	if (status != 0 && strstr(buffer_text(&call.output), "credentials not found"))
		return 0;
	if (status != 0)
		return error_set(err, VITRO_E_IO, "%s failed with status %d: %.300s", name, status,
				 buffer_text(call.errors.size ? &call.errors : &call.output));
	TRY(document_parse(&call.output, "the credential helper's answer", &answer, err));
	user = string_at(answer, "Username");
	if (user && strcmp(user, "<token>") == 0)
		return copy_if_set(&credentials->identity_token, string_at(answer, "Secret"), err);
	return set_password(credentials, user, string_at(answer, "Secret"), err);
}

/* Leaves `config` NULL if there is none. */
static int read_config(json_t **config, struct vitro_error *err)
{
	const char *directory = secure_getenv("DOCKER_CONFIG");
	const char *home = secure_getenv("HOME");
	AUTO_BUFFER struct buffer bytes = { 0 };
	AUTO_FREE char *path = NULL;

	if (!is_set(directory) && !is_set(home))
		return 0;
	path = is_set(directory) ? format_text("%s/config.json", directory)
				 : format_text("%s/.docker/config.json", home);
	if (!path)
		return error_no_memory(err);
	if (read_file(AT_FDCWD, path, IMAGE_MAX_DOCUMENT, &bytes) < 0)
		return errno == ENOENT ? 0 : error_from_errno(err, "cannot read %s", path);
	if (strspn(buffer_text(&bytes), " \t\r\n") == bytes.size)
		return 0;
	return document_parse(&bytes, path, config, err);
}

int registry_credentials_find(const char *registry, struct registry_credentials *credentials,
			      struct vitro_error *err)
{
	json_auto_t *config = NULL;
	const char *helper;

	TRY(read_config(&config, err));
	helper = json_string_value(entry_for(json_object_get(config, "credHelpers"), registry));
	if (!helper)
		helper = string_at(config, "credsStore");
	if (is_set(helper))
		TRY(run_credential_helper(helper, registry, credentials, err));
	if (credentials->basic || credentials->identity_token)
		return 0;
	return read_entry(entry_for(json_object_get(config, "auths"), registry), credentials, err);
}
