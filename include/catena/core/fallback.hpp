#pragma once

#include <catena/core/array.hpp>
#include <functional>
#include <string_view>

namespace catena {

/// Runs code that was written for the CPU on arrays of any one device: it brings `inputs` to their `fallback_device()`,
/// calls `compute`, and sends its results, and any input that it wrote, back. Undefined arrays pass through.
///
/// A device in host memory shares its arrays. Any other copies them, and keeps each copy until the array is written.
/// That raises its `fallback_count()`, warns once for each `operation`, and is a DeviceError under StrictDevices.
Arrays run_on_fallback(std::string_view operation, const Arrays& inputs,
                       const std::function<Arrays(const Arrays&)>& compute);

}  // namespace catena
