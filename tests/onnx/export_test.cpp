// The graphs' structure and the refusals. scripts/interop-check runs the models that these write in ONNX Runtime.
#include <protozero/pbf_reader.hpp>
#include <set>

#include "onnx/cases.hpp"
#include "support/models.hpp"

namespace catena::tests {
namespace {

using Texts = std::vector<std::string>;

// The fields at the end of a path of field numbers in onnx.proto.
Texts fields_at(const std::string& message, std::span<const unsigned> path) {
  if (path.empty()) return {message};
  Texts found;
  for (protozero::pbf_reader reader(message); reader.next(path[0]);) {
    for (const std::string& field : fields_at(reader.get_string(), path.subspan(1))) found.push_back(field);
  }
  return found;
}

Texts fields_at(const std::string& message, std::initializer_list<unsigned> path) {
  return fields_at(message, std::span(path));
}

Texts constant_names(const std::string& model) { return fields_at(model, {7, 5, 8}); }
Texts input_names(const std::string& model) { return fields_at(model, {7, 11, 1}); }
Texts output_names(const std::string& model) { return fields_at(model, {7, 12, 1}); }
Texts free_sizes(const std::string& model, unsigned part) { return fields_at(model, {7, part, 2, 1, 2, 1, 2}); }

void expect_each_value_made_once_before_its_use(const std::string& model) {
  std::set<std::string> known;
  const auto define = [&](const Texts& names) {
    for (const std::string& name : names) EXPECT_TRUE(known.insert(name).second) << name;
  };
  define(constant_names(model));
  define(input_names(model));
  for (const std::string& node : fields_at(model, {7, 1})) {
    for (const std::string& input : fields_at(node, {1})) EXPECT_TRUE(known.contains(input)) << input;
    define(fields_at(node, {2}));
  }
  for (const std::string& output : output_names(model)) EXPECT_TRUE(known.contains(output)) << output;
}

class OnnxExport : public testing::TestWithParam<std::string> {};

TEST_P(OnnxExport, WritesAWholeGraphThatComesBack) {
  const OutputFolder folder;
  const ExportCase row = export_cases().at(GetParam())();
  const std::string path = folder / (GetParam() + ".onnx");
  const std::vector<Array> examples = row.inputs(1);
  const auto one = [&](const Variable& x) { return row.model({x}); };
  const auto two = [&](const Variable& x, const Variable& y) { return row.model({x, y}); };
  examples.size() == 1 ? onnx::export_model(path, one, examples, row.options)
                       : onnx::export_model(path, two, examples, row.options);

  const std::string model = read_file(path);
  expect_each_value_made_once_before_its_use(model);
  const Texts operators = fields_at(model, {7, 1, 4});
  for (const std::string& wanted : row.operators) EXPECT_GT(std::ranges::count(operators, wanted), 0) << wanted;
  const Texts usual = row.options.dynamic_batch ? Texts{"batch"} : Texts{};
  EXPECT_EQ(free_sizes(model, 11), row.free_sizes.empty() ? usual : row.free_sizes);

  onnx::ImportedModel imported = onnx::import_model(path);
  const EvalMode evaluating;
  for (const int batch : {1, 7}) {
    const std::vector<Array> inputs = row.inputs(batch);
    const std::vector<Variable> outputs = row.model({inputs.begin(), inputs.end()});
    const std::vector<Variable> again = imported(std::vector<Variable>(inputs.begin(), inputs.end()));
    ASSERT_EQ(again.size(), outputs.size());
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      EXPECT_EQ(std::pair(again[i].shape(), again[i].dtype()), std::pair(outputs[i].shape(), outputs[i].dtype())) << i;
      EXPECT_TRUE(sums_are_close(values(again[i]), values(outputs[i]), 1e-5)) << "output " << i;
    }
    std::map<std::string, Array> arrays;
    for (std::size_t i = 0; i < inputs.size(); ++i) arrays["input_" + std::to_string(i)] = inputs[i];
    for (std::size_t i = 0; i < outputs.size(); ++i) arrays["output_" + std::to_string(i)] = outputs[i].array();
    save_arrays(folder / (GetParam() + ".run" + std::to_string(batch) + ".npz"), arrays);
  }
}

Texts export_case_names() {
  Texts names;
  for (const auto& [name, make] : export_cases()) names.push_back(name);
  return names;
}

INSTANTIATE_TEST_SUITE_P(Models, OnnxExport, testing::ValuesIn(export_case_names()),
                         [](const auto& row) { return row.param; });

class Onnx : public testing::Test {
 protected:
  void export_function(const std::function<Variable(const Variable&)>& function,
                       const onnx::ExportOptions& options = {}) const {
    onnx::export_model(path, function, {zeros({4, 3})}, options);
  }

