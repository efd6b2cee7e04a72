# shellcheck shell=bash
# Sourced by port-check: gets Debian's sources, and its packages for other processors, without changing the system.

# private_apt ARCHITECTURE ARGUMENTS...: runs apt-get with lists of its own, which include the source packages.
private_apt() {
  local state=$PWD/build/ports/apt-$1
  local options=(-qq -o Dir::Etc::SourceList="$state/sources.list" -o Dir::Etc::SourceParts=- -o Dir::State="$state"
    -o Dir::State::status="$state/status" -o Dir::Cache="$state/cache" -o APT::Architecture="$1"
    -o APT::Architectures="$1" -o APT::Sandbox::User="$(id -un)")
  if [[ ! -f $state/status ]]; then
    mkdir -p "$state"/{lists,cache/archives}/partial
    # shellcheck disable=SC2016
    apt-get indextargets --format '$(REPO_URI) $(RELEASE) $(COMPONENT)' 'Origin: Debian' 'Identifier: Packages' |
      sort -u | sed 's/.*/deb &\ndeb-src &/' >"$state/sources.list"
    apt-get "${options[@]}" update
    touch "$state/status"
  fi
  (cd "$state" && apt-get "${options[@]}" "${@:2}")
}

# fetch_source PACKAGE: puts the release's own version of a source package into build/ports/sources/PACKAGE.
fetch_source() {
  local architecture folder=$PWD/build/ports/sources/$1
  if [[ ! -d $folder ]]; then
    architecture=$(dpkg --print-architecture)
    private_apt "$architecture" source --download-only "$1/$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)" >&2
    mkdir -p build/ports/sources
    dpkg-source --no-copy --no-check -q -x "build/ports/apt-$architecture/$1"_*.dsc "$folder" >&2
  fi
}

# unpack_packages ARCHITECTURE FOLDER PACKAGES...: puts the packages and all that they need into the folder.
unpack_packages() {
  local file
  private_apt "$1" install --yes --download-only --no-install-recommends "${@:3}" >/dev/null
  mkdir -p "$2"
  for file in "build/ports/apt-$1"/cache/archives/*.deb; do dpkg-deb -x "$file" "$2"; done
  # An absolute link would lead out of the folder.
  while read -r file; do ln -sfn "$2$(readlink "$file")" "$file"; done < <(find "$2" -type l -lname '/*' ! -lname "$2/*")
}

# share_headers PREFIX: offers the libraries that are only headers there, without the rest of /usr/include.
share_headers() {
  mkdir -p "$1"/{include,share/cmake}
  ln -sf /usr/include/{boost,CLI,dlpack,fast_float,nlohmann,protozero,simde} "$1/include"
  cp -r /usr/share/cmake/{nlohmann_json,CLI11} "$1/share/cmake"
}

# build_dependency PACKAGE PREFIX CMAKE_ARGUMENTS...: builds a source package as a static library, and installs it.
build_dependency() {
  local folder=$2/../dependencies/$1
  [[ ! -f $folder/installed ]] || return 0
  echo "Building $1"
  fetch_source "$1"
  cmake -S "build/ports/sources/$1" -B "$folder" -G Ninja -Wno-dev --no-warn-unused-cli -DCMAKE_BUILD_TYPE=Release \
    -DCMAKE_INSTALL_{PREFIX="$2",LIBDIR:PATH=lib} -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DBUILD_{SHARED_LIBS,TESTING}=OFF "${@:3}" >/dev/null
  cmake --build "$folder" --target install >"$folder/log" || { cat "$folder/log" && false; }
  touch "$folder/installed"
}

# build_cpp_dependencies PREFIX CMAKE_ARGUMENTS...: the libraries that must have the same standard library as Catena.
build_cpp_dependencies() {
  build_dependency fmtlib "$@" -DFMT_{TEST,DOC}=OFF
  build_dependency highway "$@" -DHWY_ENABLE_{TESTS,EXAMPLES,CONTRIB}=OFF
  cp -ru build/ports/sources/highway/hwy/contrib "$1/include/hwy" # only the headers of its math are needed
  build_dependency googletest "$@" -DCMAKE_BUILD_TYPE=None
}

# from_conda_forge_for SYSTEM FOLDER PACKAGES...: unpacks conda-forge's packages for a system such as win-64.
from_conda_forge_for() {
  local client
  [[ ! -d $2/conda-meta ]] || return 0
  client=$(command -v micromamba mamba conda | head -n 1) || true
  CONDA_SUBDIR=$1 "${client:?${*:3} come from conda-forge; install micromamba, mamba or conda}" \
    create -y -q -p "$2" -c conda-forge --no-deps "${@:3}"
}
