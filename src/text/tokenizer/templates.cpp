// The post-processors, which put special tokens around a text or a pair of texts.
#include "text/tokenizer/components.hpp"

namespace catena::detail {
namespace {

using Processor = std::optional<Templates>;  // nothing if it only adjusts offsets, which Catena does not keep

TemplatePart special_part(const Settings& settings, const std::string& key, std::int32_t type_id) {
  const Json& pair = settings.at(key);
  if (!pair.is_array() || pair.size() != 2) settings.refuse(key, "must be a token and its id");
  return {-1, type_id, {settings.converted<std::int32_t>(pair[1], key)}};
}

Processor bert_template(const Settings& settings) {
  const TemplatePart start = special_part(settings, "cls", 0);
  const TemplatePart end = special_part(settings, "sep", 0);
  return Templates{{start, {0, 0}, end}, {start, {0, 0}, end, {1, 1}, special_part(settings, "sep", 1)}};
}

Processor offsets_only(const Settings& settings) {
  settings.ignore({"trim_offsets", "add_prefix_space", "use_regex"});
  return std::nullopt;
}

Processor roberta_template(const Settings& settings) {
  offsets_only(settings);
  const TemplatePart start = special_part(settings, "cls", 0);
  const TemplatePart end = special_part(settings, "sep", 0);
  return Templates{{start, {0, 0}, end}, {start, {0, 0}, end, end, {1, 0}, end}};
}

std::vector<TemplatePart> listed_parts(const Settings& settings, const std::string& key) {
  std::vector<TemplatePart> parts;
  for (const Settings& entry : settings.children(key)) {
    const bool is_text = entry.has("Sequence");
    const Settings part = entry.child(is_text ? "Sequence" : "SpecialToken");
    const auto name = part.get<std::string>("id");
    if (is_text && name != "A" && (name != "B" || key == "single")) part.refuse_value("id");
    parts.push_back({is_text ? name[0] - 'A' : -1, part.get<std::int32_t>("type_id")});
    if (!is_text) parts.back().ids = settings.child("special_tokens").child(name).get<TokenIds>("ids");
  }
  return parts;
}

Processor listed_template(const Settings& settings) {
  settings.ignore({"special_tokens"});
  return Templates{listed_parts(settings, "single"), listed_parts(settings, "pair")};
}

Processor read_processor(const Settings& settings);

Processor processor_sequence(const Settings& settings) {
  Processor found;
  for (const Settings& step : settings.children("processors")) {
    const Processor next = read_processor(step);
    if (found && next) settings.refuse("processors", "has two templates, which Catena does not implement");
    if (next) found = next;
  }
  return found;
}

Processor read_processor(const Settings& settings) {
  return read_by_type<Processor>(settings, {{"BertProcessing", bert_template},
                                            {"ByteLevel", offsets_only},
                                            {"RobertaProcessing", roberta_template},
                                            {"Sequence", processor_sequence},
                                            {"TemplateProcessing", listed_template}});
}

}  // namespace

Templates read_templates(const Settings& settings) { return read_processor(settings).value_or(Templates()); }

}  // namespace catena::detail