  TemporaryFolder folder;
  std::string path = folder / "model.onnx";
};

TEST_F(Onnx, NamesFollowTheModelAndATiedWeightIsStoredOnce) {
  TiedModel model;
  onnx::export_model(path, model, {labels({1})}, {.output_names = {"scores"}});
  const std::string file = read_file(path);
  EXPECT_EQ(constant_names(file), (Texts{"embed/W", "out/b"}));
  EXPECT_EQ(input_names(file), Texts{"input"});
  EXPECT_EQ(output_names(file), Texts{"scores"});
  EXPECT_EQ(free_sizes(file, 12), Texts{"batch"});

  model.to("native:1");
  onnx::export_model(path, model, {labels({1}).to("native:1")}, {.output_names = {"scores"}});
  EXPECT_EQ(read_file(path), file);
}

TEST_F(Onnx, LeavesNoStateBehind) {
  Sequential model(L::Linear(4, 3), L::BatchNormalization(3), L::LSTM(3, 2));
  const Values before = state_of(model);
  const Generator generator = random::default_generator();
  onnx::export_model(path, model, {features()});
  EXPECT_EQ(state_of(model), before);
  EXPECT_FALSE(model.get<L::LSTM>(2).h.defined());
  EXPECT_EQ(random::default_generator(), generator);
  EXPECT_TRUE(is_training());
}

struct OwnRelu : Function {
  Arrays forward(const Arrays& x) override { return {x[0] * 2}; }
  Arrays backward(const Arrays& /*x*/, const Arrays& gy) override { return {gy[0] * 2}; }
  std::string label() const override { return "relu"; }
};

TEST_F(Onnx, NamesAnOperationWithoutAMapping) {
  Sequential model(L::Linear(3), Sequential(L::Linear(3), [](const Variable& x) { return F::nonzero(x); }));
  EXPECT_ERROR(ValueError, onnx::export_model(path, model, {features()}), "'nonzero' in /1 has no ONNX mapping");
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return apply_function(OwnRelu(), {x})[0]; }),
               "'relu' has no ONNX mapping");
  EXPECT_FALSE(std::filesystem::exists(path));
  export_function([](const Variable& x) { return F::nonzero(x), F::relu(x); });
  EXPECT_EQ(fields_at(read_file(path), {7, 1, 4}), (Texts{"Relu", "Identity"}));
}

TEST_F(Onnx, RefusesWhatWouldBeFrozenWrongly) {
  for (const bool dynamic : {false, true}) {
    const auto attempt = [&](const std::function<Variable(const Variable&)>& function) {
      export_function(function, {.dynamic_batch = dynamic});
    };
    EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return x + x.array() * 2; }), "'add'",
                 "changes from run to run");
    EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return x + x.array()[0]; }), "'add'", "array()");
    EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return x * F::max(x).array().item<float>(); }),
                 "'multiply'", "number");
    EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return F::gaussian(x, x); }), "'gaussian'", "noise");
    EXPECT_ERROR(ValueError,
                 attempt([](const Variable& x) { return F::sum(x).array().item<float>() > 0 ? -x : F::exp(x); }),
                 "'exp'", "same way");
    EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return x.array().fill(1), F::exp(x); }), "'exp'",
                 "in place");
  }
}

