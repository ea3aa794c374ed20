#include "probes/base/json.hpp"
#include "probes/formats/properties.hpp"

#include <nlohmann/json.hpp>

namespace cudiag {
namespace {

constexpr std::size_t maxKeptBytes = 64 << 20;
constexpr std::size_t bytesOfAnEntry = 128;

/// Takes the values as they are parsed, so that no tree of the whole document is built.
class Flattener final : public nlohmann::json_sax<Json> {
public:
    explicit Flattener(const Strings& dropped) : dropped_(dropped) {}

    Result<Properties> take() {
        return problem_.empty() ? Result<Properties>(std::move(properties_)) : Error{Failure::Malformed, problem_};
    }

    bool null() override { return enterValue(); }
    bool boolean(bool value) override { return keep(value ? "true" : "false"); }
    bool number_integer(number_integer_t value) override { return keep(cat(value)); }
    bool number_unsigned(number_unsigned_t value) override { return keep(cat(value)); }
    bool number_float(number_float_t /*value*/, const string_t& text) override { return keep(text); }
    bool string(string_t& text) override { return keep(text); }
    bool binary(binary_t& /*bytes*/) override { return enterValue(); }
    bool start_object(std::size_t /*count*/) override { return open(false); }
    bool start_array(std::size_t /*count*/) override { return open(true); }
    bool end_object() override { return close(); }
    bool end_array() override { return close(); }

    bool key(string_t& name) override {
        isDropped_ = levels_.back().isDropped || has(dropped_, name);
        setLastPart(name);
        return true;
    }

    bool parse_error(std::size_t position, const std::string& /*token*/, const Json::exception& /*error*/) override {
        return fail(cat("not valid JSON at byte ", position));
    }

private:
    struct Level {
        std::size_t pathLength = 0;
        bool isArray = false;
        bool isDropped = false;
        std::size_t items = 0;
    };

    bool fail(std::string problem) {
        problem_ = std::move(problem);
        return false;
    }

    void setLastPart(std::string_view part) {
        path_.resize(levels_.back().pathLength);
        path_.append(path_.empty() ? "" : "/").append(part);
    }

    bool enterValue() {
        if (!levels_.empty() && levels_.back().isArray) {
            isDropped_ = levels_.back().isDropped;
            setLastPart(cat(levels_.back().items++));
        }
        return true;
    }

    bool keep(const std::string& text) {
        enterValue();
        if (isDropped_)
            return true;
        keptBytes_ += bytesOfAnEntry + path_.size() + text.size();
        if (keptBytes_ > maxKeptBytes)
            return fail(cat("JSON has more than ", maxKeptBytes >> 20, " MB of keys and values"));
        properties_.set(path_, text);
        return true;
    }

    bool open(bool isArray) {
        enterValue();
        levels_.push_back({path_.size(), isArray, isDropped_});
        return std::ssize(levels_) <= maxJsonDepth ||
               fail(cat("JSON is nested more than ", maxJsonDepth, " levels deep"));
    }

    bool close() {
        levels_.pop_back();
        return true;
    }

    const Strings& dropped_;
    Properties properties_;
    std::vector<Level> levels_;
    std::string path_;
    bool isDropped_ = false;
    std::size_t keptBytes_ = 0;
    std::string problem_;
};

} // namespace

Result<Properties> parseJsonProperties(std::string_view text, const Strings& dropped) {
    Flattener flattener(dropped);
    Json::sax_parse(text, &flattener);
    return flattener.take();
}

} // namespace cudiag
