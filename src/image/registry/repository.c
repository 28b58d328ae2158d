#include "image/registry/repository.h"

#include <stdio.h>

#include "image/oci/document.h"
#include "image/oci/manifest.h"
#include "image/registry/auth_challenge.h"
#include "proto/image_limits.h"
#include "json/io.h"
#include "json/members.h"

#define MAX_TOKEN_RESPONSE (1U << 20)

int remote_open(struct remote *remote, const struct reference *reference,
		struct progress_tracker *tracker, struct vitro_error *err)
{
	bool is_local = host_is_loopback(reference->registry);

	remote->reference = reference;
	remote->tracker = tracker;
	remote->scheme = is_local ? NULL : "https";
	return http_new(&remote->http, is_local, tracker, err);
}

static bool copy_text(char **to, const char *from)
{
	*to = from ? strdup(from) : NULL;
	return *to || !from;
}

int remote_copy(struct remote *remote, const struct remote *from, struct vitro_error *err)
{
	TRY(remote_open(remote, from->reference, from->tracker, err));
	remote->scheme = from->scheme;
	remote->has_read_credentials = from->has_read_credentials;
	remote->credentials_error = from->credentials_error;
	if (!copy_text(&remote->authorization, from->authorization) ||
	    !copy_text(&remote->credentials.basic, from->credentials.basic) ||
	    !copy_text(&remote->credentials.identity_token, from->credentials.identity_token))
		return error_no_memory(err);
	return 0;
}

void remote_close(struct remote *remote)
{
	http_free(remote->http);
	free(remote->authorization);
	registry_credentials_release(&remote->credentials);
}

/* Writes "HTTP 404", followed by the server's message if the body has the standard error format. */
static void describe_status(const struct http_response *response, char *text, size_t size)
{
	json_auto_t *body =
		json_read(buffer_text(&response->error_body), response->error_body.size, 0, NULL);
	const char *words =
		string_at(json_array_get(json_object_get(body, "errors"), 0), "message");

	if (!words)
		words = string_at(body, "details");
	snprintf(text, size, "HTTP %ld%s%.300s", response->status, words ? ": " : "",
		 words ? words : "");
}

static int denied(const struct remote *remote, const char *description, struct vitro_error *err)
{
	const struct reference *reference = remote->reference;
	bool has_credentials = remote->credentials.basic || remote->credentials.identity_token;
	/* Registries give the same answer for a private image as for a missing one. */
	int code =
		error_set(err, VITRO_E_NO_SUCH_IMAGE,
			  "%s denies access %s, or has no such image (%s)", reference->registry,
			  has_credentials ? "to the saved login" : "without a login", description);

	if (remote->credentials_error.code < 0)
		error_hint(err, "the saved login could not be read: %.700s",
			   remote->credentials_error.message);
	else
		error_hint(err, "check the name, or run `docker login %s` or `podman login`",
			   reference->registry);
	return code;
}

static int check_status(const struct remote *remote, const struct http_response *response,
			const char *what, struct vitro_error *err)
{
	const char *registry = remote->reference->registry;
	char description[400];

	if (response->status == 200 || response->status == 206)
		return 0;
	describe_status(response, description, sizeof(description));
	if (response->status == 401 || response->status == 403)
		return denied(remote, description, err);
	if (response->status == 404)
		return error_set(err, VITRO_E_NO_SUCH_IMAGE, "%s has no %s (%s)", registry, what,
				 description);
	error_describe(err, VITRO_E_TRANSPORT, 0, "%s failed to return the %s%s (%s)", registry,
		       what, response->tries > 1 ? ", even after retries" : "", description);
	if (response->retry_after > 0)
		error_hint(err, "the registry asks you to retry after %ld seconds",
			   response->retry_after);
	if (http_status_is_transient(response->status))
		return error_classify(VITRO_E_TRANSPORT, CLIENT_ERROR_REGISTRY_FAULT, err);
	return VITRO_E_TRANSPORT;
}

static int set_authorization(struct remote *remote, const char *scheme, const char *secret,
			     struct vitro_error *err)
{
	for (const char *at = secret; *at; at++)
		if ((unsigned char)*at < ' ')
			return error_set(err, VITRO_E_BAD_INPUT,
					 "the login or token for %s has a control character",
					 remote->reference->registry);
	free(remote->authorization);
	remote->authorization = format_text("%s %s", scheme, secret);
	return remote->authorization ? 0 : error_no_memory(err);
}

/* A query takes each scope as a field of its own. OAuth's form takes the list as it is. */
static int add_scopes(const char *scopes, bool is_form, struct buffer *fields)
{
	AUTO_FREE char *list = strdup(scopes);
	char *rest = list;

	for (const char *scope; (scope = strsep(&rest, is_form ? "" : " "));)
		if (*scope)
			TRY(http_add_field(fields, "scope", scope));
	return list ? 0 : -1;
}

static int token_fields(const struct remote *remote, const struct challenge *challenge,
			struct buffer *fields)
{
	AUTO_FREE char *scope = format_text("repository:%s:pull", remote->reference->repository);
	const char *service = env_get(&challenge->parameters, "service");
	const char *asked = env_get(&challenge->parameters, "scope");

	if (!scope)
		return -1;
	if (service)
		TRY(http_add_field(fields, "service", service));
	TRY(add_scopes(asked && asked[strspn(asked, " ")] ? asked : scope,
		       remote->credentials.identity_token != NULL, fields));
	if (!remote->credentials.identity_token)
		return 0;
	TRY(http_add_field(fields, "grant_type", "refresh_token"));
	TRY(http_add_field(fields, "client_id", "vitro"));
	return http_add_field(fields, "refresh_token", remote->credentials.identity_token);
}

