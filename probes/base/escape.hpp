#pragma once

#include <string>
#include <string_view>

namespace cudiag {

/// The text with every byte that is not part of valid UTF-8 replaced by U+FFFD.
std::string validUtf8(std::string_view text);

/// Safe for one line of a terminal: valid UTF-8, with control and direction characters written as escapes.
std::string printable(std::string_view text);

/// One word for sh, bash, zsh or fish, quoted only where it must be.
std::string shellQuote(std::string_view word);

/// Appends the code point as UTF-8.
void appendCodePoint(std::string& text, char32_t point);

} // namespace cudiag
