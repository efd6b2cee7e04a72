#!/usr/bin/env bash
# The workloads have the parameter counts of the peers' networks.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/common.sh"

"$build/bin/catena-bench" --window-ms 1 >lines
for workload in chain:16 tree:34245 tiny_mlp:6532 mlp:1796010 cnn:421738 resnet20:272474 lstm:1101920 transformer:818016 \
  tiny_mlp_inference:6532 resnet18_inference:11689512 \
  bert:5240834 long_context:462336 large_vocabulary:8422272 vit:1803082 llama:2591208 decoding:5211040 unet:472965 \
  mobilenet:121108 generator:1069379 style_transfer:113091 volumes:71940 mixer:602762 wavenet:96544 \
  gru_tagger:1139732 speech:718494 text_cnn:1435405 recommender:16024833 pinn:8577 graph:26189 vae:652824 \
  experts:528392 decode_{float32,bfloat16}:134515008 decode_int{8,4}:35136; do
  pattern='^\{"peer": "catena", "workload": "'${workload%:*}'", "parameters": '${workload#*:}', "ms_per_step": [0-9.]+, "peak_mb": [1-9][0-9.]+\}$'
  grep -qE "$pattern" lines || fail "no line for $workload in: $(cat lines)"
done
expect_refusal "tiny_mlp" "$build/bin/catena-bench" unknown

"$build/bin/catena-bench" --window-ms 1 --static --plan tiny_mlp tree >lines 2>plans
grep -q "'update', on the host" plans || fail "the step of tiny_mlp has no plan: $(cat plans)"
grep -q '"workload": "tree"' lines || fail "a step that changes did not run: $(cat lines)"

# The counts come from no clock, so they can have limits.
"$build/bin/catena-bench" --count gpt2 resnet50 >lines
for limits in gpt2:900:85000000000 resnet50:1100:54000000000; do
  IFS=: read -r workload launches bytes <<<"$limits"
  pattern='"workload": "'$workload'", "launches": ([1-9][0-9]*), "bytes": ([1-9][0-9]*), "waits": 0'
  if ! [[ $(cat lines) =~ $pattern ]] || ((BASH_REMATCH[1] > launches || BASH_REMATCH[2] > bytes)); then
    fail "$workload gives a GPU too much to do: $(cat lines)"
  fi
done
expect_refusal "--count" "$build/bin/catena-bench" --by-kernel
