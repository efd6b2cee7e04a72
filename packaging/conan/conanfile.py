"""Catena's recipe for Conan 2. It builds the checkout that it lies in."""

from pathlib import Path
from typing import Any, ClassVar

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy, rmdir
from conan.tools.microsoft import is_msvc

# Each part is an option here, and CATENA_<PART> in CMake.
PARTS = {"images": True, "linalg": True, "pretrained": True, "tokenizers": True, "c_api": False, "hdf5": False}

LINKED = ["fmt/[>=9.1 <13]", "highway/[>=1.0.3 <2]", "libzip/[>=1.7 <2]", "utf8proc/[>=2.8 <3]", "zlib/[>=1.2.11 <2]"]
HEADERS = ["boost/[>=1.74 <2]", "fast_float/[>=3.9]", "nlohmann_json/[>=3.11 <4]", "protozero/[>=1.7 <2]"]


class Catena(ConanFile):
    name = "catena"
    version = "0.1.0"
    description = "A define-by-run deep-learning framework"
    license = "MIT"
    package_type = "library"
    settings: Any = ("os", "arch", "compiler", "build_type")
    options: Any = {name: [True, False] for name in ["shared", *PARTS]}  # noqa: RUF012
    default_options: ClassVar = {"shared": False, "boost/*:header_only": True, **PARTS}

    def export_sources(self) -> None:
        root = Path(self.recipe_folder).parent.parent
        for pattern in ["CMakeLists.txt", "LICENSE", "cmake/*", "include/*", "src/*", "tools/debuggers/*"]:
            copy(self, pattern, str(root), self.export_sources_folder, excludes=["build", ".git"])

    def requirements(self) -> None:
        optional = {
            "images": ["libjpeg-turbo/[>=2.1 <4]", "libpng/[>=1.6.31 <2]"],
            "tokenizers": ["pcre2/[>=10.42 <11]"],
            "hdf5": ["hdf5/[>=1.10 <3]"],
        }
        for reference in (
            LINKED + HEADERS + [r for part in optional if self.options.get_safe(part) for r in optional[part]]
        ):
            self.requires(reference)
        self.requires("dlpack/[>=0.6 <2]", transitive_headers=True)
        if self.settings.os == "Windows":
            self.requires("libiconv/[>=1.17 <2]")

    def validate(self) -> None:
        check_min_cppstd(self, 20)
        if is_msvc(self) and self.options.shared:
            raise ConanInvalidConfiguration("With MSVC, Catena is a static library only.")

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        for part in PARTS:
            toolchain.cache_variables[f"CATENA_{part.upper()}"] = bool(self.options.get_safe(part))
        for part in ["BUILD_PROGRAMS", "CUDA", "MPI", "ONEDNN", "OPENCL"]:
            toolchain.cache_variables[f"CATENA_{part}"] = False
        toolchain.cache_variables["CATENA_LINK_PCRE2"] = True
        toolchain.generate()
        dependencies = CMakeDeps(self)
        for package, file, target in [
            ("highway", "hwy", "hwy::hwy"),
            ("libzip", "LibZip", "LibZip::LibZip"),
            ("pcre2", "Pcre2", "Pcre2::Pcre2"),
            ("utf8proc", "Utf8proc", "Utf8proc::Utf8proc"),
        ]:
            dependencies.set_property(package, "cmake_file_name", file)
            dependencies.set_property(package, "cmake_target_aliases", [target])
        dependencies.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, str(Path(self.package_folder) / "licenses"))
        for folder in ["lib/cmake", "lib/pkgconfig", "share/doc"]:
            rmdir(self, str(Path(self.package_folder) / folder))

    def package_info(self) -> None:
        self.cpp_info.set_property("cmake_target_name", "catena::all")
        core = self.cpp_info.components["catena"]
        core.libs = ["catena"]
        core.requires = [f"{need.ref.name}::{need.ref.name}" for need in self.dependencies.direct_host.values()]
        core.system_libs = {"Linux": ["dl", "m", "pthread"], "Macos": ["iconv"]}.get(str(self.settings.os), [])
        if self.options.pretrained or self.options.c_api:
            self.cpp_info.components["pretrained"].libs = ["catena-pretrained"]
            self.cpp_info.components["pretrained"].requires = ["catena"]
        if self.options.c_api:
            self.cpp_info.components["c"].libs = ["catena-c"]
