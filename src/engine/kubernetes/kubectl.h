/* Calls the user's own kubectl, and makes sense of how it fails. */
#pragma once

#include "base/wire.h"
#include "engine/docker/client.h"
#include "json/members.h"

#define KUBERNETES "kubernetes"
#define ROLE_HINT "`vitro doctor --engine kubernetes` lists the rights that are missing"
/* A user's kuberc may have it ask first. With no answer, it deletes nothing and exits with 0. */
#define KUBECTL_DELETE "delete", "--interactive=false", "--wait=false"
/* A kuberc may give `get` a default for --output, and that does not go with --raw. */
#define KUBECTL_VERSION "get", "--raw=/version", "--output="

struct kubectl {
	char *path;
	char *context; /* NULL for kubectl's own choice, like `namespace` */
	char *namespace;
	bool has_answered; /* until then, the cluster is not waited for as long */
};

#define AUTO_KUBECTL AUTO(kubectl_close)

/* What is NULL is taken from the environment, if it is there. */
int kubectl_open(struct kubectl *kubectl, const char *context, const char *namespace,
		 struct vitro_error *err);
/* Names what was left to kubectl, so that a later `use-context` cannot lead elsewhere. */
int kubectl_pin(struct kubectl *kubectl, struct vitro_error *err);
void kubectl_close(struct kubectl *kubectl);
/* Of the context and the namespace. */
wire_codec kubectl_place_codec;

struct kubectl_flag {
	char text[40];
};

/*
 * --request-timeout. With no context it sets none: in a pod, any timeout makes kubectl pass over
 * the pod's service account and call localhost.
 */
struct kubectl_flag kubectl_timeout(const struct kubectl *kubectl, unsigned seconds);

/* Starts a command line with the program, the place and `words`. */
int kubectl_line(const struct kubectl *kubectl, const char *const *words, struct strlist *line);

/*
 * `answer` may be NULL. It is set to NULL if nothing was printed. A refusal that may pass has the
 * fault FAULT_BUSY, and one because the object exists has the code name_taken.
 */
int kubectl_call(const struct kubectl *kubectl, const char *const *words, json_t **answer,
		 struct vitro_error *err);
/* Takes `manifest` over, which is NULL if memory ran out. */
int kubectl_create(const struct kubectl *kubectl, json_t *manifest, json_t **created,
		   struct vitro_error *err);
/* Reports what kubectl wrote to its stderr, with the code and the hint that it calls for. */
int kubectl_report(const char *errors, struct vitro_error *err);
