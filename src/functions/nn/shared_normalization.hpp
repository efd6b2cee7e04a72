#pragma once

#include <catena/functions/normalization.hpp>

#include "functions/common.hpp"
#include "interfaces/team.hpp"

// What the files of the normalizations share with each other and with their links.
namespace catena::functions {

/// Checks gamma or beta, widens it, and reshapes it to broadcast along `axis` of x. An absent one stays absent.
Variable per_feature(std::string_view operation, const Variable& x, int axis, Named values);
/// `x * gamma + beta`, where either may be absent.
Variable scale_and_shift(const Variable& x, const Variable& gamma, const Variable& beta);

/// What follows a batch normalization in the same pass: adding `residual` if that is defined, and then relu.
struct Rectifier {
  Variable residual;
};

/// `batch_normalization`, with the statistics of all ranks' batches together if there is a team. A rectifier needs a
/// GPU and no team, and its residual the shape and the dtype of x.
Variable shared_batch_normalization(detail::Team* team, const Variable& x, const Variable& gamma, const Variable& beta,
                                    const BatchNormalizationOptions& options, const Rectifier* rectifier = nullptr);

}  // namespace catena::functions
