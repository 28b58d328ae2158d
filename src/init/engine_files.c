#include "init/engine_files.h"

const struct engine_file engine_files[] = {
	{ "/etc/hosts", "hosts" },
	{ "/etc/hostname", "hostname" },
	{ "/etc/resolv.conf", "resolv.conf" },
	{ "/etc/localtime", "localtime" },
	{ "/run/.containerenv", ".containerenv" },
	{ "/dev/termination-log", "" },
	/* CRI-O's copies of the image's, with a line for an id that those lack. */
	{ "/etc/passwd", "/userdata/passwd" },
	{ "/etc/group", "/userdata/group" },
	/* Podman's, on a machine in FIPS mode. */
	{ "/etc/crypto-policies/config", "/userdata/fips-config" },
	{ 0 },
};
