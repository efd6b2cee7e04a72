# shellcheck shell=bash
# Makes two hosts of this machine: network namespaces with their own names, joined by a veth pair and by nothing else.
# That needs root. Source this file.
hosts=("catena$$a" "catena$$b")

create_hosts() {
  command -v ip >/dev/null && ip netns add "${hosts[0]}" 2>/dev/null && ip netns add "${hosts[1]}" &&
    ip -n "${hosts[0]}" link add cable type veth peer name cable netns "${hosts[1]}" || return 1
  for i in 0 1; do
    ip -n "${hosts[i]}" address add "192.0.2.$((i + 1))/24" dev cable
    ip -n "${hosts[i]}" link set lo up
    ip -n "${hosts[i]}" link set cable up
    # mpirun waits for a lost host until TCP gives up. That takes 13 seconds with this setting, and 15 minutes without.
    ip netns exec "${hosts[i]}" sh -c 'echo 5 >/proc/sys/net/ipv4/tcp_retries2'
  done
  # This takes the place of ssh.
  agent=$(mktemp)
  printf '#!/bin/sh\nshift\nexec ip netns exec %s unshare --uts sh -c "hostname second; $*"\n' "${hosts[1]}" >"$agent"
  chmod +x "$agent"
}

remove_hosts() {
  local host
  for host in "${hosts[@]}"; do
    ip netns pids "$host" 2>/dev/null | xargs --no-run-if-empty kill -KILL 2>/dev/null || true
    ip netns delete "$host" 2>/dev/null || true
  done
  rm -f "${agent:-}"
}

# set_cable up|down: while it is down, packets vanish without an error, as they do when a switch fails.
# They are sent to an Ethernet address that nobody has.
set_cable() {
  local i
  for i in 0 1; do
    if [[ $1 == down ]]; then
      ip -n "${hosts[i]}" neighbour replace "192.0.2.$((2 - i))" dev cable lladdr 02:00:00:00:00:01
    else
      ip -n "${hosts[i]}" neighbour delete "192.0.2.$((2 - i))" dev cable
    fi
  done
}

# limit_cable RATE: such as 100mbit, in each direction.
limit_cable() {
  local host
  for host in "${hosts[@]}"; do tc -n "$host" qdisc replace dev cable root tbf rate "$1" burst 128kb latency 200ms; done
}

# on_both_hosts COMMAND...: runs one rank on each.
on_both_hosts() {
  HWLOC_COMPONENTS=-gl,-opencl ip netns exec "${hosts[0]}" mpirun --allow-run-as-root --bind-to none \
    --host 192.0.2.1,192.0.2.2 --mca plm rsh --mca plm_rsh_agent "$agent" --mca pml ob1 --mca btl self,tcp \
    --mca btl_tcp_if_include cable --mca oob_tcp_if_include cable "$@" </dev/null
}
