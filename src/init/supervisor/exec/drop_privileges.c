#include "init/supervisor/exec/drop_privileges.h"

#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "base/io.h"
#include "init/supervisor/processes.h"
#include "init/supervisor/state.h"

#define BIT(capability) (UINT64_C(1) << (capability))
#define FILE_CAPABILITIES \
	(BIT(CAP_CHOWN) | BIT(CAP_DAC_OVERRIDE) | BIT(CAP_FOWNER) | BIT(CAP_FSETID))
/* What package managers need. */
#define ROOT_CAPABILITIES                                                        \
	(FILE_CAPABILITIES | BIT(CAP_SETUID) | BIT(CAP_SETGID) | BIT(CAP_KILL) | \
	 BIT(CAP_NET_BIND_SERVICE))
/* Each is a way to change a file that belongs to another user. */
#define OVERRIDES (FILE_CAPABILITIES | BIT(CAP_SETUID))

#define OPEN_FILES 4096
#define APPARMOR_LABEL "/proc/self/attr/apparmor/current"

static int lower_limit(int resource, uint64_t value)
{
	struct rlimit limit;

	TRY(getrlimit(resource, &limit));
	if (limit.rlim_cur == limit.rlim_max && limit.rlim_max <= value)
		return 0;
	if (value < limit.rlim_max)
		limit.rlim_max = value;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(resource, &limit);
}

static int raise_oom_score(void)
{
	int status = write_text(AT_FDCWD, "/proc/self/oom_score_adj", "1000");

	if (status == 0 || errno != EACCES)
		return status;
	if (read_number(AT_FDCWD, "/proc/self/oom_score_adj", "") == 1000)
		return 0;
	/*
	 * The files of a process that is not dumpable are root's. Its capabilities still guard it.
	 */
	TRY(prctl(PR_SET_DUMPABLE, 1));
	status = write_text(AT_FDCWD, "/proc/self/oom_score_adj", "1000");
	TRY(prctl(PR_SET_DUMPABLE, 0));
	return status;
}

static int set_limits(uint64_t tag)
{
	struct rlimit files;

	TRY(lower_limit(RLIMIT_RSS, tag));
	/* 1, not 0: only that also keeps the kernel from piping a dump to a program on the host. */
	TRY(lower_limit(RLIMIT_CORE, 1));
	TRY(lower_limit(RLIMIT_RTPRIO, 0));
	TRY(getrlimit(RLIMIT_NOFILE, &files));
	files.rlim_cur = files.rlim_max < OPEN_FILES ? files.rlim_max : OPEN_FILES;
	return setrlimit(RLIMIT_NOFILE, &files);
}

/*
 * Under vitro's AppArmor profile, changes to the one for sandboxes: see data/apparmor/vitro. The
 * supervisor stays outside, since a confined process cannot open paths beyond a certain length.
 * No protection rests on this, so a failure is no error.
 */
static void change_apparmor_profile(void)
{
	char label[NAME_MAX + 32];
	char request[sizeof(label) + 32];
	const char *mode;

	if (read_text(AT_FDCWD, APPARMOR_LABEL, label, sizeof(label)) < 0 ||
	    strncmp(label, "vitro", strlen("vitro")) != 0 ||
	    !(mode = strstr(label, " (unconfined)")))
		return;
	snprintf(request, sizeof(request), "changeprofile %.*s-sandbox", (int)(mode - label),
		 label);
	write_text(AT_FDCWD, APPARMOR_LABEL, request);
}

int confine_resources(const struct supervisor *sup, uint64_t tag, struct vitro_error *err)
{
	if (set_limits(tag) < 0)
		return error_from_errno(err, "cannot set the program's resource limits");
	if (raise_oom_score() < 0)
		return error_from_errno(err, "cannot set the program's oom_score_adj");
	/* Affinity does not enforce the limit, but nproc and thread pools size themselves by it. */
	if (CPU_COUNT(&sup->cpus) > 0)
		sched_setaffinity(0, sizeof(sup->cpus), &sup->cpus);
	if (sup->options.is_confining)
		change_apparmor_profile();
	return 0;
}

static uint64_t permitted_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[2] = { 0 };

	syscall(SYS_capget, &header, data);
	return data[0].permitted | (uint64_t)data[1].permitted << 32;
}

static int set_capabilities(uint64_t effective, uint64_t permitted)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const uint32_t kept = (uint32_t)(permitted & permitted_capabilities());
	struct __user_cap_data_struct data[2] = { { .effective = kept & effective,
						    .permitted = kept } };

	return (int)syscall(SYS_capset, &header, data);
}

static int keep_capabilities(uint64_t wanted)
{
	return set_capabilities(wanted, wanted);
}

/*
 * Without CAP_SETPCAP this is skipped, safely: no_new_privs keeps an exec from gaining
 * capabilities.
 */
static int bound_capabilities(uint64_t from, uint64_t to)
{
	if (!(permitted_capabilities() & BIT(CAP_SETPCAP)))
		return 0;
	for (unsigned long i = 0; i < 64; i++)
		if ((from & ~to & BIT(i)) && prctl(PR_CAPBSET_DROP, i) < 0)
			return errno == EINVAL ? 0 : -1;
	return 0;
}

int confine_descendants(const struct supervisor *sup, struct vitro_error *err)
{
	if (sup->options.is_confining && (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
					  bound_capabilities(UINT64_MAX, ROOT_CAPABILITIES) < 0))
		return error_from_errno(err, "cannot drop privileges");
	return 0;
}

