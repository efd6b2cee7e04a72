#include <iconv.h>

#include <algorithm>
#include <catena/data/text.hpp>
#include <cerrno>

#include "core/fail.hpp"
#include "core/text.hpp"
#include "core/whole_file.hpp"

namespace catena::datasets {
namespace {

using namespace std::string_view_literals;

struct Decoded {
  std::string text;  // up to the first fault
  bool is_whole;
};

Decoded decode(std::string& bytes, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1)
    detail::fail<ValueError>("there is no encoding '{}'; 'iconv --list' shows them", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> closer(converter, iconv_close);
  Decoded decoded{{}, true};
  decoded.text.reserve(bytes.size());
  std::string chunk(std::size_t{1} << 16U, '\0');
  char* input = bytes.data();
  for (std::size_t input_left = bytes.size(); input_left > 0 && decoded.is_whole;) {
    char* output = chunk.data();
    std::size_t room = chunk.size();
    decoded.is_whole = iconv(converter, &input, &input_left, &output, &room) != SIZE_MAX || errno == E2BIG;
    decoded.text.append(chunk.data(), output);
  }
  return decoded;
}

// Without a mark, UTF-16 shows by the zero half of a first letter that is Latin.
std::string evident_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe\0\0"sv) || bytes.starts_with("\0\0\xfe\xff"sv)) return "UTF-32";
  if (bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff")) return "UTF-16";
  if (bytes.starts_with("\xef\xbb\xbf")) return "UTF-8";
  if (bytes.size() >= 2 && (bytes[0] == 0) != (bytes[1] == 0)) return bytes[0] == 0 ? "UTF-16BE" : "UTF-16LE";
  return {};
}

}  // namespace

std::string read_text(const std::string& path, const std::string& encoding) {
  std::string bytes = detail::read_whole_file(path);
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("\xd0\xcf\x11\xe0"))
    detail::fail<FileError>("'{}' is a workbook, document or archive; save it as plain text or CSV", path);
  if (bytes.starts_with("\x1f\x8b")) detail::fail<FileError>("'{}' is compressed; unpack it with gunzip", path);

  const std::string known = encoding.empty() ? evident_encoding(bytes) : encoding;
  Decoded decoded = decode(bytes, known.empty() ? "UTF-8" : known);
  if (!decoded.is_whole && known.empty()) decoded = decode(bytes, "WINDOWS-1252");
  std::string& text = decoded.text;
  if (text.find('\0') != std::string::npos) detail::fail<FileError>("'{}' is not a text file", path);
  if (!decoded.is_whole) {
    detail::fail<FileError>("'{}', line {}: this is not valid {}; save the file as UTF-8, or name its encoding", path,
                            detail::lines_of(text + '?').size(), known.empty() ? "UTF-8 or Windows-1252" : known);
  }
  while (text.starts_with("\ufeff")) text.erase(0, 3);
  if (text.ends_with('\x1a')) text.pop_back();  // DOS's end of file
  return std::move(text);
}

}  // namespace catena::datasets