static int parse_token(struct remote *remote, const struct buffer *body, struct vitro_error *err)
{
	json_auto_t *answer = NULL;
	const char *token;

	TRY(document_parse(body, "the token server's answer", &answer, err));
	token = string_at(answer, "token");
	if (!token || !*token)
		token = string_at(answer, "access_token");
	if (!token || !*token)
		return error_set(err, VITRO_E_TRANSPORT, "the token server of %s gave no token",
				 remote->reference->registry);
	return set_authorization(remote, "Bearer", token, err);
}

static int fetch_token(struct remote *remote, const struct challenge *challenge,
		       struct vitro_error *err)
{
	const char *realm = env_get(&challenge->parameters, "realm");
	AUTO_HTTP_RESPONSE struct http_response response = { 0 };
	AUTO_BUFFER struct buffer fields = { 0 }, body = { 0 };
	struct http_request request = { .url = realm,
					.body = &body,
					.body_limit = MAX_TOKEN_RESPONSE };
	AUTO_FREE char *url = NULL;

	if (!realm)
		return error_set(err, VITRO_E_TRANSPORT, "%s does not say where to get a token",
				 remote->reference->registry);
	if (token_fields(remote, challenge, &fields) < 0)
		return error_no_memory(err);
	if (remote->credentials.identity_token) {
		request.form = fields.data;
	} else {
		url = format_text("%s%c%s", realm, strchr(realm, '?') ? '&' : '?', fields.data);
		if (!url)
			return error_no_memory(err);
		request.url = url;
		if (remote->credentials.basic) {
			TRY(set_authorization(remote, "Basic", remote->credentials.basic, err));
			request.authorization = remote->authorization;
		}
	}
	TRY(http_fetch(remote->http, &request, &response, err));
	TRY(check_status(remote, &response, "token", err));
	return parse_token(remote, &body, err);
}

/* Returns 1 if there are new credentials to retry the request with. */
static int authenticate(struct remote *remote, const struct strlist *headers,
			struct vitro_error *err)
{
	AUTO_CHALLENGE struct challenge challenge = { 0 };

	for (size_t i = 0; i < headers->count; i++)
		if (challenge_read(headers->items[i], &challenge) < 0)
			return error_no_memory(err);
	if (challenge.scheme == AUTH_NONE)
		return 0;
	/* A broken helper must not stand in the way of a public image. */
	if (!remote->has_read_credentials)
		registry_credentials_find(remote->reference, &remote->credentials,
					  &remote->credentials_error);
	remote->has_read_credentials = true;
	if (challenge.scheme == AUTH_BEARER)
		TRY(fetch_token(remote, &challenge, err));
	else if (remote->credentials.basic)
		TRY(set_authorization(remote, "Basic", remote->credentials.basic, err));
	return challenge.scheme == AUTH_BEARER || remote->credentials.basic;
}

static int send_request(struct remote *remote, const char *path, struct http_request *request,
			struct http_response *response, struct vitro_error *err)
{
	char url[4 * REFERENCE_MAX];

	request->url = url;
	request->authorization = remote->authorization;
	do {
		request->probes_tls = !remote->scheme;
		snprintf(url, sizeof(url), "%s://%s/v2/%s/%s",
			 remote->scheme ? remote->scheme : "https",
			 reference_server(remote->reference), remote->reference->repository, path);
		TRY(http_fetch(remote->http, request, response, err));
		if (request->probes_tls)
			remote->scheme = response->status ? "https" : "http";
	} while (request->probes_tls && !response->status);
	return 0;
}

/* Any request may meet a challenge, because a token can expire in the middle of a pull. */
static int get_authenticated(struct remote *remote, const char *path, const char *what,
			     struct http_request request, struct vitro_error *err)
{
	AUTO_HTTP_RESPONSE struct http_response response = { 0 };

	TRY(send_request(remote, path, &request, &response, err));
	if (response.status == 401) {
		int should_retry = authenticate(remote, &response.challenges, err);

		TRY(should_retry);
		if (should_retry)
			TRY(send_request(remote, path, &request, &response, err));
	}
	return check_status(remote, &response, what, err);
}

int remote_get_manifest(struct remote *remote, const struct digest *digest, struct buffer *out,
			struct vitro_error *err)
{
	struct http_request request = {
		.accept = MEDIA_INDEX ", " MEDIA_MANIFEST ", " MEDIA_DOCKER_INDEX
				      ", " MEDIA_DOCKER_MANIFEST,
		.body = out,
		.body_limit = IMAGE_MAX_DOCUMENT,
	};
	char path[TAG_MAX + 32];

	snprintf(path, sizeof(path), "manifests/%s%s", digest ? DIGEST_PREFIX : "",
		 digest ? digest->hex : remote->reference->tag);
	return get_authenticated(remote, path, "image of that name", request, err);
}

int remote_get_blob(struct remote *remote, const struct digest *digest, http_sink *sink,
		    void *context, struct vitro_error *err)
{
	char path[DIGEST_DIGITS + 32], what[DIGEST_DIGITS + 32];

	snprintf(path, sizeof(path), "blobs/" DIGEST_PREFIX "%s", digest->hex);
	snprintf(what, sizeof(what), "blob " DIGEST_PREFIX "%s", digest->hex);
	return get_authenticated(remote, path, what,
				 (struct http_request){ .sink = sink, .context = context }, err);
}