TEST_F(Onnx, SaysWhenTheBatchSizeCannotBeFree) {
  EXPECT_ERROR(ShapeError, export_function([](const Variable& x) { return F::reshape(x, {4, 3}); }), "batch of 2",
               "dynamic_batch = false");
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return x / x.shape()[0]; }), "'divide'",
               "dynamic_batch = false");
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return F::tile(x, {1 << x.shape()[0], 1}); }),
               "in line with the batch size");
}

TEST_F(Onnx, SaysWhenAnotherSizeCannotBeFree) {
  const auto attempt = [&](const std::function<Variable(const Variable&)>& function) {
    export_function(function, {.dynamic_axes = {{"length", 1}}});
  };
  EXPECT_ERROR(ShapeError, attempt([](const Variable& x) { return x + ones({3}); }), "too few sizes", "'length'");
  EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return F::add(F::separate(x, 1)); }), "a length of 3 and 4",
               "dynamic_axes");
  EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return x[{Slice{}, Slice{0, 64}}]; }),
               "cuts the batch, or another");
  EXPECT_ERROR(ValueError, attempt([](const Variable& x) { return x * F::linspace(0, 1, x.shape()[1]); }),
               "changes from run to run");
  const auto same = [](const Variable& x) { return x; };
  EXPECT_ERROR(ValueError, export_function(same, {.dynamic_axes = {{"length", 0}}}), "free twice");
  EXPECT_ERROR(ValueError, export_function(same, {.dynamic_axes = {{"length", 1, {1}}}}), "inputs below 1");
  EXPECT_ERROR(ShapeError, onnx::export_model(path, same, {ones({2, 1})}, {.dynamic_axes = {{"length", 1}}}),
               "above 1 for 'length'");
}

TEST_F(Onnx, MarksItsConstantsSoThatAnImportTrainsOnlyTheParameters) {
  Sequential model(L::Linear(4, 3), L::BatchNormalization(3),
                   [](const Variable& x) { return F::gelu(x) * floats({1, 2, 3}); });
  onnx::export_model(path, model, {features()});
  EXPECT_EQ(onnx::import_model(path).count_params(), model.count_params());
}

TEST_F(Onnx, RefusesALoopOverPiecesOfTheBatch) {
  const auto in_pieces = [](bool stops_at_the_end) {
    return [=](const Variable& x) {
      const std::int64_t rows = x.shape()[0];
      std::vector<Variable> pieces;
      for (std::int64_t i = 0; i < rows; i += 8)
        pieces.push_back(F::softmax(x[Slice{i, stops_at_the_end ? std::min(i + 8, rows) : i + 8}], 0));
      return F::concat(pieces, 0);
    };
  };
  for (const bool stops_at_the_end : {false, true}) {
    EXPECT_ERROR(ValueError, onnx::export_model(path, in_pieces(stops_at_the_end), {ones({20, 3})}),
                 "batches of 2 and 20", "dynamic_batch = false");
  }
  onnx::export_model(path, in_pieces(false), {ones({20, 3})}, {.dynamic_batch = false});
  EXPECT_EQ(std::ranges::count(fields_at(read_file(path), {7, 1, 4}), "Softmax"), 3);

  // No run takes a second piece here.
  EXPECT_ERROR(ValueError, export_function(in_pieces(false)), "'get_item' cuts the batch");
  for (const Slice& range : {Slice{8}, Slice{-8}, Slice{0, -8}, Slice{.step = 8}, Slice{.step = -8}})
    EXPECT_ERROR(ValueError, export_function([&](const Variable& x) { return x[range]; }), "cuts the batch");
  for (const Slice& range : {Slice{1}, Slice{0, -1}, Slice{0, 1}, Slice{0, INT32_MAX}, Slice{.step = -1}})
    export_function([&](const Variable& x) { return x[range]; });
}

TEST_F(Onnx, ComparesABatchOfOneWithTheOthers) {
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return x.shape()[0] == 1 ? x : x - F::mean(x); }),
               "'mean'", "batch of 1");
  const auto squeezed = [](const Variable& x) { return F::squeeze(x); };
  EXPECT_ERROR(ValueError, onnx::export_model(path, squeezed, {zeros({1, 3})}), "shape (3,) in the model but (1, 3)");
  const Warnings warnings;
  export_function(squeezed);
  EXPECT_EQ(warnings.messages.size(), 1);
}

