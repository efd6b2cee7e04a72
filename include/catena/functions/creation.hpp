#pragma once

#include <catena/autograd/variable.hpp>

// Matrices and grids. The functions that take no variable return an Array, as `zeros` and `arange` do.
namespace catena::functions {

/// Options for `eye` and `tri`.
struct EyeOptions {
  /// The number of columns. The default is the number of rows.
  std::optional<std::int64_t> columns = {};
  /// The diagonal: 0 is the main one, and positive ones lie above it.
  std::int64_t k = 0;
  /// The dtype of the returned array.
  Dtype dtype = Dtype::float32;
  /// The device of the returned array.
  Device device = {};
};

///@{
/// A matrix of zeros that has ones on diagonal k (`eye`), or on and below it (`tri`).
Array eye(std::int64_t rows, const EyeOptions& options = {});
Array tri(std::int64_t rows, const EyeOptions& options = {});
///@}

/// Options for `linspace`.
struct LinspaceOptions {
  /// Whether `stop` is the last value. If false, the values end one step before it.
  bool endpoint = true;
  /// The dtype of the returned array, which must be floating-point.
  Dtype dtype = Dtype::float32;
  /// The device of the returned array.
  Device device = {};
};

/// A vector of `count` evenly spaced values from `start` to `stop`.
Array linspace(double start, double stop, std::int64_t count, const LinspaceOptions& options = {});

/// The order of the axes of `meshgrid`. With `ij`, axis i belongs to vector i. `xy` swaps the first two axes, so that
/// the first vector runs along the rows of an image.
enum class Indexing : std::uint8_t { xy, ij };

/// Broadcasts each of several vectors along the others, which gives the coordinates of all points of a grid. The
/// results are views. The default order is NumPy's.
std::vector<Variable> meshgrid(VariableSpan vectors, Indexing indexing = Indexing::xy);

/// For a vector, a square matrix that has it on diagonal k and zeros elsewhere. For a matrix, its diagonal k.
Variable diag(const Variable& x, std::int64_t k = 0);

/// Turns integer labels (...) into (..., classes), with a 1 at each label and zeros elsewhere. A label outside
/// [0, classes) is an IndexError.
Variable one_hot(const Variable& labels, std::int64_t classes, Dtype dtype = Dtype::float32);

}  // namespace catena::functions