/* The last of the four ids in such a line is the one for files. */
static unsigned file_id(const char *line)
{
	char *at = strchr(line, ':') + 1;
	unsigned long id = 0;

	for (int i = 0; i < 4; i++)
		id = strtoul(at, &at, 10);
	return (unsigned)id;
}

int credentials_of(pid_t thread, struct credentials *credentials)
{
	char status[4096];
	const char *uids, *gids, *effective;
	char *at;

	TRY((int)process_read(thread, "status", status, sizeof(status)));
	if (!(uids = strstr(status, "\nUid:")) || !(gids = strstr(status, "\nGid:")) ||
	    !(at = strstr(status, "\nGroups:")) || !(effective = strstr(status, "\nCapEff:")))
		return -1;
	*credentials = (struct credentials){
		.uid = file_id(uids),
		.gid = file_id(gids),
		.capabilities = strtoull(effective + strlen("\nCapEff:"), NULL, 16),
	};
	at += strlen("\nGroups:");
	while (credentials->group_count < ACCOUNT_MAX_GROUPS && text_number(at, "") >= 0)
		credentials->groups[credentials->group_count++] = (gid_t)strtoul(at, &at, 10);
	return 0;
}

static int set_file_credentials(uid_t uid, gid_t gid, uint64_t capabilities)
{
	setfsgid(gid);
	setfsuid(uid);
	errno = EPERM;
	if ((uid_t)setfsuid((uid_t)-1) != uid || (gid_t)setfsgid((gid_t)-1) != gid)
		return -1;
	TRY(prctl(PR_SET_DUMPABLE, 0));
	return set_capabilities(capabilities, UINT64_MAX);
}

int assume_credentials(const struct credentials *credentials)
{
	/* Where groups cannot be changed, every process has the same. */
	if (setgroups(credentials->group_count, credentials->groups) < 0 && errno != EPERM)
		return -1;
	return set_file_credentials(credentials->uid, credentials->gid, credentials->capabilities);
}

int resume_credentials(void)
{
	return set_file_credentials(geteuid(), getegid(), UINT64_MAX);
}

/* An engine can add groups to a container's user. Its first process shows which. */
static size_t groups_of_init(uid_t uid, gid_t groups[ACCOUNT_MAX_GROUPS])
{
	struct credentials init;

	if (credentials_of(1, &init) < 0 || init.uid != uid)
		return 0;
	memcpy(groups, init.groups, init.group_count * sizeof(*groups));
	return init.group_count;
}

static int switch_user_attached(const struct account *account)
{
	gid_t groups[2 * ACCOUNT_MAX_GROUPS];
	size_t count;

	if (account->uid == geteuid() && account->gid == getegid())
		return 0;
	/* The supervisor could not end another user's command. */
	errno = EPERM;
	if (!(permitted_capabilities() & BIT(CAP_KILL)))
		return -1;
	count = groups_of_init(account->uid, groups);
	for (size_t i = 0; i < account->group_count; i++)
		groups[count++] = account->groups[i];
	TRY(setgroups(count, groups));
	TRY(setresgid(account->gid, account->gid, account->gid));
	return setresuid(account->uid, account->uid, account->uid);
}

static int switch_user(const struct supervisor *sup, const struct account *account)
{
	if (!sup->options.is_confining)
		return switch_user_attached(account);
	/* A namespace with one id may not change its groups at all, nor may a pod's user. */
	if (!sup->options.has_one_id && !(sup->options.handoff_pid && geteuid() != 0))
		TRY(setgroups(account->group_count, account->groups));
	TRY(setresgid(account->gid, account->gid, account->gid));
	return setresuid(account->uid, account->uid, account->uid);
}

int confine_user(const struct supervisor *sup, const struct account *account, bool obeys_modes,
		 struct vitro_error *err)
{
	const struct limit *pids = limit_of(sup, VITRO_PIDS);
	uint64_t kept = account->uid == 0 && !sup->settings->read_only ? ROOT_CAPABILITIES : 0;
	/* The limit counts the tasks of one user, and the supervisor may be among them. */
	uint64_t tasks = pids->value + (account->uid == getuid());

	if (obeys_modes)
		kept &= ~OVERRIDES;
	if ((sup->options.is_confining && bound_capabilities(ROOT_CAPABILITIES, kept) < 0) ||
	    (obeys_modes && bound_capabilities(OVERRIDES, 0) < 0))
		return error_from_errno(err, "cannot drop capabilities");
	if (switch_user(sup, account) < 0)
		return with_hint(
			error_with_errno(err, VITRO_E_REFUSED, "cannot run as user %u:%u",
					 account->uid, account->gid),
			err, "%s",
			!sup->options.is_confining
				? "the container lacks the capabilities to change user"
			: sup->options.handoff_pid
				? "a pod that does not start as root has only the user that it starts as"
			: sup->options.has_one_id
				? "this sandbox has one id; `vitro doctor` tells how to get more"
				: "a sandbox has the ids from 0 to 65535");
	if (sup->options.is_confining && keep_capabilities(kept) < 0)
		return error_from_errno(err, "cannot drop capabilities");
	if (pids->enforcer == BY_RLIMIT && lower_limit(RLIMIT_NPROC, tasks) < 0)
		return error_from_errno(err, "cannot limit the number of processes");
	return 0;
}

int confine_worker(const struct supervisor *sup, struct vitro_error *err)
{
	/* On a shared directory, only the sandbox's user has an id that can own a file. */
	setfsgid(sup->account.gid);
	setfsuid(sup->account.uid);
	if (keep_capabilities(FILE_CAPABILITIES) < 0 ||
	    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 || prctl(PR_SET_DUMPABLE, 0) < 0)
		return error_from_errno(err, "cannot drop capabilities");
	return 0;
}
