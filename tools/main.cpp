// The `catena` command.
#include <CLI/CLI.hpp>
#include <catena/core/device.hpp>
#include <iomanip>
#include <iostream>

#include "base/text.hpp"
#include "commands.hpp"

int main(int argc, char** argv) try {
  using namespace catena;
  CLI::App app(
      "Lists devices, tokenizes text, runs ONNX models, and looks into those and into NPY, NPZ, safetensors, PyTorch, "
      "HDF5 and red-chainer Marshal files.",
      "catena");
  app.set_version_flag("--version", "catena " CATENA_VERSION);
  app.footer("The exit status is 0 for success, 1 if diff finds a difference, and 2 for an error.");
  app.require_subcommand(0, 1);
  std::string first;
  std::string second;
  std::string void_dtype;
  bool as_json = false;
  tool::Conversion conversion;
  tool::Tolerance tolerance;
  bool lists_values = false;
  tool::Run job;

  const CLI::App* devices = app.add_subcommand("devices", "List the devices that this machine has");
  CLI::App* inspect = app.add_subcommand(
      "inspect", "Show a file's keys, shapes, dtypes, ranges and NaNs, or what a .onnx model takes, gives and needs");
  inspect->add_flag("--values", lists_values, "Also list the values at which an ONNX model can be cut");
  inspect->add_option("FILE", first, "The file")->required();
  inspect->add_flag("--json", as_json, "Print one JSON object");
  CLI::App* convert = app.add_subcommand("convert", "Write a file's entries in another format");
  convert->add_option("IN", first, "The file to read")->required();
  convert->add_option("OUT", second, "The file to write: .npz, .npy, .safetensors, .h5, .hdf5 or .marshal")->required();
  convert->add_flag("--compress", conversion.compress, "Deflate an NPZ or HDF5 file");
  convert->add_flag("--skip-unreadable", conversion.skip_unreadable, "Leave out the entries that Catena cannot read");
  CLI::App* diff = app.add_subcommand("diff", "Compare the entries of two files, of any formats");
  diff->add_option("A", first, "One file")->required();
  diff->add_option("B", second, "The other")->required();
  diff->add_option("--atol", tolerance.absolute, "The difference that is allowed")->check(CLI::NonNegativeNumber);
  diff->add_option("--rtol", tolerance.relative, "What is allowed beyond it, as a share of B's value")
      ->check(CLI::NonNegativeNumber);
  CLI::App* tokenize = app.add_subcommand("tokenize", "Print the token ids of standard input as a JSON list");
  tokenize->add_option("FOLDER", first, "A folder with a tokenizer.json, or that file")->required();
  CLI::App* run = app.add_subcommand("run", "Run an ONNX model in evaluation mode");
  run->add_option("MODEL", job.model, "The ONNX file")->required();
  run->add_option("--inputs", job.inputs, "A file of arrays, whose keys are the names of the graph's inputs");
  run->add_option("--outputs", job.outputs, "The file to write, in the format that its extension names")->required();
  run->add_option("--device", job.device, "Where to run: cpu, cuda:N, opencl:N, intel64 or auto")
      ->capture_default_str();
  for (CLI::App* reader : {inspect, convert, diff, run})
    reader->add_option("--void-dtype", void_dtype, "The dtype of entries that are raw bytes, such as bfloat16");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return 2;
  }

  if (!void_dtype.empty()) job.void_dtype = get_dtype(void_dtype);
  const auto open = [&](const std::string& path) { return tool::Source(path, job.void_dtype); };
  if (devices->parsed()) {
    for (const DeviceInfo& device : available_devices())
      std::cout << std::left << std::setw(10) << device.name << ' ' << device.description << '\n';
  }
  if (inspect->parsed()) {
    detail::lower_ascii(first).ends_with(".onnx") ? tool::inspect_onnx(first, as_json, lists_values)
                                                  : tool::inspect(open(first), as_json);
  }
  if (run->parsed()) tool::run(job);
  if (convert->parsed()) tool::convert(open(first), second, conversion);
  if (tokenize->parsed()) tool::tokenize(first);
  const bool differs = diff->parsed() && !tool::diff(open(first), open(second), tolerance);
  if (!std::cout.flush()) throw FileError("cannot write to standard output");
  return differs ? 1 : 0;
} catch (const std::exception& error) {
  std::cerr << "catena: " << catena::tool::shown(error.what()) << '\n';
  return 2;
}
