#!/bin/bash
# Under `unshare --net --uts --mount`: makes this host 10.77.0.1, and a second one, 10.77.0.2, that
# only it can reach. Then runs the arguments, for which `$REMOTE HOST COMMAND` stands in for ssh.
set -eu
unshare --net --uts --mount sleep 600 >/dev/null 2>&1 &
other=$!
trap 'kill $other' EXIT
until [ "$(cat /proc/$other/comm)" = sleep ]; do sleep 0.01; done

# MPI looks for interfaces in /sys, which shows those of the namespace that mounted it.
set_up='hostname $0; ip address add $0/24 dev wire; ip link set wire up; ip link set lo up
mount -t sysfs none /sys'
ip link add wire type veth peer name wire netns $other
sh -ec "$set_up" 10.77.0.1
nsenter --target $other --net --uts --mount sh -ec "$set_up" 10.77.0.2

export REMOTE=$FOLDER/remote
cat >"$REMOTE" <<EOF
#!/bin/bash
while [[ \$1 = -* ]]; do shift; done
shift
exec nsenter --target $other --net --uts --mount --wd sh -c "\$*"
EOF
chmod +x "$REMOTE"
"$@"
echo "received $(awk '/wire:/ {print $2}' /proc/net/dev) bytes"
