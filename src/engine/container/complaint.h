/* The clients' exit statuses tell nothing apart, so their words have to. */
#pragma once

#include "base/error.h"
#include "engine/container/dialect.h"

enum complaint {
	COMPLAINT_OTHER,
	COMPLAINT_NO_PERMISSION, /* to reach the daemon */
	COMPLAINT_NO_DAEMON,
	COMPLAINT_REGISTRY_FAULT, /* one that may pass */
	COMPLAINT_NO_IMAGE,
	COMPLAINT_NO_OBJECT, /* a container or a volume */
	COMPLAINT_BAD_IMAGE,
	COMPLAINT_IN_USE,
	COMPLAINT_DISK_FULL,
	COMPLAINT_REMOTE_CLIENT, /* it does not know a flag for the engine's own machine */
	COMPLAINT_NO_CPU_QUOTA, /* as for a user to whom systemd does not delegate the controller */
};

enum complaint complaint_in(const char *words, bool uses_registry);
/* Reports that `command` failed, with the code and the hint that its words call for. */
int complaint_report(const struct dialect *dialect, const char *command, const char *words,
		     bool uses_registry, struct vitro_error *err);
