#include "init/native/sync.h"

#include "base/descriptor.h"

int sync_report(int owner, const struct cgroup_location *place, int network,
		struct vitro_error *err)
{
	AUTO_BUFFER struct buffer bytes = { 0 };

	if (wire_encode(cgroup_location_codec, place, &bytes) < 0 ||
	    send_with_fds(owner, bytes.data, bytes.size, &network, network >= 0) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT,
					"the sandbox ended while it was being made");
	return 0;
}

int sync_await(int owner, struct cgroup_location *place, int *network, struct vitro_error *err)
{
	char bytes[(CONTROLLER_COUNT + 1) * PATH_MAX];
	int fds[MAX_PASSED_FDS];
	const ssize_t size = receive_with_fds(owner, bytes, sizeof(bytes), fds, 0);

	wire_free(cgroup_location_codec, place);
	*place = (struct cgroup_location){ 0 };
	if (size == 0)
		return error_set(err, VITRO_E_TRANSPORT, "the sandbox's keeper has exited");
	if (size < 0 || wire_decode(cgroup_location_codec, place, bytes, (size_t)size) < 0)
		return error_with_errno(err, VITRO_E_TRANSPORT,
					"cannot read from the sandbox's keeper");
	if (network)
		*network = fds[0];
	return 0;
}
