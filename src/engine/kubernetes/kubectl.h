/* Runs the user's kubectl, and classifies its failures. */
#pragma once

#include "base/wire.h"
#include "engine/docker/client.h"
#include "json/members.h"

#define KUBERNETES "kubernetes"
#define ROLE_HINT "`vitro doctor --engine kubernetes` lists the missing permissions"
/* A kuberc may make `delete` prompt. Without an answer, it deletes nothing and exits with 0. */
#define KUBECTL_DELETE "delete", "--interactive=false", "--wait=false"
/* A kuberc may give `get` a default --output, which conflicts with --raw. */
#define KUBECTL_VERSION "get", "--raw=/version", "--output="

struct kubectl {
	char *path;
	char *context; /* NULL for kubectl's own choice, like `namespace` */
	char *namespace;
	bool has_answered; /* a shorter timeout applies until the cluster has answered */
};

#define AUTO_KUBECTL AUTO(kubectl_close)

/* A NULL `context` or `namespace` is taken from the environment, if it is set there. */
int kubectl_open(struct kubectl *kubectl, const char *context, const char *namespace,
		 struct vitro_error *err);
/* Resolves kubectl's default context and namespace, so that a later `use-context` has no effect. */
int kubectl_pin(struct kubectl *kubectl, struct vitro_error *err);
void kubectl_close(struct kubectl *kubectl);
/* Encodes the context and the namespace. */
wire_codec kubectl_target_codec;

struct kubectl_flag {
	char text[40];
};

/*
 * Returns a --request-timeout flag. Without a context the timeout is 0, because in a pod any
 * timeout makes kubectl ignore the service account and connect to localhost.
 */
struct kubectl_flag kubectl_timeout(const struct kubectl *kubectl, unsigned seconds);

/* Starts a command line with the program, the context, the namespace and `words`. */
int kubectl_line(const struct kubectl *kubectl, const char *const *words, struct strlist *line);

/*
 * `answer` may be NULL, and is set to NULL if kubectl printed nothing. A temporary refusal has the
 * fault FAULT_BUSY. If the object already exists, the code is name_taken.
 */
int kubectl_call(const struct kubectl *kubectl, const char *const *words, json_t **answer,
		 struct vitro_error *err);
/* Takes ownership of `manifest`, which is NULL if memory ran out. */
int kubectl_create(const struct kubectl *kubectl, json_t *manifest, json_t **created,
		   struct vitro_error *err);
/* Turns kubectl's stderr into an error with a suitable code and hint. */
int kubectl_report(const char *errors, struct vitro_error *err);
