#pragma once

#include <catena/data/dataset.hpp>
#include <optional>
#include <vector>

// The random forms shuffle first: with the given seed, or else with the default generator.
namespace catena::datasets {

///@{
/// The first `first_size` examples, and the rest.
TrainAndTest split_dataset(const Dataset& dataset, std::int64_t first_size);
TrainAndTest split_dataset_random(const Dataset& dataset, std::int64_t first_size,
                                  std::optional<std::uint64_t> seed = {});
///@}

///@{
/// `n` parts that hold all examples, and whose sizes differ by one at most.
std::vector<Dataset> split_dataset_n(const Dataset& dataset, std::int64_t n);
std::vector<Dataset> split_dataset_n_random(const Dataset& dataset, std::int64_t n,
                                            std::optional<std::uint64_t> seed = {});
///@}

///@{
/// Each of `n_fold` such parts is the test set once, from the last to the first.
std::vector<TrainAndTest> get_cross_validation_datasets(const Dataset& dataset, std::int64_t n_fold);
std::vector<TrainAndTest> get_cross_validation_datasets_random(const Dataset& dataset, std::int64_t n_fold,
                                                               std::optional<std::uint64_t> seed = {});
///@}

}  // namespace catena::datasets
