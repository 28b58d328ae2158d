#include "image/registry/credentials.h"

#include <fcntl.h>
#include <stdio.h>

#include "base/strlist.h"
#include "base/text/base64.h"
#include "base/text/text_file.h"
#include "host/home.h"
#include "host/subprocess.h"
#include "image/oci/document.h"
#include "proto/image_limits.h"
#include "json/members.h"

/* The key under which Docker stores the default registry's credentials. */
#define DEFAULT_KEY "https://index." DEFAULT_REGISTRY "/v1/"
#define PODMAN_FILE "containers/auth.json"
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

/* A key may be a bare host, or a URL with a path. For Docker, the scheme is optional. */
static bool key_matches(const char *key, const char *registry, bool is_dockers)
{
	const char *start = strstr(key, "://") ? strstr(key, "://") + 3 : key;
	char host[REFERENCE_MAX + 2];

	snprintf(host, sizeof(host), "%.*s",
		 (int)strcspn(start, is_dockers || start > key ? "/" : ""), start);
	return strcasecmp(host, registry) == 0 ||
	       (is_default_registry(host) && is_default_registry(registry));
}

static const char *canonical_key(const char *registry, bool is_dockers)
{
	if (!is_default_registry(registry))
		return registry;
	return is_dockers ? DEFAULT_KEY : DEFAULT_REGISTRY;
}

static const json_t *registry_entry(json_t *table, const char *registry, bool is_dockers)
{
	json_t *entry = json_object_get(table, canonical_key(registry, is_dockers));

	for (void *at = json_object_iter(table); at && !entry;
	     at = json_object_iter_next(table, at))
		if (key_matches(json_object_iter_key(at), registry, is_dockers))
			entry = json_object_iter_value(at);
	return entry;
}

/* A key may name a repository, or a namespace above it. The longest one counts. */
static const json_t *repository_entry(json_t *table, const struct reference *reference,
				      bool is_dockers)
{
	char key[sizeof(reference->registry) + sizeof(reference->repository)];

	snprintf(key, sizeof(key), "%s/%s", canonical_key(reference->registry, false),
		 reference->repository);
	for (char *slash; (slash = strrchr(key, '/')); *slash = '\0')
		if (json_object_get(table, key))
			return json_object_get(table, key);
	return registry_entry(table, reference->registry, is_dockers);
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

static int run_credential_helper(const char *helper, const char *key,
				 struct registry_credentials *credentials, struct vitro_error *err)
{
	AUTO_FREE char *name = format_text("docker-credential-%s", helper);
	AUTO_SUBPROCESS_CALL struct subprocess_call call = {
		.argv = (const char *[]){ name, "get", NULL },
		.input = key,
		.input_size = strlen(key),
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
static int read_config(const char *path, json_t **config, struct vitro_error *err)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC);
	AUTO_BUFFER struct buffer text = { 0 };

	if (fd < 0)
		return errno == ENOENT ? 0 : error_from_errno(err, "cannot read %s", path);
	TRY(text_file_read(fd, path, IMAGE_MAX_DOCUMENT, &text, err));
	if (strspn(buffer_text(&text), " \t\r\n") == text.size)
		return 0;
	return document_parse(&text, path, config, err);
}

static bool has_login(const struct registry_credentials *credentials)
{
	return credentials->basic || credentials->identity_token;
}

static int find_in_file(const char *path, bool is_dockers, const struct reference *reference,
			struct registry_credentials *credentials, struct vitro_error *err)
{
	const char *registry = reference->registry;
	json_auto_t *config = NULL;
	const char *helper;

	TRY(read_config(path, &config, err));
	helper = json_string_value(
		registry_entry(json_object_get(config, "credHelpers"), registry, is_dockers));
	if (!helper)
		helper = string_at(config, "credsStore");
	if (is_set(helper))
		TRY(run_credential_helper(helper, canonical_key(registry, is_dockers), credentials,
					  err));
	if (has_login(credentials) || (is_set(helper) && !is_dockers))
		return 0;
	return read_entry(repository_entry(json_object_get(config, "auths"), reference, is_dockers),
			  credentials, err);
}

/* Adds the path `name` in the directory that `variable` names, or else in `fallback` at home. */
static int add_path(struct strlist *paths, const char *variable, const char *fallback,
		    const char *name)
{
	const char *directory = secure_getenv(variable);
	AUTO_FREE char *usual = is_set(directory) ? NULL : user_home_path(fallback);

	if (is_set(directory))
		return strlist_take(paths, format_text("%s/%s", directory, name));
	if (!usual)
		return errno == ENOENT ? 0 : -1;
	return strlist_take(paths, format_text("%s/%s", usual, name));
}

/* Returns the path of the file that `podman login` writes, or NULL. */
static char *primary_path(void)
{
	const char *chosen = secure_getenv("REGISTRY_AUTH_FILE");
	const char *runtime = secure_getenv("XDG_RUNTIME_DIR");

	if (is_set(chosen))
		return strdup(chosen);
	if (is_set(runtime))
		return format_text("%s/" PODMAN_FILE, runtime);
	return geteuid() == 0 ? strdup("/run/containers/0/auth.json")
			      : format_text("/run/user/%u/" PODMAN_FILE, geteuid());
}

/* The order is that of containers-auth.json(5). A broken file does not hide a later one's login. */
int registry_credentials_find(const struct reference *reference,
			      struct registry_credentials *credentials, struct vitro_error *err)
{
	AUTO_STRLIST struct strlist paths = { 0 };
	struct vitro_error first = { 0 };
	size_t podman_count;

	if (strlist_take(&paths, primary_path()) < 0 ||
	    add_path(&paths, "XDG_CONFIG_HOME", ".config", PODMAN_FILE) < 0)
		return error_no_memory(err);
	podman_count = paths.count;
	if (add_path(&paths, "DOCKER_CONFIG", ".docker", "config.json") < 0)
		return error_no_memory(err);
	for (size_t i = 0; i < paths.count; i++) {
		if (find_in_file(paths.items[i], i >= podman_count, reference, credentials,
				 first.code < 0 ? NULL : &first) < 0)
			registry_credentials_release(credentials);
		if (has_login(credentials))
			return 0;
	}
	if (first.code < 0)
		error_copy(err, &first);
	return first.code;
}
