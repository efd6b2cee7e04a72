# shellcheck shell=bash disable=SC2034
# Sourced by the other scripts: Debian's packages that they need, and the function that installs them.

build_packages=(g++ cmake ninja-build ccache libhwy-dev libfmt-dev zlib1g-dev libzip-dev nlohmann-json3-dev libcli11-dev
  libprotozero-dev libdlpack-dev libjpeg-dev libpng-dev libutf8proc-dev libpcre2-dev libboost-dev)
# The headers and libraries of the optional back ends, HDF5 and LAPACK, and an OpenCL driver that every machine can run.
device_packages=(opencl-c-headers libclblast-dev libdnnl-dev pocl-opencl-icd libhdf5-dev libopenblas0)
mpi_packages=(libopenmpi-dev openmpi-bin iproute2)
benchmark_packages=(libopenblas-dev)
data_packages=(dataset-fashion-mnist)
test_packages=(libgtest-dev libgmock-dev librapidcheck-dev libsimde-dev pkgconf python3 gdb lldb-19 python3-lldb-19)
lint_packages=(git clang-format-19 clang-tidy-19 shellcheck python3-venv doxygen clang-19 g++-mingw-w64-x86-64-posix)

is_debian() { grep -qsx 'ID=debian' /etc/os-release; }

# Installs those of the given packages that are missing. On another system it only lists them.
need_packages() {
  if ! is_debian; then
    echo "This is not Debian, so nothing is installed. The build needs what Debian calls: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}\n' "$package" 2>/dev/null | head -n 1) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "There is no sudo here. As root, run: apt-get install ${missing[*]}" >&2
      return 1
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Points CUDA_HOME at a toolkit with cuDNN and NCCL. If the machine has none, NVIDIA's own Python packages go into build/cuda.
need_cuda_toolkit() {
  export CUDA_HOME=${CUDA_HOME:-/usr/local/cuda}
  [[ ! -f $CUDA_HOME/include/nvrtc.h || ! -f $CUDA_HOME/include/cudnn.h || ! -f $CUDA_HOME/include/nccl.h ]] || return 0
  local packages=$PWD/build/cuda/packages
  CUDA_HOME=$packages/nvidia/cu13
  [[ ! -f $CUDA_HOME/include/nccl.h ]] || return 0
  need_packages python3-venv
  python3 -m venv build/cuda/python
  build/cuda/python/bin/pip install --quiet --upgrade --no-deps --target "$packages" 'nvidia-cudnn-cu13==9.*' \
    nvidia-cuda-{nvrtc,runtime,crt,cccl}==13.0.\* 'nvidia-cublas==13.*' 'nvidia-nccl-cu13==2.*'
  cp -rl "$packages"/nvidia/{cudnn,nccl}/{lib,include} "$CUDA_HOME"
}