TEST_F(Onnx, RefusesValuesThatASmallChangeOfTheExampleLeavesAlone) {
  for (const bool dynamic : {false, true}) {
    const auto attempt = [&](const Array& example, const std::function<Variable(const Variable&)>& function) {
      onnx::export_model(path, function, {example}, {.dynamic_batch = dynamic});
    };
    const auto masked_by_array = [](const Variable& x) { return F::where(x.array().astype(Dtype::bool_), x, 7); };
    EXPECT_ERROR(ValueError, attempt(labels({4, 2, 9}).reshape({1, 3}), masked_by_array), "'where'", "array()");
    EXPECT_ERROR(ValueError,
                 attempt(ones({1, 3}, Dtype::bool_), [](const Variable& x) { return x & x.array().copy(); }),
                 "'logical_and'", "array()");
    const auto branch = [](const Variable& x) { return F::min(x).array().item<float>() > 0 ? F::log(x) : x; };
    EXPECT_ERROR(ValueError, attempt(ones({2, 3}), branch), "'log'", "same way");
    const auto picky = [](const Variable& x) {
      if (F::min(x).array().item<float>() <= 0) throw std::domain_error("not positive");
      return F::log(x);
    };
    attempt(ones({2, 3}), picky);
  }
}

TEST_F(Onnx, RefusesABufferThatTheModelFillsFromItsInput) {
  const Array buffer = zeros({3});
  EXPECT_ERROR(ValueError,
               export_function([&](const Variable& x) { return buffer.copy_from(x.array()[0]), x - buffer; }),
               "'subtract'", "changes from run to run");
  export_function([&](const Variable& x) { return buffer.fill(2), x - buffer; });
}

TEST_F(Onnx, GivesOperatorsOnlyTheDtypesThatTheyTake) {
  const auto operators = [&](Dtype dtype, const std::function<Variable(const Variable&)>& function) {
    onnx::export_model(path, function, {ones({2, 3}, dtype)});
    return fields_at(read_file(path), {7, 1, 4});
  };
  for (const Dtype dtype : {Dtype::bool_, Dtype::int16}) {
    EXPECT_EQ(operators(dtype, [](const Variable& x) { return F::max(x); }),
              (Texts{"Cast", "ReduceMax", "Cast", "Identity"}));
    EXPECT_EQ(operators(dtype, [](const Variable& x) { return F::argmin(x, 1); }),
              (Texts{"Cast", "ArgMin", "Identity"}));
  }
  EXPECT_EQ(operators(Dtype::uint8, [](const Variable& x) { return -x; }), (Texts{"Cast", "Neg", "Cast", "Identity"}));
  EXPECT_EQ(operators(Dtype::float16, [](const Variable& x) { return x * 1e-9; }),
            (Texts{"Cast", "Mul", "Cast", "Identity"}));
  EXPECT_EQ(operators(Dtype::float16, [](const Variable& x) { return x * x; }), (Texts{"Mul", "Identity"}));
}

TEST_F(Onnx, ChecksItsArguments) {
  SmallNet model;
  EXPECT_ERROR(ValueError, onnx::export_model(path, model, {features(), features()}), "2 variables");
  EXPECT_ERROR(ValueError, onnx::export_model(path, model, {features()}, {.input_names = {"a", "b"}}),
               "2 input_names for 1");
  EXPECT_ERROR(ValueError, onnx::export_model(path, model, {features()}, {.input_names = {"a"}, .output_names = {"a"}}),
               "'a'");
  EXPECT_ERROR(ShapeError, onnx::export_model(path, model, {features()}, {.batch_axes = {2}}), "no axis 2");
  EXPECT_ERROR(ShapeError, onnx::export_model(path, model, {features(0)}), "(0, 4)");
  model.to(Dtype::bfloat16);
  EXPECT_ERROR(ValueError, onnx::export_model(path, model, {features().astype(Dtype::bfloat16)}), "'linear' in /l1",
               "bfloat16");
}

}  // namespace
}  // namespace catena::tests
