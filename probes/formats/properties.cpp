#include "probes/formats/properties.hpp"

#include "probes/base/json.hpp"

#include <nlohmann/json.hpp>

namespace cudiag {
namespace {

void flatten(const Json& value, const std::string& path, Properties& into) {
    if (value.is_structured()) {
        for (const auto& item : value.items())
            flatten(item.value(), path.empty() ? item.key() : cat(path, '/', item.key()), into);
    } else if (!value.is_null()) {
        into.set(path, value.is_string() ? value.get<std::string>() : dumpJson(value));
    }
}

Result<Properties> readWith(Result<Properties> (*parse)(std::string_view), System& system, const std::string& path) {
    const auto bytes = system.readText(path);
    if (!bytes)
        return bytes.error();
    auto parsed = parse(*bytes);
    if (!parsed)
        return Error{Failure::Malformed, cat(path, ": ", parsed.error().message)};
    return parsed;
}

} // namespace

std::string Properties::text(std::string_view path) const {
    const auto found = values_.find(path);
    return found == values_.end() ? "" : found->second;
}

bool Properties::has(std::string_view path) const {
    const std::string folder = cat(path, '/');
    const auto inside = values_.lower_bound(folder);
    return values_.contains(path) || (inside != values_.end() && inside->first.starts_with(folder));
}

Strings Properties::array(std::string_view path) const {
    Strings items;
    while (values_.contains(cat(path, '/', items.size())))
        items.push_back(text(cat(path, '/', items.size())));
    return items;
}

Environment Properties::dictionary(std::string_view path) const {
    const std::string prefix = cat(path, '/');
    Environment items;
    for (auto item = values_.lower_bound(prefix); item != values_.end() && item->first.starts_with(prefix); ++item)
        if (std::string key = item->first.substr(prefix.size()); !contains(key, "/"))
            items.emplace(std::move(key), item->second);
    return items;
}

Result<Properties> parseJsonProperties(std::string_view text) {
    const auto parsed = parseJson(text);
    if (!parsed)
        return parsed.error();
    Properties properties;
    flatten(*parsed, "", properties);
    return properties;
}

Result<Properties> readPlist(System& system, const std::string& path) {
    return readWith(parsePlist, system, path);
}

Result<Properties> readJsonProperties(System& system, const std::string& path) {
    return readWith(parseJsonProperties, system, path);
}

} // namespace cudiag
