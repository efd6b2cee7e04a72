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

TEST_P(OnnxExport, WritesAWholeGraph) {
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
  EXPECT_EQ(free_sizes(model, 11), row.options.dynamic_batch ? Texts{"batch"} : Texts{});

  const EvalMode evaluating;
  for (const int batch : {1, 7}) {
    const std::vector<Array> inputs = row.inputs(batch);
    const std::vector<Variable> outputs = row.model({inputs.begin(), inputs.end()});
    EXPECT_EQ(output_names(model).size(), outputs.size());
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
  Sequential model(L::Linear(3), Sequential(L::Linear(3), [](const Variable& x) { return F::argsort(x); }));
  EXPECT_ERROR(ValueError, onnx::export_model(path, model, {features()}), "'argsort' in /1 has no ONNX mapping");
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return F::arctan2(x, x); }), "'arctan2'", "atan2");
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return apply_function(OwnRelu(), {x})[0]; }),
               "'relu' has no ONNX mapping");
  EXPECT_FALSE(std::filesystem::exists(path));
  export_function([](const Variable& x) { return F::argsort(x), F::relu(x); });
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
  EXPECT_ERROR(ValueError, export_function([](const Variable& x) { return F::tile(x, {x.shape()[0], 1}); }),
               "in line with the batch size");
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
