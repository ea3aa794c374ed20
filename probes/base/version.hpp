#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cudiag {

/// Dotted numbers, compared number by number: 550.90.07 < 550.107.02, and 12 == 12.0. It keeps its spelling.
class Version {
public:
    Version() = default;
    Version(std::initializer_list<std::uint32_t> parts);

    /// The numbers at the start of the text: "2.5.1+cu124" gives 2.5.1.
    static std::optional<Version> parse(std::string_view text);
    /// The first dotted number anywhere in the text.
    static std::optional<Version> find(std::string_view text);
    /// From CUDA's own encoding: 12040 gives 12.4.
    static Version fromCudaNumber(std::int64_t number);

    std::uint32_t part(std::size_t index) const { return index < parts_.size() ? parts_[index] : 0; }
    std::uint32_t majorNumber() const { return part(0); }
    std::uint32_t minorNumber() const { return part(1); }
    std::size_t size() const { return parts_.size(); }
    /// At most the first `count` numbers.
    Version first(std::size_t count) const;
    /// True if this begins with every number of `prefix`: 12.4.1 is within 12.4.
    bool isWithin(const Version& prefix) const { return first(prefix.size()) == prefix; }
    const std::string& text() const { return text_; }

    std::strong_ordering operator<=>(const Version& other) const;
    bool operator==(const Version& other) const { return std::is_eq(*this <=> other); }

private:
    std::vector<std::uint32_t> parts_;
    std::string text_;
};

/// A GPU's compute capability, such as 8.9.
struct Capability {
    int generation = 0;
    int revision = 0;

    /// From "8.9", "89", "sm_89" or "compute_89".
    static std::optional<Capability> parse(std::string_view text);
    static Capability fromNumber(int number) { return {number / 10, number % 10}; }
    int number() const { return generation * 10 + revision; }
    std::string text() const;
    auto operator<=>(const Capability&) const = default; // NOLINT(modernize-use-nullptr): a false alarm on <=>
};

} // namespace cudiag
