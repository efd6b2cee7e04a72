// The decompositions, through whichever LAPACK the system has. It is loaded at first use. Its routines take every
// argument by address, and after them the length of each string.
#include "array/storage.hpp"
#include "backends/cpu/cpu_backend.hpp"
#include "backends/cpu/runtime/thread_pool.hpp"
#include "backends/host/small_lu.hpp"
#include "base/fail.hpp"
#include "base/immovable.hpp"
#include "base/registry_lock.hpp"
#include "kernels/layers/decompositions.hpp"
#include "platform/shared_library.hpp"

namespace catena::cpu {
namespace {

constexpr std::int64_t max_serial_side = 256;

std::vector<std::string> lapack_files() {
  std::vector<std::string> files = detail::library_files("lapack", "3");
  for (std::string& file : detail::library_files("openblas", "0")) files.push_back(std::move(file));
#ifdef __APPLE__
  files.emplace_back("/System/Library/Frameworks/Accelerate.framework/Accelerate");
#endif
  return files;
}

const detail::SharedLibrary& lapack() {
  static const detail::SharedLibrary library("LAPACK, which linear algebra needs and Debian's libopenblas0 provides,",
                                             lapack_files());
  return library;
}

// A routine for T, such as sgetrf for "getrf" and float.
template <class T>
class Routine {
 public:
  explicit Routine(std::string_view name)
      : address_(lapack().find<void*>(detail::format("{}{}_", sizeof(T) == 4 ? 's' : 'd', name).c_str())) {}

  // Passes ints and letters by address, and pointers as they are. Returns LAPACK's `info`.
  int operator()(auto... arguments) const {
    int info = 0;
    constexpr std::size_t letter = 1;  // no routine here has more than three strings, and spare lengths are ignored
    using Function = void (*)(decltype(pass(arguments))..., int*, std::size_t, std::size_t, std::size_t);
    reinterpret_cast<Function>(address_)(pass(arguments)..., &info, letter, letter, letter);
    return info;
  }

 private:
  static int* pass(int& number) { return &number; }
  static char* pass(char& letter) { return &letter; }
  static auto* pass(auto* pointer) { return pointer; }

  void* address_;
};

// Calls `run(work, size)` twice: to ask for the size of the workspace, and then with one.
template <class T>
int with_workspace(const auto& run) {
  T wanted = 0;
  run(&wanted, -1);
  const double size = std::ceil(static_cast<double>(wanted) * (1 + 0x1p-20));  // a float32 may have rounded it down
  if (size > INT32_MAX) detail::fail<ShapeError>("the matrix is too large for LAPACK's 32-bit workspace");
  const Array work = detail::allocate({static_cast<std::int64_t>(size)}, dtype_of<T>, Device());
  return run(host_pointer<T>(work), static_cast<int>(size));
}

template <class T>
T* entry(const Array& batch, std::int64_t index) {
  return host_pointer<T>(batch) + index * batch.strides()[0];
}

// While one of these lives, OpenBLAS runs on the calling thread alone. It would otherwise wake its threads for each
// product of a matrix and a vector, which costs a small decomposition more than its arithmetic.
class SerialLapack : detail::Immovable {
 public:
  SerialLapack() { count_user(1); }
  ~SerialLapack() { count_user(-1); }

