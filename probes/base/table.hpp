#pragma once

#include "probes/base/text.hpp"
#include "probes/base/version.hpp"

#include <memory>

namespace cudiag {

/// One row of an embedded tab-separated file.
class Row {
public:
    using Cells = std::vector<std::string_view>;
    Row(std::shared_ptr<const Cells> columns, Cells cells) : columns_(std::move(columns)), cells_(std::move(cells)) {}

    /// Throws std::logic_error for a column that the table does not have.
    std::string_view operator[](std::string_view column) const;
    std::optional<Version> version(std::string_view column) const { return Version::parse((*this)[column]); }
    /// A cell that holds a list separated by commas.
    Strings list(std::string_view column) const { return words((*this)[column], ", "); }
    /// False where the row's source does not back the cell.
    bool isVerified(std::string_view column) const;

private:
    std::shared_ptr<const Cells> columns_;
    Cells cells_;
};

/// The rows of a file of probeFiles(), after its header. Lines that start with # are comments.
const std::vector<Row>& embeddedTable(std::string_view path);

} // namespace cudiag
