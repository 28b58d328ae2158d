/* The Linux capabilities that the supervisor keeps in a container or a pod. */
#pragma once

/*
 * Expands to a list of string literals that each start with `prefix`. The supervisor needs SETPCAP
 * to drop the other capabilities permanently from each program.
 */
#define CONTAINER_CAPS(prefix)                                                                  \
	prefix "CHOWN", prefix "DAC_OVERRIDE", prefix "FOWNER", prefix "FSETID", prefix "KILL", \
		prefix "NET_BIND_SERVICE", prefix "SETGID", prefix "SETUID", prefix "SETPCAP"
