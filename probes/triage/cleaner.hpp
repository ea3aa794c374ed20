#pragma once

#include <string>
#include <string_view>

namespace cudiag::triaging {

/// Turns a log, as it arrives, into the text that the program wrote: UTF-8 without colours, JSON escapes, timestamps or
/// marks of quotation. Lines stay lines.
class Cleaner {
public:
    void add(std::string_view bytes, std::string& out);
    void finish(std::string& out);
    /// Known once the first few kilobytes have been added.
    bool isBinary() const { return isBinary_; }

private:
    enum class Encoding { Undecided, Bytes, Utf16Little, Utf16Big };

    void decide();
    void decode(std::string& out);
    void addText(std::string_view text, std::string& out);
    void addLine(std::string_view line, bool isWhole, std::string& out);
    char endOf(std::string_view line);

    Encoding encoding_ = Encoding::Undecided;
    bool isBinary_ = false;
    bool isInSourceCell_ = false;
    bool isInsideLine_ = false;
    std::string undecoded_;
    std::string line_;
    std::string scratch_;
    std::string previousStart_;
    std::size_t previousWidth_ = 0;
    std::size_t widest_ = 0;
};

} // namespace cudiag::triaging
