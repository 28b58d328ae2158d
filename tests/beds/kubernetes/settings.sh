# shellcheck shell=bash disable=SC2034
# What the scripts of this bed agree on.

version=1.34
programs=(etcd kube-apiserver kube-controller-manager kube-scheduler kubelet kubectl)
controllers=(blkio cpu cpuacct cpuset devices freezer memory pids systemd)
node=node1
pod_network=10.244.0.0/24
node_address=10.244.0.1
pause_image=localhost/pause:1

# eventually COMMAND...: tries it for as long as a very busy machine may need.
eventually() {
	local deadline=$((SECONDS + 240))
	until "$@" >/dev/null 2>&1; do
		[ "$SECONDS" -lt "$deadline" ] || return 1
		sleep 0.5
	done
}
