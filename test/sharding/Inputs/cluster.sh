#!/usr/bin/env bash
# cluster.sh NODES MPIRUN... -- PROGRAM...
#
# Runs a rank on each of NODES made-up machines, which have only a bridge in
# common. Start it in network and mount namespaces of its own. With no nodes, it
# only finds out whether that works here.
set -euo pipefail

# As mpirun's ssh: NODE COMMAND...
if [[ $1 == node* ]]; then
  exec ip netns exec "$1" unshare --uts --ipc sh -c "hostname $1; ${*:2}"
fi

nodes=$1
shift
mount -t tmpfs none /run
ip link set lo up
ip link add switch type bridge
ip address add 10.0.0.254/24 dev switch
ip link set switch up
hosts=
for node in $(seq "$((nodes ? nodes : 1))"); do
  ip netns add "node$node"
  ip link add "port$node" type veth peer name wire netns "node$node"
  ip link set "port$node" master switch up
  ip -n "node$node" address add "10.0.0.$node/24" dev wire
  ip -n "node$node" link set wire up
  ip -n "node$node" link set lo up
  hosts+=${hosts:+,}node$node
done
((nodes)) || exit 0

launcher=()
while [[ $1 != -- ]]; do
  launcher+=("$1")
  shift
done
"${launcher[@]}" --host "$hosts" -n "$nodes" --bind-to none \
  --prtemca plm_ssh_agent "$0" --prtemca plm_ssh_no_tree_spawn 1 \
  --mca pml ob1 --mca btl tcp,self "${@:2}"
for node in $(seq "$nodes"); do
  echo "node$node sent $(ip netns exec "node$node" cat /sys/class/net/wire/statistics/tx_bytes) bytes"
done