 private:
  static void count_user(int change) {
    static const auto get = reinterpret_cast<int (*)()>(lapack().look_up("openblas_get_num_threads"));
    static const auto set = reinterpret_cast<void (*)(int)>(lapack().look_up("openblas_set_num_threads"));
    static int users = 0;
    static int threads = 1;
    if (get == nullptr || set == nullptr) return;
    const auto lock = detail::lock_registries();
    if (users == 0) threads = get();
    users += change;
    set(users == 0 ? threads : 1);
  }
};

// Calls `body(T(), index, rows, columns)` for each matrix of a. Small ones are divided among Catena's threads, and
// LAPACK has threads of its own for large ones.
void for_each_matrix(const Array& a, const auto& body) {
  const std::int64_t rows = a.shape()[1];
  const std::int64_t columns = a.shape()[2];
  if (rows * columns > INT32_MAX)
    detail::fail<ShapeError>("a matrix of {} by {} is too large for LAPACK", rows, columns);
  const std::int64_t side = std::max(rows, columns);
  const std::int64_t cost = side <= max_serial_side ? 1024 + rows * columns * columns : 0;
  std::optional<SerialLapack> serial;
  if (rows > max_small_lu && side <= max_serial_side) serial.emplace();
  with_real_type(a.dtype(), [&](auto type) {
    parallel_each(a.shape()[0], cost,
                  [&](std::int64_t index) { body(type, index, static_cast<int>(rows), static_cast<int>(columns)); });
  });
}

void factor_lu(const Array& a, const Array& pivots, const Array& status) {
  for_each_matrix(a, [&]<class T>(T /*type*/, std::int64_t i, int n, int /*columns*/) {
    if (n <= max_small_lu) {
      *entry<int>(status, i) = factor_small_lu(n, entry<T>(a, i), entry<int>(pivots, i));
      return;
    }
    static const Routine<T> getrf("getrf");
    *entry<int>(status, i) = getrf(n, n, entry<T>(a, i), n, entry<int>(pivots, i));
  });
}

void solve_lu(const Array& factors, const Array& pivots, const Array& b) {
  for_each_matrix(b, [&]<class T>(T /*type*/, std::int64_t i, int n, int columns) {
    if (n <= max_small_lu && columns <= 4 * max_small_lu) {
      solve_small_lu(n, columns, entry<T>(factors, i), entry<int>(pivots, i), entry<T>(b, i));
      return;
    }
    static const Routine<T> getrs("getrs");
    getrs('N', n, columns, entry<T>(factors, i), n, entry<int>(pivots, i), entry<T>(b, i), n);
  });
}

void solve_triangle(const Array& a, bool lower, bool unit_diagonal, const Array& b, const Array& status) {
  for_each_matrix(b, [&]<class T>(T /*type*/, std::int64_t i, int n, int columns) {
    static const Routine<T> trtrs("trtrs");
    *entry<int>(status, i) =
        trtrs(lower ? 'L' : 'U', 'N', unit_diagonal ? 'U' : 'N', n, columns, entry<T>(a, i), n, entry<T>(b, i), n);
  });
}

void factor_cholesky(const Array& a, const Array& status) {
  for_each_matrix(a, [&]<class T>(T /*type*/, std::int64_t i, int n, int /*columns*/) {
    static const Routine<T> potrf("potrf");
    *entry<int>(status, i) = potrf('L', n, entry<T>(a, i), n);
  });
}

void factor_qr(const Array& a, const Array& q) {
  for_each_matrix(a, [&]<class T>(T /*type*/, std::int64_t i, int m, int n) {
    static const Routine<T> geqrf("geqrf");
    static const Routine<T> orgqr("orgqr");
    const int k = std::min(m, n);
    std::vector<T> scales(static_cast<std::size_t>(k));
    with_workspace<T>([&](T* work, int size) { return geqrf(m, n, entry<T>(a, i), m, scales.data(), work, size); });
    std::copy_n(entry<T>(a, i), m * k, entry<T>(q, i));
    with_workspace<T>([&](T* work, int size) { return orgqr(m, k, k, entry<T>(q, i), m, scales.data(), work, size); });
  });
}

void factor_svd(const Array& a, const Array& u, const Array& s, const Array& vh, const Array& status) {
  for_each_matrix(a, [&]<class T>(T /*type*/, std::int64_t i, int m, int n) {
    static const Routine<T> gesdd("gesdd");
    const int k = std::min(m, n);
    std::vector<int> integers(8 * static_cast<std::size_t>(k));
    *entry<int>(status, i) = with_workspace<T>([&](T* work, int size) {
      return gesdd('S', m, n, entry<T>(a, i), m, entry<T>(s, i), entry<T>(u, i), m, entry<T>(vh, i), k, work, size,
                   integers.data());
    });
  });
}

void factor_eigh(const Array& a, const Array& values, const Array& status) {
  for_each_matrix(a, [&]<class T>(T /*type*/, std::int64_t i, int n, int /*columns*/) {
    static const Routine<T> syevd("syevd");
    std::vector<int> integers(5 * static_cast<std::size_t>(n) + 3);
    *entry<int>(status, i) = with_workspace<T>([&](T* work, int size) {
      return syevd('V', 'L', n, entry<T>(a, i), n, entry<T>(values, i), work, size, integers.data(), 5 * n + 3);
    });
  });
}

}  // namespace
}  // namespace catena::cpu

const catena::detail::DecompositionKernels* catena::detail::DecompositionKernels::of(const Device& device) {
  static constexpr DecompositionKernels kernels{cpu::factor_lu,       cpu::solve_lu,  cpu::solve_triangle,
                                                cpu::factor_cholesky, cpu::factor_qr, cpu::factor_svd,
                                                cpu::factor_eigh};
  return device.is_host() ? &kernels : nullptr;
}
