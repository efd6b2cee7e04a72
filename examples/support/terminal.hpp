#pragma once

#include <iostream>
#include <string>

namespace examples {

/// Shows a prompt, and reads the next line of standard input that is not empty. Returns false at the end of the input.
inline bool ask(std::string& line) {
  while (std::cerr << "> " && std::getline(std::cin, line)) {
    if (line.starts_with("\ufeff")) line.erase(0, 3);
    if (line.ends_with('\r')) line.pop_back();
    if (!line.empty()) return true;
  }
  return false;
}

/// Replaces the control characters with which a text could command the terminal.
inline std::string harmless(std::string text) {
  for (char& letter : text)
    letter = static_cast<unsigned char>(letter) < 32 && letter != '\n' && letter != '\t' ? '?' : letter;
  return text;
}

}  // namespace examples
