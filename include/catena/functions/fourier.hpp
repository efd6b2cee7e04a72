#pragma once

#include <catena/autograd/variable.hpp>

// Discrete Fourier transforms along the last axis, of any length and on any device. There is no complex dtype, so a
// complex array is a pair of a real and an imaginary part, which have the same shape.
namespace catena::functions {

///@{
/// `fft` gives `y[k] = sum over j of x[j] exp(-2 pi i j k / n)`. `ifft` is its inverse, and divides by n.
///
///     auto [real, imag] = F::fft({x, zeros_like(x.array())});
std::pair<Variable, Variable> fft(const std::pair<Variable, Variable>& x);
std::pair<Variable, Variable> ifft(const std::pair<Variable, Variable>& x);
///@}

/// The transform of a real x (..., n). It gives the n / 2 + 1 frequencies that are not negative.
std::pair<Variable, Variable> rfft(const Variable& x);

/// The inverse of `rfft`: a real signal (..., n) from (..., n / 2 + 1) frequencies. The default n is the even one. For
/// another n, frequencies are dropped or taken as zero.
Variable irfft(const std::pair<Variable, Variable>& x, std::optional<std::int64_t> n = {});

/// Options for `stft`.
struct StftOptions {
  /// The samples from one frame to the next. The default is `n_fft / 4`.
  std::optional<std::int64_t> hop_length = {};
  /// The vector that each frame is multiplied by. A shorter one than `n_fft` is centred among zeros. The default is
  /// ones.
  Variable window = {};
  /// Whether x is first extended by reflecting `n_fft / 2` samples at each end, so that frame t is centred on sample
  /// `t * hop_length`.
  bool center = true;
};

/// The short-time Fourier transform of x (..., samples), from frames of `n_fft` samples. Both parts of the result are
/// (..., n_fft / 2 + 1, frames).
std::pair<Variable, Variable> stft(const Variable& x, std::int64_t n_fft, const StftOptions& options = {});

}  // namespace catena::functions
