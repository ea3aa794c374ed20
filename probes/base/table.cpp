#include "probes/base/table.hpp"

#include "probes/base/embedded.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <stdexcept>

namespace cudiag {
namespace {

Row::Cells cellsOf(std::string_view line) {
    Row::Cells cells{before(line, "\t")};
    while (contains(line, "\t")) {
        line = after(line, "\t");
        cells.push_back(before(line, "\t"));
    }
    return cells;
}

std::vector<Row> parseRows(std::string_view text) {
    std::vector<Row> rows;
    std::shared_ptr<const Row::Cells> columns;
    for (const auto line : lines(text)) {
        if (line.empty() || line.starts_with('#'))
            continue;
        if (columns)
            rows.emplace_back(columns, cellsOf(line));
        else
            columns = std::make_shared<const Row::Cells>(cellsOf(line));
    }
    return rows;
}

} // namespace

std::string_view Row::operator[](std::string_view column) const {
    const auto found = std::find(columns_->begin(), columns_->end(), column);
    if (found == columns_->end())
        throw std::logic_error(cat("a built-in table has no column ", column));
    const auto index = static_cast<std::size_t>(found - columns_->begin());
    return index < cells_.size() ? cells_[index] : std::string_view{};
}

bool Row::isVerified(std::string_view column) const {
    return (*this)["source"] != "unverified" && !has(list("unverified_fields"), column);
}

const std::vector<Row>& embeddedTable(std::string_view path) {
    static std::mutex mutex;
    static std::map<std::string, std::vector<Row>, std::less<>> parsed;
    const std::lock_guard lock(mutex);
    if (const auto known = parsed.find(path); known != parsed.end())
        return known->second;
    const auto text = findEmbedded(probeFiles(), path);
    if (!text)
        throw std::logic_error(cat("there is no built-in table ", path));
    return parsed.emplace(path, parseRows(*text)).first->second;
}

} // namespace cudiag
