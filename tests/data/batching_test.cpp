#include <algorithm>

#include "support/support.hpp"

namespace catena::tests {
namespace {

TEST(ConcatExamples, StacksArraysTuplesMapsAndScalars) {
  EXPECT_EQ(concat_examples({floats({1, 2}), floats({3, 4})})[0].shape(), Shape(2, 2));

  const Batch tuples = concat_examples(
      {std::tuple(std::vector<float>{1, 2}, 7), std::tuple(std::vector<float>{3, 4}, 8)}, {.device = "native:1"});
  EXPECT_EQ(values(tuples[0]), (Values{1, 2, 3, 4}));
  EXPECT_EQ(values(tuples[-1]), (Values{7, 8}));
  EXPECT_EQ(tuples[1].dtype(), Dtype::int32);
  EXPECT_EQ(tuples[1].device(), get_device("native:1"));

  Example reordered;
  reordered.add("x", 3.0);
  reordered.add("t", 4.0);
  const Batch maps = concat_examples({std::map<std::string, double>{{"x", 1}, {"t", 2}}, reordered});
  EXPECT_EQ(values(maps["x"]), (Values{1, 3}));

  const Batch mixed = concat_examples({1, 2.5});
  EXPECT_EQ(values(mixed[0]), (Values{1, 2.5}));
  EXPECT_EQ(mixed[0].dtype(), Dtype::float64);
}

TEST(ConcatExamples, Pads) {
  const std::vector<Example> ragged{{ones({1, 2}), labels({5})}, {ones({2, 1}), labels({6, 7})}};
  EXPECT_EQ(values(concat_examples(ragged, {.padding = 0})[0]), (Values{1, 1, 0, 0, 1, 0, 1, 0}));
  EXPECT_EQ(values(concat_examples(ragged, {.padding_by_position = {0, -1}})[1]), (Values{5, -1, 6, 7}));
  EXPECT_ERROR(ShapeError, concat_examples(ragged, {.padding_by_position = {0, {}}}), "field 1", "(2,) in example 1",
               "padding");

  using Map = std::map<std::string, Array>;
  const Batch named =
      concat_examples({Map{{"t", labels({})}}, Map{{"t", labels({3})}}}, {.padding_by_name = {{"t", 9}}});
  EXPECT_EQ(values(named["t"]), (Values{9, 3}));
}

TEST(ConcatExamples, RefusesWhatDoesNotFit) {
  EXPECT_ERROR(ValueError, concat_examples({}), "no examples");
  EXPECT_ERROR(ValueError, concat_examples({Example{1, 2}, Example{1}}), "example 1");
  EXPECT_ERROR(ShapeError, concat_examples({ones({1}), ones({1, 1})}, {.padding = 0}), "(1, 1)");
  EXPECT_ERROR(DtypeError, concat_examples({labels({1})}, {.padding = 0.5}), "0.5");
}

TEST(TupleDataset, GivesOneEntryOfEachArray) {
  const TupleDataset data(arange(6).reshape({3, 2}), std::vector<int>{7, 8, 9});
  EXPECT_EQ(data.size(), 3);
  EXPECT_EQ(values(data[-1][0]), (Values{4, 5}));
  EXPECT_EQ(values(data[1][1]), Values{8});
  EXPECT_ERROR(IndexError, data[3], "no example 3");
  EXPECT_ERROR(ShapeError, TupleDataset(zeros({3}), zeros({2})), "(3,)", "(2,)");
}

Values next_of(Iterator& iterator) { return values(concat_examples(iterator.next())[0]); }

TEST(SerialIterator, RepeatsAsChainerDoes) {
  SerialIterator iterator(TupleDataset(arange(5)), 2, {.shuffle = false});
  const std::vector<std::tuple<Values, std::int64_t, bool, double>> table{{{0, 1}, 0, false, 0.4},
                                                                          {{2, 3}, 0, false, 0.8},
                                                                          {{4, 0}, 1, true, 1.2},
                                                                          {{1, 2}, 1, false, 1.6},
                                                                          {{3, 4}, 2, true, 2.0}};
  double previous = 0;
  EXPECT_EQ(iterator.previous_epoch_detail(), -1);
  for (const auto& [batch, epoch, is_new_epoch, detail] : table) {
    EXPECT_EQ(next_of(iterator), batch);
    EXPECT_EQ(iterator.epoch(), epoch);
    EXPECT_EQ(iterator.is_new_epoch(), is_new_epoch);
    EXPECT_DOUBLE_EQ(iterator.epoch_detail(), detail);
    EXPECT_DOUBLE_EQ(iterator.previous_epoch_detail(), std::exchange(previous, detail));
  }
}

TEST(SerialIterator, EndsWithAShortBatch) {
  SerialIterator iterator(TupleDataset(arange(3)), 2, {.repeat = false, .shuffle = false});
  iterator.next();
  EXPECT_EQ(next_of(iterator), Values{2});
  EXPECT_EQ(iterator.epoch_detail(), 1);
  EXPECT_TRUE(iterator.next().empty());
  iterator.reset();
  EXPECT_EQ(next_of(iterator), (Values{0, 1}));
}

TEST(SerialIterator, ShufflesEachPassAnew) {
  SerialIterator iterator(TupleDataset(arange(20)), 40);
  const Values both = next_of(iterator);
  const Values first(both.begin(), both.begin() + 20);
  const Values second(both.begin() + 20, both.end());
  EXPECT_EQ(iterator.epoch(), 2);
  EXPECT_NE(first, second);
  EXPECT_TRUE(std::ranges::is_permutation(first, values(arange(20))));
  EXPECT_TRUE(std::ranges::is_permutation(second, first));
}

TEST(SerialIterator, StaysPutIfTheDatasetThrows) {
  bool broken = true;
  const Dataset flaky(4, [&](std::int64_t i) -> Example {
    if (broken && i == 1) throw FileError("unreadable");
    return i;
  });
  SerialIterator iterator(flaky, 2, {.shuffle = false});
  EXPECT_ERROR(FileError, iterator.next(), "unreadable");
  broken = false;
  EXPECT_EQ(next_of(iterator), (Values{0, 1}));
  EXPECT_ERROR(ValueError, SerialIterator(flaky, 0), "batch size is 0");
  EXPECT_ERROR(ValueError, SerialIterator(TupleDataset(zeros({0})), 1), "empty");
}

}  // namespace
}  // namespace catena::tests
