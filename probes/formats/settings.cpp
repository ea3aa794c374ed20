#include "probes/formats/settings.hpp"

#include <algorithm>

namespace cudiag {

Environment parseSettings(std::string_view text, std::string_view separator) {
    Environment settings;
    for (const auto line : lines(text)) {
        auto value = trim(after(line, separator));
        if (value.size() >= 2 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0])
            value = value.substr(1, value.size() - 2);
        if (contains(line, separator) && !trim(line).starts_with('#'))
            settings.emplace(trim(before(line, separator)), value);
    }
    return settings;
}

std::optional<std::uint32_t> definedNumber(std::string_view header, std::string_view name) {
    for (auto at = header.find(name); at != std::string_view::npos; at = header.find(name, at + 1)) {
        const std::size_t from = at - std::min<std::size_t>(at, 40);
        const auto lead = trim(header.substr(from, at - from));
        const Strings rest = words(before(header.substr(at, 200), "\n"), " \t\r()/");
        if (lead.ends_with("define") && rest.size() > 1 && rest[0] == name)
            if (const auto number = toInteger(rest[1]); number && *number >= 0)
                return static_cast<std::uint32_t>(*number);
    }
    return std::nullopt;
}

std::optional<Version> definedVersion(std::string_view header, const Strings& names) {
    Strings parts;
    for (const auto& name : names) {
        const auto number = definedNumber(header, name);
        if (!number)
            break;
        parts.push_back(cat(*number));
    }
    return Version::parse(join(parts, "."));
}

int lineHolding(std::string_view text, std::string_view part) {
    const auto at = text.find(part);
    return at == std::string_view::npos ? 0 : 1 + static_cast<int>(std::count(text.begin(), text.begin() + at, '\n'));
}

} // namespace cudiag
