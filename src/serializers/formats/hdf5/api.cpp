#include "serializers/formats/hdf5/api.hpp"

#include "base/fail.hpp"
#include "serializers/formats/file_reader.hpp"

namespace catena::detail::hdf5 {
namespace {

// Debian adds "_serial". The numbers are those of releases 2.0 down to 1.10.
std::vector<std::string> hdf5_files() {
  std::vector<std::string> files;
  for (const char* version : {"320", "310", "200", "103", ""}) {
    for (const char* name : {"hdf5_serial", "hdf5"}) {
      for (std::string& file : library_files(name, version)) files.push_back(std::move(file));
    }
  }
  return files;
}

Api load_api() {
  try {
    const Api loaded{SharedLibrary("the HDF5 library", hdf5_files())};
    unsigned major = 0;
    unsigned minor = 0;
    unsigned release = 0;
    if (loaded.H5open() < 0 || loaded.H5get_libversion(&major, &minor, &release) < 0 || (major == 1 && minor < 10))
      fail<DeviceError>("the HDF5 library does not start, or is older than 1.10");
    return loaded;
  } catch (const DeviceError& error) {
    fail<UnsupportedFile>("{}; Debian has it in libhdf5-dev", error.message());
  }
}

std::recursive_mutex library_mutex;

}  // namespace

const Api& api() {
  static const auto* const loaded = new Api(load_api());
  return *loaded;
}

void throw_failure() {
  std::string reason = "the call failed";
  const auto keep_innermost = [](unsigned /*depth*/, const H5E_error2_t* error, void* text) -> herr_t {
    if (error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  api().H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep_innermost, &reason);
  fail<FileError>("HDF5 says: {}", reason);
}

Access::Access() : lock_(library_mutex) {
  api().H5Eget_auto2(H5E_DEFAULT, &printer_, &printer_data_);
  api().H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Access::~Access() { api().H5Eset_auto2(H5E_DEFAULT, printer_, printer_data_); }

Handle::~Handle() {
  if (id_ < 0) return;
  const Access access;
  api().H5Idec_ref(id_);
}

}  // namespace catena::detail::hdf5
