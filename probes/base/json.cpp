#include "probes/base/json.hpp"

#include "probes/base/text.hpp"

#include <nlohmann/json.hpp>

namespace cudiag {
namespace {

bool nestsTooDeep(std::string_view text) {
    int depth = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size() && depth <= maxJsonDepth; ++at) {
        const char character = text[at];
        if (character == '"')
            inString = !inString;
        else if (inString)
            at += character == '\\' ? 1 : 0;
        else if (character == '[' || character == '{')
            ++depth;
        else if (character == ']' || character == '}')
            --depth;
    }
    return depth > maxJsonDepth;
}

} // namespace

Result<Json> parseJson(std::string_view text) {
    if (nestsTooDeep(text))
        return Error{Failure::Malformed, cat("JSON is nested more than ", maxJsonDepth, " levels deep")};
    try {
        return Json::parse(text);
    } catch (const Json::parse_error& error) {
        return Error{Failure::Malformed, cat("not valid JSON at byte ", error.byte)};
    } catch (const Json::exception&) {
        return Error{Failure::Malformed, "not valid JSON: a number is out of range"};
    }
}

std::string dumpJson(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

const Json& valueAt(const Json& object, std::string_view key) {
    static const Json null;
    if (object.is_object())
        for (const auto& [name, value] : object.get_ref<const Json::object_t&>())
            if (name == key)
                return value;
    return null;
}

std::string stringAt(const Json& object, std::string_view key) {
    const Json& value = valueAt(object, key);
    return value.is_string() ? value.get<std::string>() : std::string{};
}

} // namespace cudiag
